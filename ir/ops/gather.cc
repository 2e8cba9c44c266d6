// Gather.
#include <algorithm>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

enum Port { kData, kIndices, kResult };
enum GatherRole { kGathered = 1, kIndexing };

absl::StatusOr<int> GatheredAxis(const Call& call) {
  return NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), call.inputs[kData]->shape->size());
}

absl::StatusOr<Values> InferGather(const Call& call) {
  std::optional<Shape> shape = call.inputs[kData]->shape;
  const std::optional<Shape>& indices = call.inputs[kIndices]->shape;
  if (!shape || !indices) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(const int axis, GatheredAxis(call));
  shape->insert(shape->erase(shape->begin() + axis), indices->begin(), indices->end());
  return Moved(call, std::move(shape));
}

absl::StatusOr<Tensors> EvaluateGather(const Call& call, const Values& outputs) {
  const Tensor& data = *call.inputs[kData]->tensor;
  ASSIGN_OR_RETURN(const int axis, GatheredAxis(call));
  const Ints& dims = data.dims();
  ASSIGN_OR_RETURN(Ints indices, ReadIndices(*call.inputs[kIndices]->tensor, dims[axis]));
  const int64_t outer = CountBetween(dims, 0, axis);
  const int64_t inner = CountBetween(dims, axis + 1, dims.size());
  const Tensor rows = TakeAlongAxes(data.Reshaped({outer, dims[axis], inner}), {Iota(outer), indices, Iota(inner)});
  return Tensors{rows.Reshaped(StaticDims(outputs[0]))};
}

std::optional<Signature> DescribeGather(const Call& call, const Values& /*outputs*/) {
  const absl::StatusOr<int> gathered = GatheredAxis(call);
  if (!gathered.ok()) return std::nullopt;
  Signature signature{{.op = "Gather"}, {kData, kIndices}};
  const Shape& data = *call.inputs[kData]->shape;
  for (int axis = 0; axis < std::ssize(data); ++axis) {
    if (axis != *gathered) {
      signature.axes.push_back({Axis::Kind::kFree, 0, {data[axis], 1, data[axis]}});
      continue;
    }
    signature.axes.push_back({Axis::Kind::kWhole, kGathered, {data[axis], 1, 1}});
    for (const Dim& size : *call.inputs[kIndices]->shape) {
      signature.axes.push_back({Axis::Kind::kFree, kIndexing, {1, size, size}});
    }
  }
  return signature;
}

// The Gather whose indices span the axes from `first` up to `last`. The gathered axis, which is among them, is a
// dimension of size 1 there if `keep_gathered`.
Spelling SpellSpanning(const Signature& signature, int first, int last, bool keep_gathered) {
  Spelling spelling{signature.node, {Spelling::Port{kData}, Spelling::Port{kIndices}}, {{}, {}, {}}};
  spelling.node.Set("axis", int64_t{first});
  for (int i = 0; i < std::ssize(signature.axes); ++i) {
    const Axis& axis = signature.axes[i];
    const bool spanned = i >= first && i < last;
    if (!spanned || axis.role == kGathered) spelling.shapes[kData].push_back(axis.sizes[kData]);
    if (axis.role == kGathered && !keep_gathered) continue;
    if (spanned) spelling.shapes[kIndices].push_back(axis.sizes[kIndices]);
    spelling.shapes[kResult].push_back(axis.sizes[kResult]);
  }
  return spelling;
}

std::vector<Spelling> SpellGather(const Signature& signature, int64_t /*opset*/) {
  const Axes& axes = signature.axes;
  const auto has_role = [](const Axis& axis) { return axis.role != 0; };
  const auto is_data = [](const Axis& axis) { return axis.role == 0 && axis.sizes[kData] != 1; };
  const int first = std::find_if(axes.begin(), axes.end(), has_role) - axes.begin();
  const int last = axes.rend() - std::find_if(axes.rbegin(), axes.rend(), has_role);
  if (std::any_of(axes.begin() + first, axes.begin() + last, is_data)) return {};
  std::vector<Spelling> spellings = {SpellSpanning(signature, first, last, false),
                                     SpellSpanning(signature, first, last, true)};
  // Neighbours of size 1 may belong to the indices as well as to the data.
  const int wide_first = axes.rend() - std::find_if(axes.rend() - first, axes.rend(), is_data);
  const int wide_last = std::find_if(axes.begin() + last, axes.end(), is_data) - axes.begin();
  if (wide_first == first && wide_last == last) return spellings;
  for (const bool keep : {false, true}) spellings.push_back(SpellSpanning(signature, wide_first, wide_last, keep));
  return spellings;
}

}  // namespace

absl::Span<const Op> GatherOps() {
  static constexpr Op kOps[] = {
      {"Gather", WithContents<InferGather, EvaluateGather>, EvaluateGather, DescribeGather, SpellGather},
  };
  return kOps;
}

}  // namespace untwist::internal
