#include "rules/weights/linear.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <type_traits>
#include <utility>

#include "ir/small_float.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

bool IsSet(const Node& node, const char* flag) { return node.GetOr<int64_t>(flag, 0) != 0; }

// Where the channels are: in the weight, and in the result.
std::optional<std::pair<size_t, size_t>> ChannelAxes(const Linear& linear, const Shape& result) {
  const Node& node = linear.node;
  const size_t rank = linear.inputs[linear.weight].shape.size();
  if (node.op == "MatMul" || node.op == "Gemm") {
    if (Product(absl::MakeSpan(linear.inputs[linear.weight].shape).first(std::max<size_t>(rank, 2) - 2)) != 1 ||
        rank < 2 || linear.data().shape.size() < 2 || node.GetOr("beta", 1.0F) != 1) {
      return std::nullopt;
    }
    const bool is_last = linear.weight == 1 ? !IsSet(node, "transB") : IsSet(node, "transA");
    return std::pair(rank - (is_last ? 1 : 2), result.size() - (linear.weight == 1 ? 1 : 2));
  }
  if (linear.weight != 1 || rank == 0 || result.size() < 1) return std::nullopt;
  if (node.op == "LayerNormalization") {
    const int64_t axis = node.GetOr<int64_t>("axis", -1);
    if (rank == 1 && (axis == -1 || axis + 1 == std::ssize(result))) return std::pair(size_t{0}, result.size() - 1);
  }
  if (rank < 3 || result.size() != rank) return std::nullopt;
  if (node.op == "Conv") return std::pair(0, 1);
  if (node.op == "ConvTranspose" && ExactDiv(linear.inputs[1].shape[0], linear.groups())) return std::pair(1, 1);
  return std::nullopt;
}

std::optional<Channels> SummedChannels(const Linear& linear) {
  const Shape& data = linear.data().shape;
  const Shape& weight = linear.inputs[linear.weight].shape;
  if (linear.node.op == "Conv") {
    const bool fits = data.size() == weight.size() && data[1] == weight[1] * linear.groups() &&
                      linear.in_result.count % linear.groups() == 0;
    return fits ? std::optional(ChannelsAt(data, 1)) : std::nullopt;
  }
  if (linear.node.op != "MatMul" && linear.node.op != "Gemm") return std::nullopt;
  const bool is_last = linear.weight == 1 ? !IsSet(linear.node, "transA") : IsSet(linear.node, "transB");
  const size_t axis = data.size() - (is_last ? 1 : 2);
  return data[axis] * linear.in_result.count == Product(weight) ? std::optional(ChannelsAt(data, axis)) : std::nullopt;
}

// A float16 loses most of its digits below 2^-12.
bool Fades(DataType type, double largest) { return type == DataType::kFloat16 && largest > 0 && largest < 0x1p-12; }

// NaN if there is one. As integers, magnitudes keep their order with NaN on top, and the loop vectorizes.
template <typename T>
T LargestMagnitude(absl::Span<const T> values) {
  using Bits = std::conditional_t<sizeof(T) == sizeof(int32_t), int32_t, int64_t>;
  Bits largest = 0;
  for (const T value : values) largest = std::max(largest, std::bit_cast<Bits>(std::abs(value)));
  return std::bit_cast<T>(largest);
}

template <typename T>
absl::StatusOr<Tensors> Scaled(const Tensor& weight, const Runs& runs, const std::vector<double>& scales) {
  std::vector<T> values = weight.To<T>();
  const std::vector<T> factors(scales.begin(), scales.end());
  std::vector<T> largest(weight.type() == DataType::kFloat16 ? scales.size() : 0);  // By channel.
  for (int64_t row = 0; row * runs.in_group * runs.length < std::ssize(values); ++row) {
    T* const next = &values[row * runs.in_group * runs.length];
    const size_t first = row / runs.repeats * runs.in_group % scales.size();
    if (runs.length == 1) std::transform(next, next + runs.in_group, &factors[first], next, std::multiplies());
    for (int64_t run = 0; runs.length > 1 && run < runs.in_group; ++run) {
      for (T& value : absl::MakeSpan(next + run * runs.length, runs.length)) value *= factors[first + run];
    }
    for (int64_t i = 0; !largest.empty() && i < runs.in_group * runs.length; ++i) {
      largest[first + i / runs.length] = std::max(largest[first + i / runs.length], std::abs(next[i]));
    }
  }
  const bool fades = std::ranges::any_of(largest, [&](T value) { return Fades(weight.type(), value); });
  if (fades || !(LargestMagnitude<T>(values) <= LargestFloat(weight.type()))) return Unsupported("out of range");
  return Tensors{Tensor::From(weight.type(), weight.dims(), std::move(values))};
}

}  // namespace

std::optional<Linear> LinearOf(const TensorEGraph& egraph, const ENode& node) {
  const Operation* operation = egraph.OperationOf(node, kLinear);
  if (operation == nullptr) return std::nullopt;
  const DataType type = operation->types.back();
  if (operation->results() != 1 || !IsFloat(type) || BitsOf(type) < 16) return std::nullopt;
  if (std::ranges::count(operation->types, type) != operation->ports()) return std::nullopt;
  Linear linear = {ApplicationOf(egraph, *operation, node.children)};
  linear.inputs.resize(3);
  linear.weight = egraph.data(linear.inputs[1].id).constant ? 1 : 0;
  const Shaped& weight = linear.inputs[linear.weight];
  const Shape& result = operation->spelling.shapes.back();
  if (!egraph.data(weight.id).constant || egraph.data(linear.data().id).constant || Product(weight.shape) == 0 ||
      Product(result).is_unknown() || Product(result) == 0) {
    return std::nullopt;
  }
  const std::optional<std::pair<size_t, size_t>> axes = ChannelAxes(linear, result);
  const int64_t groups = linear.node.op == "ConvTranspose" ? linear.groups() : 1;
  if (!axes || result[axes->second] != weight.shape[axes->first] * groups) return std::nullopt;
  linear.in_weight = ChannelsAt(weight.shape, axes->first);
  linear.in_result = ChannelsAt(result, axes->second);
  linear.in_data = SummedChannels(linear);

  const Shaped& bias = linear.inputs[2];
  if (bias.id == egraph::kNoId) return linear;
  const size_t from_end = linear.node.op == "Gemm" ? result.size() - axes->second : 1;
  const bool fits =
      Product(bias.shape) == 1 || (Product(bias.shape) == linear.in_result.count && bias.shape.size() >= from_end &&
                                   bias.shape.end()[-from_end] == Product(bias.shape));
  return fits && egraph.data(bias.id).constant ? std::optional(std::move(linear)) : std::nullopt;
}

std::optional<std::vector<double>> BiasOf(const TensorEGraph& egraph, const Linear& linear) {
  if (!linear.inputs[2].is_given()) return std::vector<double>(linear.in_result.count);
  const std::optional<Tensor> bias = egraph.ValueOf(linear.inputs[2].id);
  if (!bias) return std::nullopt;
  return bias->Strided({linear.in_result.count}, {bias->size() == 1 ? 0 : 1}).To<double>();
}

bool TakesBias(const Linear& linear) {
  return linear.node.op != "MatMul" || linear.weight == 1 || linear.in_result.outer == 1;
}

bool SetBias(TensorEGraph& egraph, Linear& linear, const std::vector<double>& bias) {
  if (!TakesBias(linear)) return false;
  const DataType type = egraph.data(linear.inputs[linear.weight].id).type;
  if (!std::ranges::all_of(bias, [&](double value) { return std::abs(value) <= LargestFloat(type); })) return false;
  Ints dims = {linear.in_result.count};
  if (linear.node.op == "MatMul") {
    for (int i = 0; i < 2; ++i) {
      Shape& shape = linear.inputs[i].shape;
      shape = {Product(absl::MakeSpan(shape).first(shape.size() - 1)), shape.back()};
    }
    linear.node.op = "Gemm";
  }
  if (linear.node.op == "Gemm" && linear.weight == 0) dims.push_back(1);
  linear.inputs[2] = Shaped::Of(Tensor::From(type, dims, bias));
  return true;
}

bool AddResponse(const TensorEGraph& egraph, Id weight, int64_t groups, bool is_transposed,
                 const std::vector<double>& shift, std::vector<double>& bias) {
  const std::optional<Tensor> tensor = egraph.ValueOf(weight);
  if (!tensor) return false;
  const int64_t rows = std::ssize(is_transposed ? shift : bias);
  const int64_t length = tensor->size() / rows;
  const int64_t taps = is_transposed ? 1 : length * groups / std::ssize(shift);
  std::vector<double> shift_by_tap;
  for (const double value : shift) shift_by_tap.insert(shift_by_tap.end(), taps, value);
  std::vector<double> response(bias.size());
  for (int64_t row = 0; row < rows; ++row) {
    const std::vector<double> values = tensor->Strided({length}, {1}, row * length).To<double>();
    if (is_transposed) {
      for (int64_t i = 0; i < length; ++i) response[i] += values[i] * shift[row];
    } else {
      const auto shifts = shift_by_tap.begin() + row / (rows / groups) * length;
      response[row] = std::inner_product(values.begin(), values.end(), shifts, 0.0);
    }
  }
  std::ranges::transform(bias, response, bias.begin(), std::plus());
  return std::ranges::all_of(response, [&](double value) { return IsTameShift(tensor->type(), value); });
}

bool KeepsDigits(DataType type, absl::Span<const double> weights) {
  const double largest = LargestMagnitude(weights);
  return largest <= LargestFloat(type) && !Fades(type, largest);
}

void ScaleWeight(TensorEGraph& egraph, Linear& linear, const Runs& runs, std::vector<double> scales) {
  const Tensor recipe =
      Tensor::Join({Tensor::From(DataType::kFloat64, {std::ssize(scales)}, scales),
                    Tensor::From(DataType::kFloat64, {3}, Ints{runs.length, runs.in_group, runs.repeats})});
  Id& weight = linear.inputs[linear.weight].id;
  const auto [least, most] = std::ranges::minmax(scales);
  const bool is_rescaled = least != most || egraph.data(weight).is_rescaled;
  weight = egraph.AddConstantFrom(weight, recipe, [runs, scales = std::move(scales)](const Tensors& operands) {
    return (operands[0].type() == DataType::kFloat64 ? Scaled<double> : Scaled<float>)(operands[0], runs, scales);
  });
  egraph.mutable_data(weight).is_rescaled = is_rescaled;
}

}  // namespace untwist::internal
