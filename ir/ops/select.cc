// Operators that pick elements by value: NonZero, Compress, Unique, TopK and ReverseSequence.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

// The positions of the elements that are not 0, if `value` is a constant of real numbers.
std::optional<Ints> NonZeroPositions(const Value& value) {
  if (!value.tensor || !IsReal(value.type)) return {};
  const std::vector<double> elements = value.tensor->To<double>();
  Ints positions = Iota(value.tensor->size());
  std::erase_if(positions, [&](int64_t position) { return elements[position] == 0; });
  return positions;
}

Dim CountNonZero(const Value& value) {
  const std::optional<Ints> positions = NonZeroPositions(value);
  return positions ? Dim(std::ssize(*positions)) : Dim::Unknown();
}

absl::StatusOr<Values> InferNonZero(const Call& call) {
  const Value& input = *call.inputs[0];
  // For a scalar, the specification gives no rows and ONNX Runtime one.
  const Dim rows = input.shape && !input.shape->empty() ? Dim(std::ssize(*input.shape)) : Dim::Unknown();
  return Values{{DataType::kInt64, Shape{rows, CountNonZero(input)}}};
}

absl::StatusOr<Tensors> EvaluateNonZero(const Call& call, const Values& outputs) {
  const Ints& dims = call.inputs[0]->tensor->dims();
  const Ints strides = StridesOf(dims);
  const Ints positions = *NonZeroPositions(*call.inputs[0]);
  Ints coordinates;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    for (const int64_t position : positions) coordinates.push_back(position / strides[axis] % dims[axis]);
  }
  return Tensors{Tensor::From(DataType::kInt64, StaticDims(outputs[0]), coordinates)};
}

absl::StatusOr<Values> InferCompress(const Call& call) {
  const int64_t* given = call.node.Get<int64_t>("axis");
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (given == nullptr) shape = {shape ? Product(*shape) : Dim::Unknown()};
  if (!shape) return Moved(call, std::nullopt);
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given != nullptr ? *given : 0, shape->size()));
  // The specification does not say what a condition longer than the axis does.
  const Value& condition = *call.inputs[1];
  const bool fits = condition.tensor && AtMost(condition.tensor->size(), (*shape)[axis]);
  (*shape)[axis] = fits ? CountNonZero(condition) : Dim::Unknown();
  return Moved(call, std::move(shape));
}

absl::StatusOr<Tensors> EvaluateCompress(const Call& call, const Values& outputs) {
  const Tensor& input = *call.inputs[0]->tensor;
  const Ints kept = *NonZeroPositions(*call.inputs[1]);
  const int64_t* given = call.node.Get<int64_t>("axis");
  if (given == nullptr) return Tensors{input.Take(StaticDims(outputs[0]), kept)};
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(*given, input.rank()));
  std::vector<Ints> maps = IdentityMaps(input.dims());
  maps[axis] = kept;
  return Tensors{TakeAlongAxes(input, maps)};
}

// The indices of equal rows of `values`, which has `count` rows, in ascending order of the rows.
template <typename T>
std::vector<Ints> GroupRows(const std::vector<T>& values, int64_t count) {
  const int64_t width = std::ssize(values) / count;
  std::map<std::vector<T>, Ints> by_row;
  for (int64_t i = 0; i < count; ++i)
    by_row[{values.begin() + i * width, values.begin() + (i + 1) * width}].push_back(i);
  std::vector<Ints> groups;
  groups.reserve(by_row.size());
  for (auto& [row, indices] : by_row) groups.push_back(std::move(indices));
  return groups;
}

// For each result of a Unique along `axis`, the indices at which it occurs, if the input is a constant with an order.
std::optional<std::vector<Ints>> Occurrences(const Call& call, int axis) {
  std::optional<Tensor> input = call.inputs[0]->tensor;
  if (!input || input->size() == 0 || (!IsReal(input->type()) && input->type() != DataType::kString)) return {};
  if (call.node.Find("axis") == nullptr) input = input->Reshaped({input->size()});
  Ints others = Iota(input->rank());
  others.erase(others.begin() + axis);
  const Tensor rows = ToLanes(*input, others);
  const int64_t count = input->dims()[axis];
  if (IsFloat(rows.type()) && HasNan(rows.To<double>())) return std::nullopt;
  std::vector<Ints> groups = IsFloat(rows.type())  ? GroupRows(rows.To<double>(), count)
                             : IsReal(rows.type()) ? GroupRows(ToWide(rows), count)
                                                   : GroupRows(rows.strings(), count);
  if (call.node.GetOr<int64_t>("sorted", 1) == 0) std::ranges::sort(groups);
  return groups;
}

absl::StatusOr<Values> InferUnique(const Call& call) {
  const int64_t* given = call.node.Get<int64_t>("axis");
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (given == nullptr) shape = {shape ? Product(*shape) : Dim::Unknown()};
  Value counts{DataType::kInt64, UnknownShape(1)};
  Value inverse = counts;
  if (shape) {
    ASSIGN_OR_RETURN(const int axis, NormalizeAxis(given != nullptr ? *given : 0, shape->size()));
    if (const std::optional<std::vector<Ints>> groups = Occurrences(call, axis))
      counts.shape = Shape{std::ssize(*groups)};
    inverse.shape = {std::exchange((*shape)[axis], counts.shape->front())};
  }
  return Listed<Value>(call.node, {{call.inputs[0]->type, shape}, counts, inverse, counts});
}

absl::StatusOr<Tensors> EvaluateUnique(const Call& call, const Values& outputs) {
  Tensor input = TensorAt(call, 0);
  if (call.node.Find("axis") == nullptr) input = input.Reshaped({input.size()});
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), outputs[0].shape->size()));
  Ints firsts;
  Ints inverse(input.dims()[axis]);
  Ints counts;
  const std::vector<Ints> groups = *Occurrences(call, axis);
  for (const Ints& group : groups) {
    for (const int64_t index : group) inverse[index] = std::ssize(firsts);
    firsts.push_back(group[0]);
    counts.push_back(std::ssize(group));
  }
  std::vector<Ints> maps = IdentityMaps(input.dims());
  maps[axis] = firsts;
  return Listed<Tensor>(call.node, {TakeAlongAxes(input, maps), Tensor::FromInts(firsts), Tensor::FromInts(inverse),
                                    Tensor::FromInts(counts)});
}

absl::StatusOr<int> TopKAxis(const Call& call) {
  return NormalizeAxis(call.node.GetOr<int64_t>("axis", -1), call.inputs[0]->shape->size());
}

absl::StatusOr<Values> InferTopK(const Call& call) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (shape) {
    ASSIGN_OR_RETURN(const int axis, TopKAxis(call));
    const std::optional<Shape> given =
        call.opset >= 10 ? ContentsOf(*call.inputs[1]) : Shape{call.node.GetOr<int64_t>("k", -1)};
    const Dim count = given && given->size() == 1 ? given->front() : Dim::Unknown();
    if (count.Highest() < 0 || ((*shape)[axis] - count).Highest() < 0) {
      return Invalid("cannot take ", count.ToString(), " of ", (*shape)[axis].ToString(), " elements");
    }
    (*shape)[axis] = count;
  }
  return Values{{call.inputs[0]->type, shape}, {DataType::kInt64, shape}};
}

absl::StatusOr<Tensors> EvaluateTopK(const Call& call, const Values& outputs) {
  const Tensor& input = *call.inputs[0]->tensor;
  if (!IsFloat(input.type()) && !IsInteger(input.type())) return Unsupported("cannot order ", NameOf(input.type()));
  const std::vector<double> rough = input.To<double>();
  if (HasNan(rough) || call.node.GetOr<int64_t>("sorted", 1) == 0) return Unsupported("the order is not defined");
  // Integers that round to one double have one sign, so their bits order them.
  const std::vector<uint64_t> bits = input.To<uint64_t>();
  const auto key = [&](int64_t position) { return std::pair(rough[position], bits[position]); };
  const bool largest = call.node.GetOr<int64_t>("largest", 1) != 0;

  ASSIGN_OR_RETURN(const int axis, TopKAxis(call));
  const Ints dims = StaticDims(outputs[0]);
  const int64_t size = input.dims()[axis];
  const int64_t inner = CountBetween(dims, axis + 1, dims.size());
  Ints indices(*CountElements(dims));
  Ints positions(indices.size());
  for (int64_t line = 0; line < input.size() / size; ++line) {
    const int64_t first = line / inner * size * inner + line % inner;
    Ints order = Iota(size);
    std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
      return key(first + (largest ? b : a) * inner) < key(first + (largest ? a : b) * inner);
    });
    for (int64_t i = 0; i < dims[axis]; ++i) {
      const int64_t to = (line / inner * dims[axis] + i) * inner + line % inner;
      indices[to] = order[i];
      positions[to] = first + order[i] * inner;
    }
  }
  return Tensors{input.Take(dims, positions), Tensor::From(DataType::kInt64, dims, indices)};
}

absl::StatusOr<Tensors> EvaluateReverseSequence(const Call& call, const Values& /*outputs*/) {
  const Tensor& input = *call.inputs[0]->tensor;
  const Tensor& given = *call.inputs[1]->tensor;
  const auto batch = call.node.GetOr<int64_t>("batch_axis", 1);
  const auto time = call.node.GetOr<int64_t>("time_axis", 0);
  if (input.rank() < 2 || std::min(batch, time) != 0 || std::max(batch, time) != 1) {
    return Invalid("batch_axis and time_axis must be the first two axes");
  }
  const Ints& dims = input.dims();
  if (given.type() != DataType::kInt64 || given.size() != dims[batch])
    return Invalid("needs a length for each sequence");
  const Ints lengths = given.To<int64_t>();
  const Ints strides = StridesOf(dims);
  Ints sources = Iota(input.size());
  for (int64_t& source : sources) {
    const int64_t length = lengths[source / strides[batch] % dims[batch]];
    if (length < 0 || length > dims[time]) return Invalid("length ", length, " is out of range");
    const int64_t step = source / strides[time] % dims[time];
    if (step < length) source += (length - 1 - 2 * step) * strides[time];
  }
  return Tensors{input.Take(dims, sources)};
}

}  // namespace

absl::Span<const Op> SelectOps() {
  static constexpr Op kOps[] = {
      {"NonZero", InferNonZero, EvaluateNonZero},
      {"Compress", InferCompress, EvaluateCompress},
      {"Unique", InferUnique, EvaluateUnique},
      {"TopK", InferTopK, EvaluateTopK},
      {"ReverseSequence", InferLikeInput, EvaluateReverseSequence},
  };
  return kOps;
}

}  // namespace untwist::internal
