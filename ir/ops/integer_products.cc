#include "ir/ops/integer_products.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "ir/ops/apply.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

bool IsConv(const Call& call) { return absl::StrContains(call.node.op, "Conv"); }

bool IsByte(DataType type) { return type == DataType::kInt8 || type == DataType::kUint8; }

// Input `index`, a scale or zero point, for each element of a value of `dims`. A vector lies along `axis`, if there is
// one.
absl::StatusOr<std::vector<double>> ForEachElement(const Call& call, int index, const Ints& dims,
                                                   std::optional<int> axis) {
  if (call.input(index) == nullptr) return std::vector<double>(*CountElements(dims));
  const Tensor& parameter = TensorAt(call, index);
  if (!IsReal(parameter.type())) return UnsupportedType(parameter.type());
  Ints own = parameter.size() == 1 ? Ints() : parameter.dims();
  if (own.size() == 1 && axis) own.resize(dims.size() - *axis, 1);
  if ((!own.empty() && (!axis || parameter.rank() > 1)) || !BroadcastsTo(ToShape(own), ToShape(dims))) {
    return Unsupported("input ", index, " does not fit");
  }
  return BroadcastTo(parameter.Reshaped(own), dims).To<double>();
}

// The axis of the output channels, along which a parameter of the weights may vary: `conv_axis` in a Conv, and the
// last in a MatMul.
std::optional<int> ChannelAxis(const Call& call, const Ints& dims, int conv_axis) {
  if (dims.size() < 2) return std::nullopt;
  return IsConv(call) ? conv_axis : static_cast<int>(dims.size()) - 1;
}

absl::StatusOr<Tensor> LessZeroPoint(const Call& call, int data, int zero_point, bool is_weight) {
  const Tensor& tensor = TensorAt(call, data);
  if (!IsByte(tensor.type())) return UnsupportedType(tensor.type());
  const std::optional<int> axis = is_weight ? ChannelAxis(call, tensor.dims(), 0) : std::nullopt;
  ASSIGN_OR_RETURN(const std::vector<double> zeros, ForEachElement(call, zero_point, tensor.dims(), axis));
  std::vector<double> values = tensor.To<double>();
  for (size_t i = 0; i < values.size(); ++i) values[i] -= zeros[i];
  return Tensor::From(DataType::kFloat64, tensor.dims(), values);
}

// Each pair is the input of an operand and that of its zero point.
absl::StatusOr<Tensor> Sums(const Call& call, std::pair<int, int> left, std::pair<int, int> right) {
  ASSIGN_OR_RETURN(const Tensor a, LessZeroPoint(call, left.first, left.second, /*is_weight=*/false));
  ASSIGN_OR_RETURN(const Tensor b, LessZeroPoint(call, right.first, right.second, /*is_weight=*/true));
  return Apply(IsConv(call) ? "Conv" : "MatMul", {a, b}, call.node.attributes);
}

}  // namespace

absl::StatusOr<Tensors> EvaluateIntegerProduct(const Call& call, const Values& /*outputs*/) {
  ASSIGN_OR_RETURN(const Tensor sums, Sums(call, {0, 2}, {1, 3}));
  return Tensors{Converted(sums, DataType::kInt32)};
}

absl::StatusOr<Tensors> EvaluateQLinearProduct(const Call& call, const Values& outputs) {
  const DataType type = outputs[0].type;
  if (!IsByte(type)) return UnsupportedType(type);
  ASSIGN_OR_RETURN(const Tensor sums, Sums(call, {0, 2}, {3, 5}));
  const Ints& dims = sums.dims();
  const std::optional<int> channel = TensorAt(call, 3).rank() > 1 ? ChannelAxis(call, dims, 1) : std::nullopt;
  ASSIGN_OR_RETURN(const std::vector<double> left_scales, ForEachElement(call, 1, {}, std::nullopt));
  ASSIGN_OR_RETURN(const std::vector<double> right_scales, ForEachElement(call, 4, dims, channel));
  ASSIGN_OR_RETURN(const std::vector<double> scales, ForEachElement(call, 6, {}, std::nullopt));
  ASSIGN_OR_RETURN(const std::vector<double> zeros, ForEachElement(call, 7, {}, std::nullopt));
  ASSIGN_OR_RETURN(const std::vector<double> biases, ForEachElement(call, 8, dims, channel));
  std::vector<double> values = sums.To<double>();
  for (size_t i = 0; i < values.size(); ++i) {
    // In float32, as runtimes do.
    const float factor = static_cast<float>(left_scales[0] * right_scales[i]) / static_cast<float>(scales[0]);
    const double level = std::nearbyint(static_cast<float>(values[i] + biases[i]) * factor) + zeros[0];
    if (std::isnan(level)) return UndefinedResult();
    values[i] = std::clamp(level, static_cast<double>(LowestOf(type)), static_cast<double>(HighestOf(type)));
  }
  return Tensors{Tensor::From(type, dims, values)};
}

}  // namespace untwist::internal
