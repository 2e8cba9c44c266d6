#include "rules/weights/linear.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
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
  if (node.op == "ConvTranspose" && node.GetOr<int64_t>("group", 1) == 1) return std::pair(1, 1);
  return std::nullopt;
}

// NaN if there is one. As integers, magnitudes keep their order with NaN on top, and the loop vectorizes.
template <typename T>
T LargestMagnitude(const std::vector<T>& values) {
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
  // A float16 loses most of its digits below 2^-12.
  const bool fades = std::ranges::any_of(largest, [](T value) { return value > 0 && value < 0x1p-12; });
  if (fades || !(LargestMagnitude(values) <= LargestFloat(weight.type()))) return Unsupported("out of range");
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
  if (!axes || result[axes->second] != weight.shape[axes->first]) return std::nullopt;
  linear.in_weight = ChannelsAt(weight.shape, axes->first);
  linear.in_result = ChannelsAt(result, axes->second);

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
