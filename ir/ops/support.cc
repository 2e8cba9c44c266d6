#include "ir/ops/support.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "ir/ops/schema.h"

namespace untwist::internal {
namespace {

// The position of the input `name` of `node`, if it is an input in `opset`.
std::optional<int> InputPosition(const Node& node, absl::string_view name, int64_t opset) {
  const Schema* schema = SchemaOf(node);
  const OperandSchema* operand = schema != nullptr ? schema->FindOperand(name) : nullptr;
  return operand != nullptr && opset >= operand->first ? std::optional(operand->position) : std::nullopt;
}

// The number of elements of a value that may have symbolic contents.
std::optional<int64_t> CountContents(const Value& value) {
  if (value.type != DataType::kInt64 && value.type != DataType::kInt32 && value.type != DataType::kBool) return {};
  const std::optional<Ints> dims = value.shape ? ToInts(*value.shape) : std::nullopt;
  const std::optional<int64_t> count = dims ? CountElements(*dims) : std::nullopt;
  return count && *count <= kMaxSymbolicElements ? count : std::nullopt;
}

bool Fits(const Dim& dim, DataType type) {
  if (type == DataType::kInt64) return true;
  if (type == DataType::kBool) return dim.Lowest() >= 0 && dim.Highest() <= 1;
  return dim.Lowest() >= std::numeric_limits<int32_t>::min() && dim.Highest() <= std::numeric_limits<int32_t>::max();
}

}  // namespace

absl::StatusOr<int> NormalizeAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis < -count || axis >= count) return Invalid("axis ", axis, " is out of range for rank ", rank);
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

absl::StatusOr<Ints> NormalizeAxes(const Ints& axes, size_t rank, absl::string_view what) {
  const auto list = [&] { return absl::StrCat(what, " [", absl::StrJoin(axes, ","), "]"); };
  Ints result;
  std::vector<bool> seen(rank);
  for (const int64_t given : axes) {
    const absl::StatusOr<int> axis = NormalizeAxis(given, rank);
    if (!axis.ok()) return At(list(), axis.status());
    if (seen[*axis]) return Invalid(list(), " repeats axis ", *axis);
    seen[*axis] = true;
    result.push_back(*axis);
  }
  return result;
}

Shape UnknownShape(size_t rank) { return Shape(rank, Dim::Unknown()); }

bool Differ(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a != b;
  const Dim difference = a - b;
  return !difference.is_unknown() && (difference.Lowest() > 0 || difference.Highest() < 0);
}

Ints StaticDims(const Value& value) {
  std::optional<Ints> dims = value.shape ? ToInts(*value.shape) : std::nullopt;
  UNTWIST_CHECK(dims.has_value());
  return *std::move(dims);
}

absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    const std::optional<Dim> both = Broadcast(size, shorter[i]);
    if (!both) return Invalid("shapes ", ToString(a), " and ", ToString(b), " do not broadcast");
    size = *both;
  }
  return result;
}

Tensor BroadcastTo(const Tensor& tensor, const Ints& dims) {
  if (tensor.dims() == dims) return tensor;
  UNTWIST_CHECK(tensor.rank() <= dims.size());
  const size_t added = dims.size() - tensor.rank();
  const Ints own = StridesOf(tensor.dims());
  Ints strides(dims.size());
  for (size_t i = 0; i < own.size(); ++i) {
    if (tensor.dims()[i] == 1) continue;
    UNTWIST_CHECK(tensor.dims()[i] == dims[added + i]);
    strides[added + i] = own[i];
  }
  return tensor.Strided(dims, strides);
}

std::optional<std::vector<Dim>> ContentsOf(const Value& value) {
  const std::optional<int64_t> count = CountContents(value);
  if (!count) return std::nullopt;
  if (value.tensor) return ToShape(value.tensor->To<int64_t>());
  return value.symbolic ? *value.symbolic : UnknownShape(*count);
}

void SetContents(Value& value, std::vector<Dim> contents) {
  if (CountContents(value) != std::ssize(contents)) return;
  for (Dim& element : contents) {
    if (!element.is_unknown() && !Fits(element, value.type)) element = Dim::Unknown();
  }
  if (const std::optional<Ints> ints = ToInts(contents)) {
    value.tensor = Tensor::From(value.type, StaticDims(value), *ints);
  } else if (!std::ranges::all_of(contents, &Dim::is_unknown)) {
    value.symbolic = std::move(contents);
  }
}

bool ListOperand::IsGiven(const Call& call) const {
  const std::optional<int> input = InputPosition(call.node, name, call.opset);
  return input ? call.input(*input) != nullptr : call.node.Find(name) != nullptr;
}

std::optional<std::vector<Dim>> ListOperand::Dims(const Call& call) const {
  const std::optional<int> input = InputPosition(call.node, name, call.opset);
  if (!input) {
    const Ints* values = call.node.Get<Ints>(name);
    return values != nullptr ? std::optional(ToShape(*values)) : std::nullopt;
  }
  const Value* value = call.input(*input);
  if (value == nullptr || value->type == DataType::kBool || !value->shape || value->shape->size() > 1) return {};
  if (value->tensor && value->type == DataType::kInt64) return ToShape(value->tensor->To<int64_t>());
  return ContentsOf(*value);
}

std::optional<Ints> ListOperand::Constants(const Call& call) const {
  const std::optional<std::vector<Dim>> dims = Dims(call);
  return dims ? ToInts(*dims) : std::nullopt;
}

bool ListOperand::Spell(std::vector<Dim> values, int64_t opset, Spelling& spelling) const {
  if (const std::optional<int> input = InputPosition(spelling.node, name, opset)) {
    if (std::ssize(spelling.operands) <= *input) spelling.operands.resize(*input + 1);
    spelling.operands[*input] = std::move(values);
    return true;
  }
  std::optional<Ints> ints = ToInts(values);
  if (!ints) return false;
  spelling.node.Set(name, *std::move(ints));
  return true;
}

absl::StatusOr<Values> InferLikeInput(const Call& call) {
  return Values{{call.inputs[0]->type, call.inputs[0]->shape}};
}

Dim SymbolicScalar(const Value& value) {
  if (value.tensor && value.tensor->size() == 1 && CategoryOf(value.type) == Category::kSigned) {
    return value.tensor->To<int64_t>()[0];
  }
  const std::optional<std::vector<Dim>> contents = ContentsOf(value);
  return contents && contents->size() == 1 ? contents->front() : Dim::Unknown();
}

Node Stripped(const Node& node, std::initializer_list<absl::string_view> dropped) {
  Node result{.op = node.op};
  for (const Attribute& attribute : node.attributes) {
    if (std::find(dropped.begin(), dropped.end(), attribute.name) != dropped.end()) continue;
    result.attributes.push_back({attribute.name, attribute.value});
  }
  return result;
}

}  // namespace untwist::internal
