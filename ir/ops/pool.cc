// Pools over a sliding window, and over the whole image.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"
#include "ir/ops/window.h"

namespace untwist::internal {
namespace {

bool IsGlobal(const Node& node) { return absl::StartsWith(node.op, "Global"); }

// Of the input's rank, which is known and at least 2.
absl::StatusOr<Window> PoolWindow(const Call& call) {
  const Shape sizes = Spatial(*call.inputs[0]->shape);
  return WindowOf(call.node, IsGlobal(call.node) ? sizes : UnknownShape(sizes.size()));
}

// Unknown wherever the specification and ONNX Runtime may differ.
Dim PooledSize(const Call& call, const WindowAxis& axis, const Dim& size) {
  if (PadsAutomatically(call.node)) return axis.dilation == 1 ? CountPositions(call.node, axis, size) : Dim::Unknown();
  const Dim room = size + axis.pad_before + axis.pad_after - axis.Reach();
  if (call.node.GetOr<int64_t>("ceil_mode", 0) == 0) {
    // They round a negative quotient in opposite directions.
    return axis.stride == 1 || room.Lowest() >= 0 ? CountPositions(call.node, axis, size) : Dim::Unknown();
  }
  const Dim last = FloorDiv(room + (axis.stride - 1), axis.stride);
  if (last.Highest() < -1) return Dim::Unknown();
  if (call.node.GetOr<std::string>("auto_pad", "") == "VALID" && !Same(last * axis.stride, room)) return Dim::Unknown();
  const Dim last_start = last * axis.stride - axis.pad_before;
  if (AtMost(axis.pad_after + axis.stride, axis.Reach()) || AtMost(last_start + 1, size)) return last + 1;
  // A last window that starts in the padding is dropped, but the specification says so only since opset 22.
  return call.opset >= 22 && last.Lowest() >= 0 && AtMost(size, last_start) ? last : Dim::Unknown();
}

absl::StatusOr<Values> InferPool(const Call& call) {
  RETURN_IF_ERROR(CheckWindow(call.node));
  const auto ceil_mode = call.node.GetOr<int64_t>("ceil_mode", 0);
  if (ceil_mode != 0 && ceil_mode != 1) return Unsupported("ceil_mode is ", ceil_mode);
  const size_t rank = call.node.GetOr("kernel_shape", Ints{}).size();
  if (rank == 0) return Invalid("attribute \"kernel_shape\" is missing");
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 0, rank + 2));
  ASSIGN_OR_RETURN(const Window window, WindowOf(call.node, UnknownShape(rank)));
  for (size_t i = 0; i < rank; ++i) shape[i + 2] = PooledSize(call, window[i], shape[i + 2]);
  return Listed<Value>(call.node, {{call.inputs[0]->type, shape}, {DataType::kInt64, shape}});
}

absl::StatusOr<Values> InferGlobalPool(const Call& call) {
  Value output{call.inputs[0]->type, call.inputs[0]->shape};
  if (!output.shape) return Values{std::move(output)};
  if (output.shape->size() < 2) return Invalid("shape ", ToString(*output.shape), " has no channels");
  std::fill(output.shape->begin() + 2, output.shape->end(), 1);
  return Values{std::move(output)};
}

// The result for the `elements` in a window, of which there is one at least, and `pads` taps that read padding.
// Nothing where it is not defined.
using Pooling = std::optional<double> (*)(absl::Span<const double> elements, int64_t pads, const Node& node);

std::optional<double> Maximum(absl::Span<const double> elements, int64_t /*pads*/, const Node& /*node*/) {
  const double largest = *std::max_element(elements.begin(), elements.end());
  // ONNX Runtime starts from the lowest finite value.
  return HasNan(elements) || largest == -std::numeric_limits<double>::infinity() ? std::nullopt
                                                                                 : std::optional(largest);
}

std::optional<double> Average(absl::Span<const double> elements, int64_t pads, const Node& node) {
  const int64_t count = std::ssize(elements) + (node.GetOr<int64_t>("count_include_pad", 0) != 0 ? pads : 0);
  return std::accumulate(elements.begin(), elements.end(), 0.0) / static_cast<double>(count);
}

std::optional<double> Norm(absl::Span<const double> elements, int64_t /*pads*/, const Node& node) {
  const auto p = static_cast<double>(node.GetOr<int64_t>("p", 2));
  double sum = 0;
  for (const double x : elements) sum += std::pow(std::abs(x), p);
  return p > 0 ? std::optional(std::pow(sum, 1 / p)) : std::nullopt;
}

// Whether ONNX Runtime may count other taps as padding than the specification does: before opset 19 also those past the
// padding, and since then it takes one axis's pads for another's.
bool IsPadCountDisputed(const Call& call, const Window& window, const Ints& taps) {
  if (call.node.GetOr<int64_t>("count_include_pad", 0) == 0) return false;
  if (call.opset < 19) return std::find(taps.begin(), taps.end(), kPastPadding) != taps.end();
  return window.size() > 1 && std::any_of(window.begin(), window.end(), [&](const WindowAxis& axis) {
           return axis.pad_before != window[0].pad_before || axis.pad_after != window[0].pad_before;
         });
}

absl::StatusOr<Tensors> Pool(const Call& call, const Value& output, Pooling pooling) {
  const Tensor& x = TensorAt(call, 0);
  if (!IsReal(x.type()) || (!IsFloat(x.type()) && (pooling != Maximum || BitsOf(x.type()) > 8)))
    return UnsupportedType(x.type());
  if (WantsMoreOutputs(call.node)) return Unsupported("cannot compute the indices");
  if (x.size() == 0) return UndefinedResult();
  const Ints dims = StaticDims(output);
  ASSIGN_OR_RETURN(Window window, PoolWindow(call));
  ASSIGN_OR_RETURN(window, WithPads(call.node, window, Spatial(x.dims()), Spatial(dims)));
  ASSIGN_OR_RETURN(const Ints taps, TapsOf(window, Spatial(x.dims()), Spatial(dims)));
  if (IsPadCountDisputed(call, window, taps)) return UndefinedResult();
  const int64_t in_size = *CountElements(Spatial(x.dims()));
  const int64_t out_size = *CountElements(Spatial(dims));
  const std::vector<double> values = x.To<double>();
  std::vector<double> results(*CountElements(dims));
  std::vector<double> elements;
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const double* image = &values[i / out_size * in_size];
    elements.clear();
    int64_t pads = 0;
    for (size_t tap = i % out_size; tap < taps.size(); tap += out_size) {
      if (taps[tap] >= 0) elements.push_back(image[taps[tap]]);
      if (taps[tap] == kPadding) ++pads;
    }
    const std::optional<double> result = elements.empty() ? std::nullopt : pooling(elements, pads, call.node);
    if (!result) return UndefinedResult();
    results[i] = *result;
  }
  return Listed<Tensor>(call.node, {Tensor::From(x.type(), dims, results)});
}

template <Pooling kPooling>
absl::StatusOr<Tensors> EvaluatePool(const Call& call, const Values& outputs) {
  return Pool(call, outputs[0], kPooling);
}

constexpr Op kPoolOps[] = {
    {"MaxPool", InferPool, EvaluatePool<Maximum>},
    {"AveragePool", InferPool, EvaluatePool<Average>},
    {"LpPool", InferPool, EvaluatePool<Norm>},
    {"GlobalMaxPool", InferGlobalPool, EvaluatePool<Maximum>},
    {"GlobalAveragePool", InferGlobalPool, EvaluatePool<Average>},
    {"GlobalLpPool", InferGlobalPool, EvaluatePool<Norm>},
};

}  // namespace

absl::Span<const Op> PoolOps() { return kPoolOps; }

}  // namespace untwist::internal
