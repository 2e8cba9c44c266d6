#include "ir/datum.h"

#include <algorithm>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/numeric.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

Datum SequenceOf(Tensors tensors) { return {Datum::Kind::kSequence, std::move(tensors)}; }

Datum Scalar(DataType type, int64_t value) { return Datum::Of(Tensor::From(type, {}, Ints{value})); }

// `length` indices along `axis`, from `first`.
Tensor PartOf(const Tensor& whole, int axis, int64_t first, int64_t length) {
  const Ints strides = StridesOf(whole.dims());
  Ints dims = whole.dims();
  dims[axis] = length;
  return whole.Strided(std::move(dims), strides, first * strides[axis]);
}

absl::StatusOr<int> AxisToCut(const Tensor& whole, int64_t axis) {
  constexpr int64_t kMostParts = 1 << 20;
  if (CategoryOf(whole.type()) == Category::kOpaque) return UnsupportedType(whole.type());
  ASSIGN_OR_RETURN(const int normalized, NormalizeAxis(axis, whole.rank()));
  if (whole.dims()[normalized] > kMostParts) return Unsupported("more than ", kMostParts, " parts");
  return normalized;
}

absl::StatusOr<Datum> SplitToSequence(const Node& node, const Tensor& whole, const Tensor* split) {
  ASSIGN_OR_RETURN(const int axis, AxisToCut(whole, node.GetOr<int64_t>("axis", 0)));
  if (split == nullptr && node.GetOr<int64_t>("keepdims", 1) == 0) return SequenceOf(*Unstack(whole, axis));
  if (split != nullptr && !IsInteger(split->type())) return Invalid("the lengths are no integers");
  const int64_t size = whole.dims()[axis];
  const bool is_even = split == nullptr || split->rank() == 0;
  Ints lengths = split != nullptr ? split->To<int64_t>() : Ints{1};
  if (is_even) {
    const int64_t length = lengths[0];
    if (length < 1) return Invalid("the length of a part is ", length);
    lengths.assign(size / length, length);
    if (size % length != 0) lengths.push_back(size % length);
  }
  Tensors parts;
  int64_t done = 0;
  for (const int64_t length : lengths) {
    if (length < 0 || length > size - done) return Invalid("the lengths do not add up to ", size);
    parts.push_back(PartOf(whole, axis, std::exchange(done, done + length), length));
  }
  if (done != size) return Invalid("the lengths do not add up to ", size);
  return SequenceOf(std::move(parts));
}

// A position in [0, last], which is also its default. A negative one counts from `length`.
absl::StatusOr<int64_t> PositionOf(const Datum& datum, int64_t length, int64_t last) {
  int64_t position = last;
  if (const Tensor* tensor = datum.tensor()) {
    const DataType type = tensor->type() == DataType::kInt32 ? DataType::kInt32 : DataType::kInt64;
    ASSIGN_OR_RETURN(position, ScalarOf(datum, type, "the position"));
    if (position < 0) position += length;
  }
  if (position < 0 || position > last) return Invalid("the position is outside a sequence of ", length);
  return position;
}

absl::StatusOr<Datum> UseSequence(const Node& node, Data inputs) {
  inputs.resize(3);
  if (inputs[0].kind != Datum::Kind::kSequence) return Invalid("input 0 is no sequence");
  Tensors& elements = inputs[0].tensors;
  const int64_t length = std::ssize(elements);
  if (node.op == "SequenceLength") return Scalar(DataType::kInt64, length);
  if (node.op == "ConcatFromSequence") {
    ASSIGN_OR_RETURN(Tensor whole, Concatenate(std::move(elements), node.GetOr<int64_t>("axis", 0),
                                               node.GetOr<int64_t>("new_axis", 0) != 0));
    return Datum::Of(std::move(whole));
  }
  const bool inserts = node.op == "SequenceInsert";
  ASSIGN_OR_RETURN(const int64_t at, PositionOf(inputs[inserts ? 2 : 1], length, inserts ? length : length - 1));
  if (node.op == "SequenceAt") return Datum::Of(elements[at]);
  if (inserts && inputs[1].tensor() == nullptr) return Invalid("input 1 is no tensor");
  if (inserts) {
    elements.insert(elements.begin() + at, *inputs[1].tensor());
  } else {
    elements.erase(elements.begin() + at);
  }
  return SequenceOf(std::move(elements));
}

absl::StatusOr<Datum> BuildSequence(const Node& node, const Data& inputs) {
  if (node.op == "SplitToSequence") {
    if (inputs.empty() || inputs[0].tensor() == nullptr) return Invalid("input 0 is no tensor");
    return SplitToSequence(node, *inputs[0].tensor(), inputs.size() > 1 ? inputs[1].tensor() : nullptr);
  }
  Tensors elements;
  for (const Datum& input : inputs) {
    if (input.tensor() == nullptr) return Invalid("an input is no tensor");
    elements.push_back(*input.tensor());
  }
  return SequenceOf(std::move(elements));
}

}  // namespace

absl::StatusOr<int64_t> ScalarOf(const Datum& datum, DataType type, absl::string_view what) {
  const Tensor* tensor = datum.tensor();
  if (tensor == nullptr || tensor->type() != type || tensor->size() != 1) {
    return Invalid(what, " is not one ", NameOf(type));
  }
  return tensor->To<int64_t>()[0];
}

absl::StatusOr<Tensor> Concatenate(Tensors parts, int64_t axis, bool is_new) {
  if (parts.empty()) return Unsupported("joining no tensors gives no defined shape");
  for (size_t i = 0; is_new && i < parts.size(); ++i) {
    ASSIGN_OR_RETURN(parts[i], Apply("Unsqueeze", {parts[i], Tensor::FromInts({axis})}));
  }
  return Apply("Concat", parts, {{"axis", axis}});
}

absl::StatusOr<Tensors> Unstack(const Tensor& whole, int64_t axis) {
  ASSIGN_OR_RETURN(const int at, AxisToCut(whole, axis));
  Ints dims = whole.dims();
  dims.erase(dims.begin() + at);
  Tensors parts;
  for (int64_t i = 0; i < whole.dims()[at]; ++i) parts.push_back(PartOf(whole, at, i, 1).Reshaped(dims));
  return parts;
}

std::optional<absl::StatusOr<Datum>> EvaluateContainer(const Node& node, const Data& inputs) {
  const auto is_one_of = [&](std::initializer_list<absl::string_view> ops) {
    return std::ranges::any_of(ops, [&](absl::string_view op) { return node.Is(op); });
  };
  if (is_one_of({"SequenceEmpty", "SequenceConstruct", "SplitToSequence"})) return BuildSequence(node, inputs);
  if (is_one_of({"SequenceLength", "SequenceAt", "SequenceInsert", "SequenceErase", "ConcatFromSequence"})) {
    return UseSequence(node, inputs);
  }
  if (!is_one_of({"Identity", "Optional", "OptionalGetElement", "OptionalHasElement"})) return std::nullopt;
  if (node.op == "Identity" && (inputs.size() != 1 || inputs[0].tensor() != nullptr)) return std::nullopt;
  Datum held = inputs.empty() ? Datum() : inputs[0];
  const bool is_there = held.kind != Datum::Kind::kNothing;
  if (node.op == "OptionalHasElement") return Scalar(DataType::kBool, is_there ? 1 : 0);
  if (node.op == "OptionalGetElement" && !is_there) return Invalid("the optional value is absent");
  return held;
}

}  // namespace untwist::internal
