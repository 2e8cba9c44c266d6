// Concat and its inverse, Split.
#include <algorithm>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

constexpr ListOperand kSplit = {"split"};

// The axes of `ports`, which are joined or cut along `axis`, if they are proved to agree along the others.
std::optional<Axes> AxesAround(const std::vector<const Value*>& ports, int64_t given) {
  const Shape& first = *ports[0]->shape;
  const absl::StatusOr<int> joined = NormalizeAxis(given, first.size());
  if (!joined.ok()) return std::nullopt;
  Axes axes(first.size());
  axes[*joined] = {Axis::Kind::kScalable, 1};
  for (const Value* port : ports) {
    if (port->shape->size() != first.size()) return std::nullopt;
    for (int axis = 0; axis < std::ssize(first); ++axis) {
      if (axis != *joined && !Same((*port->shape)[axis], first[axis])) return std::nullopt;
      axes[axis].sizes.push_back((*port->shape)[axis]);
    }
  }
  return axes;
}

// Whether the size of the joined axis on port `whole` is the sum of those on the others.
bool AddsUp(const Axes& axes, size_t whole) {
  const Axis& joined = axes[BoundAxes(axes)[0]];
  Dim sum = 0;
  for (size_t port = 0; port < joined.sizes.size(); ++port) {
    if (port != whole) sum = sum + joined.sizes[port];
  }
  return Same(sum, joined.sizes[whole]);
}

// Adds `part` to the shape joined so far. False if they cannot be joined.
bool JoinShape(Shape& joined, const Shape& part, int axis) {
  if (part.size() != joined.size()) return false;
  for (int i = 0; i < std::ssize(part); ++i) {
    if (i == axis) {
      joined[i] = joined[i] + part[i];
    } else if (Differ(joined[i], part[i])) {
      return false;
    } else if (joined[i].is_unknown() || part[i].is_constant()) {
      joined[i] = part[i];
    }
  }
  return true;
}

absl::StatusOr<Values> InferConcat(const Call& call) {
  const int64_t* given = call.node.Get<int64_t>("axis");
  if (given == nullptr) return Invalid("axis is missing");
  Value result;
  const Shape* ranked = nullptr;
  bool may_be_empty = false;
  for (const Value* input : call.inputs) {
    if (result.type == DataType::kUndefined) result.type = input->type;
    if (input->type != DataType::kUndefined && input->type != result.type) {
      return Invalid("cannot join ", NameOf(result.type), " and ", NameOf(input->type));
    }
    if (!input->shape) continue;
    if (ranked == nullptr || input->shape->size() > ranked->size()) ranked = &*input->shape;
    may_be_empty |= Product(*input->shape).Lowest() <= 0;
  }
  if (ranked == nullptr) return Values{result};
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(*given, ranked->size()));
  const Shape unknown = UnknownShape(ranked->size());
  Shape shape = *ranked;
  shape[axis] = 0;
  for (const Value* input : call.inputs) {
    if (JoinShape(shape, input->shape ? *input->shape : unknown, axis)) continue;
    if (may_be_empty) return Values{result};  // ONNX Runtime does not check the shape of an empty input.
    return Invalid("cannot join ", ToString(*ranked), " and ", ToString(*input->shape), " along axis ", axis);
  }
  result.shape = std::move(shape);
  return Values{result};
}

absl::StatusOr<Tensors> EvaluateConcat(const Call& call, const Values& outputs) {
  const Ints dims = StaticDims(outputs[0]);
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(*call.node.Get<int64_t>("axis"), dims.size()));
  const int64_t rows = CountBetween(dims, 0, axis);
  Tensors parts;
  for (const Value* input : call.inputs) parts.push_back(*input->tensor);
  const Tensor all = Tensor::Join(parts);
  Ints sources;
  sources.reserve(all.size());
  for (int64_t row = 0; row < rows; ++row) {
    int64_t first = 0;
    for (const Tensor& part : parts) {
      const int64_t width = part.size() / rows;
      for (int64_t i = 0; i < width; ++i) sources.push_back(first + row * width + i);
      first += part.size();
    }
  }
  return Tensors{all.Take(dims, sources)};
}

std::optional<Signature> DescribeConcat(const Call& call, const Values& outputs) {
  std::vector<const Value*> ports(call.inputs.begin(), call.inputs.end());
  ports.push_back(outputs.data());
  std::optional<Axes> axes = AxesAround(ports, *call.node.Get<int64_t>("axis"));
  if (!axes || !AddsUp(*axes, call.inputs.size())) return std::nullopt;
  const Ints operands = Iota(std::ssize(call.inputs));
  return Signature{Stripped(call.node, {"axis"}), {operands.begin(), operands.end()}, 1, *std::move(axes)};
}

std::vector<Spelling> SpellConcat(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  spelling.node.Set("axis", BoundAxes(signature.axes)[0]);
  return Only(std::move(spelling));
}

// The sizes of the `count` parts of `total` when the node lists none.
absl::StatusOr<Shape> EvenParts(const Call& call, const Dim& total, int64_t count) {
  if (call.opset < 18) {
    if (total.is_constant() && total.constant() % count != 0) {
      return Invalid("cannot split ", total.constant(), " into ", count, " equal parts");
    }
    return Shape(count, FloorDiv(total, count));
  }
  if (call.node.GetOr<int64_t>("num_outputs", 0) != count) return Invalid("needs split, or num_outputs of ", count);
  Shape parts(count, FloorDiv(total + (count - 1), count));
  parts.back() = total - parts[0] * (count - 1);
  // Runtimes differ where the last part would have nothing left.
  return parts.back().Highest() <= 0 && total != 0 ? UnknownShape(count) : parts;
}

absl::StatusOr<Shape> SplitParts(const Call& call, const Dim& total, int64_t count) {
  const std::optional<Shape> parts = kSplit.Dims(call);
  if (!kSplit.IsGiven(call) || (parts && parts->empty())) return EvenParts(call, total, count);
  if (!parts) return UnknownShape(count);
  Dim sum = 0;
  for (const Dim& part : *parts) {
    if (part.Highest() < 0) return Invalid("split ", ToString(*parts), " has a negative size");
    sum = sum + part;
  }
  if (std::ssize(*parts) != count) return Invalid("split ", ToString(*parts), " does not fit ", count, " outputs");
  if (Differ(sum, total)) return Invalid("split ", ToString(*parts), " does not add up to ", total.ToString());
  return sum.is_unknown() && !AnyUnknown(*parts) ? UnknownShape(count) : *parts;
}

absl::StatusOr<Values> InferSplit(const Call& call) {
  if (call.node.outputs.empty()) return Invalid("has no outputs");
  const Value& input = *call.inputs[0];
  Values outputs(call.node.outputs.size(), Value{input.type, input.shape});
  if (!input.shape) return outputs;
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), input.shape->size()));
  ASSIGN_OR_RETURN(const Shape parts, SplitParts(call, (*input.shape)[axis], std::ssize(outputs)));
  for (size_t i = 0; i < outputs.size(); ++i) (*outputs[i].shape)[axis] = parts[i];
  return outputs;
}

absl::StatusOr<Tensors> EvaluateSplit(const Call& call, const Values& outputs) {
  const Tensor& input = *call.inputs[0]->tensor;
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), input.rank()));
  const Ints strides = StridesOf(input.dims());
  Tensors parts;
  int64_t first = 0;
  for (const Value& output : outputs) {
    parts.push_back(input.Strided(StaticDims(output), strides, first * strides[axis]));
    first += parts.back().dims()[axis];
  }
  return parts;
}

std::optional<Signature> DescribeSplit(const Call& call, const Values& outputs) {
  std::vector<const Value*> ports = {call.inputs[0]};
  for (const Value& output : outputs) ports.push_back(&output);
  std::optional<Axes> axes = AxesAround(ports, call.node.GetOr<int64_t>("axis", 0));
  if (!axes || !AddsUp(*axes, 0)) return std::nullopt;
  return Signature{{.op = "Split"}, {0}, static_cast<int>(outputs.size()), *std::move(axes)};
}

std::vector<Spelling> SpellSplit(const Signature& signature, int64_t opset) {
  Spelling spelling = SpellPorts(signature);
  const int64_t axis = BoundAxes(signature.axes)[0];
  spelling.node.Set("axis", axis);
  const Shape parts(signature.axes[axis].sizes.begin() + 1, signature.axes[axis].sizes.end());
  // Equal parts need no computed list. num_outputs is no substitute, since it fails on an empty axis.
  const bool equal = std::count(parts.begin(), parts.end(), parts[0]) == std::ssize(parts);
  if (opset < 18 && equal && !parts[0].is_constant()) return Only(std::move(spelling));
  if (!kSplit.Spell(parts, opset, spelling)) return {};
  return Only(std::move(spelling));
}

}  // namespace

absl::Span<const Op> ConcatOps() {
  static constexpr Op kOps[] = {
      {"Concat", WithContents<InferConcat, EvaluateConcat, kVariadic>, EvaluateConcat, DescribeConcat, SpellConcat},
      {"Split", WithContents<InferSplit, EvaluateSplit>, EvaluateSplit, DescribeSplit, SpellSplit},
  };
  return kOps;
}

}  // namespace untwist::internal
