// Operators that repeat elements: Tile, Expand and ConstantOfShape.
#include <algorithm>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

// In every opset that we know, these are inputs.
constexpr ListOperand kRepeats = {"repeats"};
constexpr ListOperand kExpandTarget = {"shape"};
constexpr ListOperand kFilledShape = {"shape"};

// The elements of `list`, of which none may be negative.
absl::StatusOr<std::optional<Shape>> ReadSizes(const Call& call, const ListOperand& list) {
  std::optional<Shape> sizes = list.Dims(call);
  if (sizes && std::any_of(sizes->begin(), sizes->end(), [](const Dim& size) { return size.Highest() < 0; })) {
    return Invalid(list.name, " ", ToString(*sizes), " has a negative element");
  }
  return sizes;
}

absl::StatusOr<Values> InferTile(const Call& call) {
  const std::optional<Shape>& input = call.inputs[0]->shape;
  ASSIGN_OR_RETURN(std::optional<Shape> shape, ReadSizes(call, kRepeats));
  if (!input && !shape) return Moved(call, std::nullopt);
  if (!input || !shape) return Moved(call, UnknownShape(input ? input->size() : shape->size()));
  if (shape->size() != input->size())
    return Invalid("repeats ", ToString(*shape), " does not fit rank ", input->size());
  for (size_t axis = 0; axis < input->size(); ++axis) (*shape)[axis] = (*shape)[axis] * (*input)[axis];
  return Moved(call, std::move(shape));
}

absl::StatusOr<Tensors> EvaluateTile(const Call& call, const Values& outputs) {
  const Tensor& input = *call.inputs[0]->tensor;
  const Ints result = StaticDims(outputs[0]);
  const Ints own = StridesOf(input.dims());
  Ints dims;
  Ints strides;
  for (int axis = 0; axis < input.rank(); ++axis) {
    dims.insert(dims.end(), {result[axis] / input.dims()[axis], input.dims()[axis]});
    strides.insert(strides.end(), {0, own[axis]});
  }
  return Tensors{input.Strided(dims, strides).Reshaped(result)};
}

// A repeated axis has its count as a parameter.
std::optional<Signature> DescribeTile(const Call& call, const Values& outputs) {
  const std::optional<Shape> repeats = kRepeats.Dims(call);
  if (!repeats || AnyUnknown(*repeats)) return std::nullopt;
  Signature signature{{.op = "Tile"}, {0}};
  for (size_t i = 0; i < repeats->size(); ++i) {
    const Dim& size = (*call.inputs[0]->shape)[i];
    const Dim& count = (*repeats)[i];
    signature.axes.push_back(count == 1 ? FreeAxis(size, 2)
                                        : Axis{Axis::Kind::kWhole, 1, {size, (*outputs[0].shape)[i]}, {count}});
  }
  return signature;
}

std::vector<Spelling> SpellTile(const Signature& signature, int64_t opset) {
  const Ints repeated = BoundAxes(signature.axes);
  if (repeated.empty()) return Only(SpellIdentity(signature));
  Shape repeats(signature.axes.size(), 1);
  for (const int64_t axis : repeated) repeats[axis] = signature.axes[axis].parameters[0];
  Spelling spelling = SpellPorts(signature);
  kRepeats.Spell(std::move(repeats), opset, spelling);
  return Only(std::move(spelling));
}

absl::StatusOr<Values> InferExpand(const Call& call) {
  const std::optional<Shape> target = kExpandTarget.Dims(call);
  if (!target || !call.inputs[0]->shape) return Moved(call, std::nullopt);
  // ONNX Runtime lets some negative sizes pass.
  if (!ReadSizes(call, kExpandTarget).ok()) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(*call.inputs[0]->shape, *target));
  return Moved(call, std::move(shape));
}

absl::StatusOr<Tensors> EvaluateExpand(const Call& call, const Values& outputs) {
  return Tensors{BroadcastTo(*call.inputs[0]->tensor, StaticDims(outputs[0]))};
}

// An axis that may or may not be broadcast has its target as a parameter.
std::optional<Signature> DescribeExpand(const Call& call, const Values& outputs) {
  std::optional<Shape> target = kExpandTarget.Dims(call);
  if (!target || AnyUnknown(*target)) return std::nullopt;
  const Shape& result = *outputs[0].shape;
  Shape input = *call.inputs[0]->shape;
  input.insert(input.begin(), result.size() - input.size(), Dim(1));
  target->insert(target->begin(), result.size() - target->size(), Dim(1));
  Signature signature{{.op = "Expand"}, {0}};
  for (size_t i = 0; i < result.size(); ++i) {
    const bool proved = input[i] == result[i] || (input[i] == 1 && (*target)[i] == result[i]);
    signature.axes.push_back(proved ? Axis{Axis::Kind::kFree, 0, {input[i], result[i]}}
                                    : Axis{Axis::Kind::kWhole, 1, {input[i], result[i]}, {(*target)[i]}});
  }
  return signature;
}

std::vector<Spelling> SpellExpand(const Signature& signature, int64_t opset) {
  Spelling spelling = SpellPorts(signature);
  if (spelling.shapes[0] == spelling.shapes[1]) return Only(SpellIdentity(signature));
  Shape target;
  for (const Axis& axis : signature.axes) {
    const bool kept = axis.sizes[0] == axis.sizes[1] && !axis.sizes[0].is_constant();
    target.push_back(axis.kind == Axis::Kind::kWhole ? axis.parameters[0] : kept ? Dim(1) : axis.sizes[1]);
  }
  kExpandTarget.Spell(std::move(target), opset, spelling);
  spelling.broadcasting = {0};
  return Only(std::move(spelling));
}

Tensor FillOf(const Node& node) {
  const Constant* value = node.Get<Constant>("value");
  return value != nullptr ? value->tensor : ZeroOf(DataType::kFloat32);
}

absl::StatusOr<Values> InferConstantOfShape(const Call& call) {
  const Tensor fill = FillOf(call.node);
  if (fill.size() != 1) return Invalid("value has ", fill.size(), " elements, not 1");
  ASSIGN_OR_RETURN(std::optional<Shape> shape, ReadSizes(call, kFilledShape));
  return Values{{fill.type(), std::move(shape)}};
}

absl::StatusOr<Tensors> EvaluateConstantOfShape(const Call& call, const Values& outputs) {
  return Tensors{BroadcastTo(FillOf(call.node).Reshaped({}), StaticDims(outputs[0]))};
}

std::optional<Signature> DescribeConstantOfShape(const Call& call, const Values& outputs) {
  if (kFilledShape.Dims(call) != outputs[0].shape) return std::nullopt;
  Signature signature{Stripped(call.node)};
  for (const Dim& size : *outputs[0].shape) signature.axes.push_back(FreeAxis(size, 1));
  return signature;
}

std::vector<Spelling> SpellConstantOfShape(const Signature& signature, int64_t opset) {
  Spelling spelling = SpellPorts(signature);
  kFilledShape.Spell(spelling.shapes[0], opset, spelling);
  return Only(std::move(spelling));
}

}  // namespace

absl::Span<const Op> RepeatOps() {
  static constexpr Op kOps[] = {
      {"Tile", WithContents<InferTile, EvaluateTile>, EvaluateTile, DescribeTile, SpellTile},
      {"Expand", WithContents<InferExpand, EvaluateExpand>, EvaluateExpand, DescribeExpand, SpellExpand},
      {"ConstantOfShape", InferConstantOfShape, EvaluateConstantOfShape, DescribeConstantOfShape, SpellConstantOfShape},
  };
  return kOps;
}

}  // namespace untwist::internal
