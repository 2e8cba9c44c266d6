// Slice.
#include <algorithm>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

constexpr ListOperand kStarts = {"starts"};
constexpr ListOperand kEnds = {"ends"};
constexpr ListOperand kSliceAxes = {"axes"};
constexpr ListOperand kSteps = {"steps"};

constexpr int64_t kToTheEnd = std::numeric_limits<int64_t>::max();

// What a node asks of one axis.
struct Bounds {
  Dim start = 0;
  Dim end = kToTheEnd;
  Dim step = 1;
};

// The indices that Bounds come to on an axis of some size.
struct SliceWindow {
  Dim first = Dim::Unknown();
  Dim count = Dim::Unknown();
  int64_t step = 1;
};

// The bounds of each axis of an input of `rank`.
absl::StatusOr<std::vector<Bounds>> ReadBounds(const Call& call, size_t rank) {
  const std::optional<Shape> starts = kStarts.Dims(call);
  std::optional<Ints> given = kSliceAxes.Constants(call);
  if (!kSliceAxes.IsGiven(call) && starts) given = Iota(std::ssize(*starts));
  if (!given) return std::vector<Bounds>(rank, {Dim::Unknown()});
  ASSIGN_OR_RETURN(const Ints axes, NormalizeAxes(*given, rank));
  const Shape unknown = UnknownShape(axes.size());
  const Shape first = starts.value_or(unknown);
  const Shape ends = kEnds.Dims(call).value_or(unknown);
  const Shape steps = kSteps.IsGiven(call) ? kSteps.Dims(call).value_or(unknown) : Shape(axes.size(), 1);
  if (first.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size()) {
    return Invalid("starts, ends, axes and steps differ in length");
  }
  std::vector<Bounds> bounds(rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    if (steps[i] == 0) return Invalid("steps ", ToString(steps), " has a 0");
    bounds[axes[i]] = {first[i], ends[i], steps[i]};
  }
  return bounds;
}

// `bound` as an index of an axis of `size`, clamped to [lowest, highest].
Dim Clamp(const Call& call, const Dim& bound, const Dim& size, int64_t lowest, const Dim& highest) {
  if (bound.is_unknown()) return bound;
  if (bound.Lowest() >= kHugeSize) return highest;
  if (bound.Highest() <= -kHugeSize) return Min(lowest, highest);
  if (bound.Lowest() >= 0) return bound == 1 && IsPositive(call, highest) ? bound : Min(bound, highest);
  if (!IsPositive(call, 0 - bound)) return Dim::Unknown();
  if (bound == -1 && IsPositive(call, size)) return size - 1;
  // An index from the end is below the size, so it needs no upper clamp unless the axis may be empty.
  const Dim index = Max(bound + size, lowest);
  return highest == size || lowest < 0 ? index : Min(index, highest);
}

SliceWindow SliceWindowOf(const Call& call, const Bounds& bounds, const Dim& size) {
  if (!bounds.step.is_constant()) return {};
  const int64_t step = std::clamp(bounds.step.constant(), -kHugeSize, kHugeSize);
  // Going backwards, ONNX Runtime reads these ends as "to the start", and the specification as "nothing".
  if (step < 0 && (bounds.end == kToTheEnd || bounds.end == std::numeric_limits<int32_t>::max())) return {};
  const Dim highest = step > 0 ? size : size - 1;
  const Dim first = Clamp(call, bounds.start, size, 0, highest);
  const Dim last = Clamp(call, bounds.end, size, step > 0 ? 0 : -1, highest);
  const Dim distance = step > 0 ? last - first : first - last;
  // Neither clamped bound passes an end of the axis.
  const bool forwards = step > 0 && (first == 0 || last == size);
  return {first, FloorDiv((forwards ? distance : Max(distance, 0)) + (std::abs(step) - 1), std::abs(step)), step};
}

absl::StatusOr<Values> InferSlice(const Call& call) {
  if (!kStarts.IsGiven(call) || !kEnds.IsGiven(call)) return Invalid("needs starts and ends");
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (!shape) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(const std::vector<Bounds> bounds, ReadBounds(call, shape->size()));
  for (size_t axis = 0; axis < bounds.size(); ++axis) {
    (*shape)[axis] = SliceWindowOf(call, bounds[axis], (*shape)[axis]).count;
  }
  return Moved(call, std::move(shape));
}

absl::StatusOr<Tensors> EvaluateSlice(const Call& call, const Values& outputs) {
  const Tensor& input = *call.inputs[0]->tensor;
  ASSIGN_OR_RETURN(const std::vector<Bounds> bounds, ReadBounds(call, input.rank()));
  Ints strides = StridesOf(input.dims());
  int64_t offset = 0;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const SliceWindow window = SliceWindowOf(call, bounds[axis], input.dims()[axis]);
    offset += window.first.constant() * strides[axis];
    if (window.count != 1) strides[axis] *= window.step;
  }
  return Tensors{input.Strided(StaticDims(outputs[0]), strides, offset)};
}

// A scalable axis has the first index as its parameter. A whole one has the node's bounds.
std::optional<Axis> DescribeAxis(const Call& call, const Bounds& bounds, const Dim& size, const Dim& result) {
  const SliceWindow window = SliceWindowOf(call, bounds, size);
  if (window.count.is_unknown()) return std::nullopt;
  if (window.step == 1 && window.count == result) {
    if (window.first == 0 && result == size) return FreeAxis(size, 2);
    // A bound that clamping made symbolic would have to be computed, where the node's own need not be.
    const Dim end = window.first + result;
    const bool plain_start = window.first.is_constant() || window.first == bounds.start;
    const bool plain_end = end.is_constant() || end == size || end == bounds.end;
    if (plain_start && plain_end) return Axis{Axis::Kind::kScalable, 1, {size, result}, {window.first}};
  }
  return Axis{Axis::Kind::kWhole, 1, {size, result}, {bounds.start, bounds.end, bounds.step}};
}

std::optional<Signature> DescribeSlice(const Call& call, const Values& outputs) {
  const Shape& input = *call.inputs[0]->shape;
  const absl::StatusOr<std::vector<Bounds>> bounds = ReadBounds(call, input.size());
  if (!bounds.ok()) return std::nullopt;
  Signature signature{{.op = "Slice"}, {0}};
  for (size_t i = 0; i < input.size(); ++i) {
    std::optional<Axis> axis = DescribeAxis(call, (*bounds)[i], input[i], (*outputs[0].shape)[i]);
    if (!axis) return std::nullopt;
    signature.axes.push_back(*std::move(axis));
  }
  return signature;
}

Bounds BoundsOf(const Axis& axis) {
  if (axis.kind == Axis::Kind::kWhole) return {axis.parameters[0], axis.parameters[1], axis.parameters[2]};
  const Dim end = axis.parameters[0] + axis.sizes[1];
  return {axis.parameters[0], end == axis.sizes[0] && !end.is_constant() ? kToTheEnd : end};
}

std::vector<Spelling> SpellSlice(const Signature& signature, int64_t opset) {
  const Ints axes = BoundAxes(signature.axes);
  if (axes.empty()) return Only(SpellIdentity(signature));
  Shape starts;
  Shape ends;
  Shape steps;
  for (const int64_t axis : axes) {
    const Bounds bounds = BoundsOf(signature.axes[axis]);
    starts.push_back(bounds.start);
    ends.push_back(bounds.end);
    steps.push_back(bounds.step);
  }
  Spelling spelling = SpellPorts(signature);
  if (!kStarts.Spell(starts, opset, spelling) || !kEnds.Spell(ends, opset, spelling)) return {};
  kSliceAxes.Spell(ToShape(axes), opset, spelling);
  if (steps != Shape(steps.size(), 1)) kSteps.Spell(steps, opset, spelling);
  return Only(std::move(spelling));
}

}  // namespace

absl::Span<const Op> SliceOps() {
  static constexpr Op kOps[] = {
      {"Slice", WithContents<InferSlice, EvaluateSlice>, EvaluateSlice, DescribeSlice, SpellSlice},
  };
  return kOps;
}

}  // namespace untwist::internal
