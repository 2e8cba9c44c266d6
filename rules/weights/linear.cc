#include "rules/weights/linear.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "ir/small_float.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

Channels AtAxis(absl::Span<const Dim> shape, size_t axis) {
  return {Product(shape.first(axis)), shape[axis].constant(), Product(shape.subspan(axis + 1))};
}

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

// Whether all that is left of some channel is too small for a float16, which loses most of its digits below 2^-12.
template <typename T>
bool FadesInFloat16(const std::vector<T>& values, int64_t inner, const Ints& channel_of, size_t channels) {
  std::vector<T> largest(channels);
  for (auto next = values.begin(); next != values.end();) {
    for (const int64_t channel : channel_of) {
      for (int64_t i = 0; i < inner; ++i) largest[channel] = std::max(largest[channel], std::abs(*next++));
    }
  }
  return std::ranges::any_of(largest, [](T value) { return value > 0 && value < 0x1p-12; });
}

template <typename T>
absl::StatusOr<Tensors> Scaled(const Tensor& weight, int64_t inner, const Ints& channel_of,
                               const std::vector<double>& scales) {
  std::vector<T> values = weight.To<T>();
  std::vector<T> factors(channel_of.size());
  std::ranges::transform(channel_of, factors.begin(), [&](int64_t channel) { return static_cast<T>(scales[channel]); });
  for (auto next = values.begin(); next != values.end();) {
    if (inner == 1) {
      next = std::transform(factors.begin(), factors.end(), next, next, std::multiplies());
      continue;
    }
    for (const T factor : factors) next = std::transform(next, next + inner, next, [=](T v) { return v * factor; });
  }
  const bool is_finite = LargestMagnitude(values) <= LargestFloat(weight.type());
  if (!is_finite || (weight.type() == DataType::kFloat16 && FadesInFloat16(values, inner, channel_of, scales.size()))) {
    return Unsupported("out of range");
  }
  return Tensors{Tensor::From(weight.type(), weight.dims(), std::move(values))};
}

}  // namespace

std::optional<Linear> LinearOf(const TensorEGraph& egraph, const ENode& node) {
  const Operation* operation = egraph.OperationOf(node);
  constexpr absl::string_view kNames[] = {"Conv", "ConvTranspose", "MatMul", "Gemm", "LayerNormalization"};
  if (operation == nullptr || operation->op == nullptr ||
      std::ranges::find(kNames, operation->name()) == std::end(kNames)) {
    return std::nullopt;
  }
  const DataType type = operation->types.back();
  if (operation->results() != 1 || !IsFloat(type) || BitsOf(type) < 16) return std::nullopt;
  if (std::ranges::count(operation->types, type) != operation->ports()) return std::nullopt;
  Linear linear = {operation->spelling.node, InputsOf(*operation, node.children)};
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
  linear.in_weight = AtAxis(weight.shape, axes->first);
  linear.in_result = AtAxis(result, axes->second);

  const Shaped& bias = linear.inputs[2];
  if (bias.id == egraph::kNoId) return linear;
  const size_t from_end = linear.node.op == "Gemm" ? result.size() - axes->second : 1;
  const bool fits =
      Product(bias.shape) == 1 || (Product(bias.shape) == linear.in_result.count && bias.shape.size() >= from_end &&
                                   bias.shape.end()[-from_end] == Product(bias.shape));
  return fits && egraph.data(bias.id).constant ? std::optional(std::move(linear)) : std::nullopt;
}

std::optional<std::vector<double>> PerChannel(const Affine& affine, const Tensor& constant, const Channels& channels) {
  if (channels.count > kMostChannels) return std::nullopt;
  if (constant.size() == 1) return std::vector(channels.count, constant.To<double>()[0]);
  const std::optional<std::vector<CommonFactor>> factors =
      Refine(affine.extents, {channels.outer, channels.count, channels.inner});
  if (!factors) return std::nullopt;
  Ints dims;
  Ints strides;
  int64_t stride = constant.size();
  for (const CommonFactor& factor : *factors) {
    const bool varies = constant.dims()[factor.left] != 1;
    if (factor.right != 1 && varies) return std::nullopt;
    if (factor.right != 1) continue;
    dims.push_back(factor.size.constant());
    strides.push_back(varies ? stride /= dims.back() : 0);
  }
  return constant.Strided(dims, strides).To<double>();
}

std::optional<std::vector<double>> BiasOf(const TensorEGraph& egraph, const Linear& linear) {
  if (linear.inputs[2].id == egraph::kNoId) return std::vector<double>(linear.in_result.count);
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
  linear.inputs[2] = AddShapedConstant(egraph, Tensor::From(type, dims, bias));
  return true;
}

void ScaleWeight(TensorEGraph& egraph, Linear& linear, int64_t inner, std::function<Ints()> channels,
                 std::vector<double> scales) {
  Id& weight = linear.inputs[linear.weight].id;
  weight = egraph.AddConstantFrom(
      weight, [inner, channels = std::move(channels), scales = std::move(scales)](const Tensors& operands) {
        return (operands[0].type() == DataType::kFloat64 ? Scaled<double> : Scaled<float>)(operands[0], inner,
                                                                                           channels(), scales);
      });
}

}  // namespace untwist::internal
