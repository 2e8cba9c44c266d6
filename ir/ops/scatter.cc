// Operators that address single elements or slices: GatherElements, GatherND and the scatters.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

// For each element of the indices, the position in the data that it addresses.
absl::StatusOr<Ints> ElementPositions(const Call& call) {
  const Tensor& data = *call.inputs[0]->tensor;
  const Tensor& indices = *call.inputs[1]->tensor;
  ASSIGN_OR_RETURN(const int addressed, NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), data.rank()));
  if (indices.rank() != data.rank()) return Invalid("data and indices differ in rank");
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (axis != addressed && indices.dims()[axis] > data.dims()[axis]) {
      return Invalid("indices are larger than data along axis ", axis);
    }
  }
  ASSIGN_OR_RETURN(Ints positions, ReadIndices(indices, data.dims()[addressed]));
  const Ints strides = StridesOf(data.dims());
  for (int64_t i = 0; i < indices.size(); ++i) {
    positions[i] *= strides[addressed];
    int64_t rest = i;
    for (int axis = data.rank() - 1; axis >= 0; rest /= indices.dims()[axis--]) {
      if (axis != addressed) positions[i] += rest % indices.dims()[axis] * strides[axis];
    }
  }
  return positions;
}

// The shape of the slices of the data that the tuples of the indices address, if the ranks and the tuples' length are
// known.
absl::StatusOr<std::optional<Shape>> SlicesShape(const Call& call) {
  const std::optional<Shape>& data = call.inputs[0]->shape;
  std::optional<Shape> shape = call.inputs[1]->shape;
  if (!data || !shape) return std::nullopt;
  const auto batch = call.node.GetOr<int64_t>("batch_dims", 0);
  if (batch < 0 || batch >= std::ssize(*shape) || batch > std::ssize(*data)) {
    return Invalid("batch_dims ", batch, " does not fit ranks ", data->size(), " and ", shape->size());
  }
  if (!shape->back().is_constant()) return std::nullopt;
  const int64_t length = shape->back().constant();
  if (length > std::ssize(*data) - batch) return Invalid("tuples of ", length, " indices do not fit ", ToString(*data));
  shape->pop_back();
  shape->insert(shape->end(), data->begin() + batch + length, data->end());
  return shape;
}

// For each element of those slices, its position in the data. The shapes must have passed SlicesShape.
absl::StatusOr<Ints> SlicePositions(const Call& call) {
  const Tensor& data = *call.inputs[0]->tensor;
  const Tensor& indices = *call.inputs[1]->tensor;
  const auto batch = call.node.GetOr<int64_t>("batch_dims", 0);
  const int64_t length = indices.dims().back();
  if (length == 0 || !std::equal(data.dims().begin(), data.dims().begin() + batch, indices.dims().begin())) {
    return Unsupported("empty tuples, or batches of different sizes");
  }
  const int64_t count = indices.size() / length;
  const int64_t per_batch = CountBetween(indices.dims(), batch, indices.rank() - 1);
  Ints slices = Iota(count);
  for (int64_t& slice : slices) slice /= per_batch;
  for (int64_t k = 0; k < length; ++k) {
    const int64_t size = data.dims()[batch + k];
    ASSIGN_OR_RETURN(const Ints column, ReadIndices(indices.Strided({count}, {length}, k), size));
    for (int64_t i = 0; i < count; ++i) slices[i] = slices[i] * size + column[i];
  }
  const int64_t width = CountBetween(data.dims(), batch + length, data.rank());
  Ints positions;
  for (const int64_t slice : slices) {
    for (int64_t i = 0; i < width; ++i) positions.push_back(slice * width + i);
  }
  return positions;
}

absl::StatusOr<Values> InferGatherElements(const Call& call) { return Moved(call, call.inputs[1]->shape); }

absl::StatusOr<Values> InferGatherND(const Call& call) {
  ASSIGN_OR_RETURN(std::optional<Shape> shape, SlicesShape(call));
  return Moved(call, std::move(shape));
}

template <auto kPositions>
absl::StatusOr<Tensors> EvaluateIndexedRead(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(const Ints positions, kPositions(call));
  return Tensors{call.inputs[0]->tensor->Take(StaticDims(outputs[0]), positions)};
}

std::string ReductionOf(const Call& call) { return call.node.GetOr<std::string>("reduction", "none"); }

absl::StatusOr<Values> InferScatter(const Call& call) {
  const std::string reduction = ReductionOf(call);
  const bool extreme = call.opset >= 18 && (reduction == "max" || reduction == "min");
  const bool mean = call.opset >= 29 && reduction == "mean";
  if (reduction != "none" && reduction != "add" && reduction != "mul" && !extreme && !mean) {
    return Unsupported("reduction ", Quoted(reduction));
  }
  return Moved(call, call.inputs[0]->shape);
}

absl::StatusOr<Tensors> Overwrite(const Tensor& data, const Ints& positions, const Tensor& updates) {
  Ints sources = Iota(data.size());
  for (int64_t i = 0; i < updates.size(); ++i) {
    if (sources[positions[i]] >= data.size()) return Unsupported("two updates have the same index");
    sources[positions[i]] = data.size() + i;
  }
  return Tensors{Tensor::Join({data, updates}).Take(data.dims(), sources)};
}

// `Wrapping` is the type in which sums and products are taken.
template <typename T, typename Wrapping = T>
absl::StatusOr<Tensors> ReduceUpdates(const Tensor& data, const Ints& positions, const Tensor& updates,
                                      const std::string& reduction) {
  std::vector<T> values = data.To<T>();
  const std::vector<T> operands = updates.To<T>();
  for (size_t i = 0; i < operands.size(); ++i) {
    T& value = values[positions[i]];
    if (reduction == "add" || reduction == "mul") {
      const auto left = static_cast<Wrapping>(value);
      value = static_cast<T>(reduction == "add" ? left + operands[i] : left * operands[i]);
    } else if (std::isnan(value) || std::isnan(operands[i])) {
      return Unsupported("runtimes differ on the ", reduction, " of NaN");
    } else {
      value = reduction == "max" ? std::max(value, operands[i]) : std::min(value, operands[i]);
    }
  }
  return Tensors{Tensor::From(data.type(), data.dims(), values)};
}

absl::StatusOr<Tensors> Scatter(const Call& call, const Ints& positions) {
  const Tensor& data = *call.inputs[0]->tensor;
  const Tensor& updates = *call.inputs[2]->tensor;
  if (updates.type() != data.type()) return Invalid("data and updates differ in type");
  const std::string reduction = ReductionOf(call);
  if (reduction == "none") return Overwrite(data, positions, updates);
  if (reduction == "mean") return Unsupported("cannot compute the mean of updates");
  if (data.type() == DataType::kFloat32) return ReduceUpdates<float>(data, positions, updates, reduction);
  if (data.type() == DataType::kFloat64) return ReduceUpdates<double>(data, positions, updates, reduction);
  if (!IsInteger(data.type()) || data.type() == DataType::kUint64) {
    return Unsupported("a reduction of ", NameOf(data.type()));
  }
  return ReduceUpdates<int64_t, uint64_t>(data, positions, updates, reduction);
}

absl::StatusOr<Tensors> EvaluateScatterElements(const Call& call, const Values& /*outputs*/) {
  if (call.inputs[1]->shape != call.inputs[2]->shape) return Invalid("indices and updates differ in shape");
  ASSIGN_OR_RETURN(const Ints positions, ElementPositions(call));
  return Scatter(call, positions);
}

absl::StatusOr<Tensors> EvaluateScatterND(const Call& call, const Values& /*outputs*/) {
  ASSIGN_OR_RETURN(const std::optional<Shape> shape, SlicesShape(call));
  if (shape != call.inputs[2]->shape) return Invalid("updates must have shape ", ToString(*shape));
  ASSIGN_OR_RETURN(const Ints positions, SlicePositions(call));
  return Scatter(call, positions);
}

absl::StatusOr<Tensors> EvaluateTensorScatter(const Call& call, const Values& /*outputs*/) {
  const Tensor& cache = *call.inputs[0]->tensor;
  const Tensor& update = *call.inputs[1]->tensor;
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", -2), cache.rank()));
  Ints dims = cache.dims();
  const int64_t room = std::exchange(dims[axis], update.rank() == cache.rank() ? update.dims()[axis] : 0);
  const Value* given = call.input(2);
  const Ints starts = given == nullptr ? Ints(dims[0]) : IsInteger(given->type) ? given->tensor->To<int64_t>() : Ints();
  if (axis == 0 || update.dims() != dims || update.type() != cache.type() || std::ssize(starts) != dims[0])
    return Invalid("the update does not fit the cache");
  const bool wraps = call.node.GetOr<std::string>("mode", "linear") == "circular";
  if (std::ranges::min(starts) < 0 || (!wraps && std::ranges::max(starts) > room - dims[axis]))
    return Invalid("the update is written past the cache");
  const int64_t inner = CountBetween(dims, axis + 1, dims.size());
  Ints positions = Iota(update.size());
  for (int64_t& position : positions) {
    const int64_t step = starts[position / (update.size() / dims[0])] % room + position / inner % dims[axis];
    position = (position / inner / dims[axis] * room + step % room) * inner + position % inner;
  }
  return Overwrite(cache, positions, update);
}

}  // namespace

absl::Span<const Op> ScatterOps() {
  static constexpr Op kOps[] = {
      {"GatherElements", InferGatherElements, EvaluateIndexedRead<ElementPositions>},
      {"GatherND", InferGatherND, EvaluateIndexedRead<SlicePositions>},
      {"ScatterElements", InferScatter, EvaluateScatterElements},
      {"Scatter", InferScatter, EvaluateScatterElements},
      {"TensorScatter", InferLikeInput, EvaluateTensorScatter},
      {"ScatterND", InferScatter, EvaluateScatterND},
  };
  return kOps;
}

}  // namespace untwist::internal
