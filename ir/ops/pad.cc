// Pad.
#include <algorithm>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

constexpr ListOperand kPads = {"pads"};
constexpr ListOperand kPadAxes = {"axes"};
constexpr int kValueInput = 2;

// What is added at the two ends of one axis. A negative amount crops.
struct Margins {
  Dim before = 0;
  Dim after = 0;
};

std::string PadMode(const Node& node) { return node.GetOr<std::string>("mode", "constant"); }

// The margins of each axis of an input of `rank`.
absl::StatusOr<std::vector<Margins>> ReadMargins(const Call& call, size_t rank) {
  const std::optional<Ints> given = kPadAxes.IsGiven(call) ? kPadAxes.Constants(call) : Iota(rank);
  if (!given) return std::vector<Margins>(rank, {Dim::Unknown()});
  ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(*given, rank));
  const Shape pads = kPads.Dims(call).value_or(UnknownShape(2 * axes.size()));
  if (pads.size() != 2 * axes.size()) return Invalid("pads ", ToString(pads), " does not fit ", axes.size(), " axes");
  std::vector<Margins> margins(rank);
  for (size_t i = 0; i < axes.size(); ++i) margins[axes[i]] = {pads[i], pads[axes.size() + i]};
  return margins;
}

absl::StatusOr<Values> InferPad(const Call& call) {
  const std::string mode = PadMode(call.node);
  if (mode != "constant" && mode != "reflect" && mode != "edge" && (mode != "wrap" || call.opset < 19)) {
    return Unsupported("mode ", Quoted(mode));
  }
  if (!kPads.IsGiven(call)) return Invalid("pads is missing");
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (const std::optional<Shape> pads = kPads.Dims(call); !shape && pads && !kPadAxes.IsGiven(call)) {
    shape = UnknownShape(pads->size() / 2);
  }
  if (!shape) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(const std::vector<Margins> margins, ReadMargins(call, shape->size()));
  for (size_t axis = 0; axis < margins.size(); ++axis) {
    Dim& size = (*shape)[axis];
    size = size + margins[axis].before + margins[axis].after;
    if (size.Highest() < 0) return Invalid("crops more than axis ", axis, " has");
  }
  return Moved(call, std::move(shape));
}

// For each index of the padded axis, the index of the input that it repeats, or -1.
absl::StatusOr<Ints> SourcesOf(const std::string& mode, int64_t size, int64_t before, int64_t after) {
  const int64_t least = std::min(before, after);
  const int64_t most = std::max(before, after);
  const bool defined = mode == "constant" ? least >= -size
                       : mode == "edge"   ? least >= 0 && size > 0
                                          : least >= 0 && most <= size - (mode == "reflect" ? 1 : 0);
  if (!defined) return Unsupported("runtimes differ on pads ", before, " and ", after, " around size ", size);
  Ints sources = Iota(before + size + after);
  for (int64_t& index : sources) {
    index -= before;
    if (index >= 0 && index < size) continue;
    index = mode == "constant" ? -1
            : mode == "edge"   ? std::clamp<int64_t>(index, 0, size - 1)
            : mode == "wrap"   ? (index + size) % size
            : index < 0        ? -index
                               : 2 * (size - 1) - index;
  }
  return sources;
}

absl::StatusOr<Tensor> PadValueOf(const Call& call) {
  const DataType type = call.inputs[0]->type;
  if (const Value* value = call.input(kValueInput)) {
    if (value->type != type || value->tensor->size() != 1) return Invalid("the value is not one ", NameOf(type));
    return *value->tensor;
  }
  const float* value = call.node.Get<float>("value");
  if (value == nullptr) return ZeroOf(type);
  if (!IsFloat(type)) return Unsupported("a float value for ", NameOf(type));
  return Tensor::From(type, {}, std::vector<float>{*value});
}

absl::StatusOr<Tensors> EvaluatePad(const Call& call, const Values& /*outputs*/) {
  const Tensor& input = *call.inputs[0]->tensor;
  ASSIGN_OR_RETURN(const std::vector<Margins> margins, ReadMargins(call, input.rank()));
  ASSIGN_OR_RETURN(const Tensor fill, PadValueOf(call));
  std::vector<Ints> maps(input.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    ASSIGN_OR_RETURN(maps[axis], SourcesOf(PadMode(call.node), input.dims()[axis], margins[axis].before.constant(),
                                           margins[axis].after.constant()));
  }
  return Tensors{TakeAlongAxes(input, maps, &fill)};
}

// A padded axis has its margins as parameters.
std::optional<Signature> DescribePad(const Call& call, const Values& outputs) {
  const Shape& input = *call.inputs[0]->shape;
  const absl::StatusOr<std::vector<Margins>> margins = ReadMargins(call, input.size());
  if (!margins.ok()) return std::nullopt;
  const bool constant = PadMode(call.node) == "constant";
  Signature signature{Stripped(call.node, {"pads"}), {0}};
  for (size_t i = 0; i < input.size(); ++i) {
    const auto& [before, after] = (*margins)[i];
    const Dim& result = (*outputs[0].shape)[i];
    const bool crops = before.Lowest() < 0 || after.Lowest() < 0;
    if ((input[i] + before + after).is_unknown() || (crops && !constant)) return std::nullopt;
    const Axis::Kind kind = constant && !crops ? Axis::Kind::kScalable : Axis::Kind::kWhole;
    signature.axes.push_back(before == 0 && after == 0 ? FreeAxis(input[i], 2)
                                                       : Axis{kind, 1, {input[i], result}, {before, after}});
  }
  const Value* value = call.input(kValueInput);
  if (value == nullptr || !constant || BoundAxes(signature.axes).empty()) return signature;
  if (Product(*value->shape) != 1) return std::nullopt;
  signature.operands.push_back(kValueInput);
  for (Axis& axis : signature.axes) {
    axis.sizes.insert(axis.sizes.begin() + 1, Dim(1));
    if (axis.kind == Axis::Kind::kScalable) axis.scalar_port = 1;
  }
  return signature;
}

std::vector<Spelling> SpellPad(const Signature& signature, int64_t opset) {
  const Ints padded = BoundAxes(signature.axes);
  if (padded.empty()) return Only(SpellIdentity(signature));
  const size_t rank = signature.axes.size();
  Shape pads(2 * rank);
  for (const int64_t axis : padded) {
    pads[axis] = signature.axes[axis].parameters[0];
    pads[rank + axis] = signature.axes[axis].parameters[1];
  }
  Spelling spelling = SpellPorts(signature);
  if (signature.operands.size() == 2) spelling.shapes[1].clear();
  if (!kPads.Spell(std::move(pads), opset, spelling)) return {};
  return Only(std::move(spelling));
}

}  // namespace

absl::Span<const Op> PadOps() {
  static constexpr Op kOps[] = {{"Pad", InferPad, EvaluatePad, DescribePad, SpellPad}};
  return kOps;
}

}  // namespace untwist::internal
