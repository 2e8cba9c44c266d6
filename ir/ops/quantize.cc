// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/cast.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

// The roles of the axis along which the scale changes at every index, or at every block.
constexpr int kPerIndex = 1;
constexpr int kPerBlock = 2;

absl::StatusOr<Values> InferQuantize(const Call& call) {
  const Value* zero = call.input(2);
  ASSIGN_OR_RETURN(const DataType type,
                   TypeAttribute(call.node, "output_dtype", zero != nullptr ? zero->type : DataType::kUint8));
  const Value output{type, call.inputs[0]->shape};
  RETURN_IF_ERROR(CommonType({&output, zero}).status());
  return Values{output};
}

absl::StatusOr<Values> InferDequantize(const Call& call) {
  RETURN_IF_ERROR(CommonType({call.inputs[0], call.input(2)}).status());
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "output_dtype",
                                                      call.opset < 19 ? DataType::kFloat32 : call.inputs[1]->type));
  return Values{{type, call.inputs[0]->shape}};
}

// How the scale and the zero point line up with the data.
struct Granularity {
  Shape shape;        // Theirs, at the rank of the data.
  int axis = -1;      // None for one scale for the whole tensor.
  int64_t block = 0;  // None unless blocked.
};

// Nothing unless the shapes, which must be known, are proved to fit.
std::optional<Granularity> GranularityOf(const Call& call) {
  const Shape& x = *call.inputs[0]->shape;
  const Shape& scale = *call.inputs[1]->shape;
  const Shape& zero = call.input(2) != nullptr ? *call.inputs[2]->shape : scale;
  Granularity result{.shape = Shape(x.size(), 1), .block = call.node.GetOr<int64_t>("block_size", 0)};
  if (result.block == 0 && BroadcastsTo(scale, {1}) && BroadcastsTo(zero, {1})) return result;
  const absl::StatusOr<int> axis = NormalizeAxis(call.node.GetOr<int64_t>("axis", 1), x.size());
  if (call.opset < 13 || !axis.ok() || result.block < 0 || zero != scale) return std::nullopt;
  result.axis = *axis;
  if (result.block == 0) {
    result.shape[*axis] = x[*axis];
    return scale == Shape{x[*axis]} ? std::optional(result) : std::nullopt;
  }
  result.shape = x;
  result.shape[*axis] = FloorDiv(x[*axis] + (result.block - 1), result.block);
  return scale == result.shape ? std::optional(result) : std::nullopt;
}

// The scale or zero point for each element of the data.
Tensor Spread(const Tensor& parameter, const Granularity& granularity, const Ints& dims) {
  const Ints own = *ToInts(granularity.shape);
  if (granularity.block == 0 || parameter.size() == 0) return BroadcastTo(parameter.Reshaped(own), dims);
  const int64_t inner = StridesOf(dims)[granularity.axis];
  const int64_t length = dims[granularity.axis];
  Ints sources = Iota(*CountElements(dims));
  for (int64_t& i : sources) {
    i = (i / inner / length * own[granularity.axis] + i / inner % length / granularity.block) * inner + i % inner;
  }
  return parameter.Take(dims, sources);
}

// The scale and the zero point of each element.
struct Parameters {
  std::vector<float> scales;
  std::vector<float> zeros;
};

absl::StatusOr<Parameters> ReadParameters(const Call& call) {
  for (const Value* input : call.inputs) {
    if (input != nullptr && (!IsReal(input->type) || BitsOf(input->type) > 32)) return UnsupportedType(input->type);
  }
  const std::optional<Granularity> granularity = GranularityOf(call);
  if (!granularity) return Unsupported("the scale or the zero point does not fit the data");
  const Tensor& x = TensorAt(call, 0);
  Parameters parameters{Spread(TensorAt(call, 1), *granularity, x.dims()).To<float>(), std::vector<float>(x.size())};
  if (call.input(2) == nullptr) return parameters;
  const Tensor& zero = TensorAt(call, 2);
  std::vector<float> zeros = Spread(zero, *granularity, x.dims()).To<float>();
  // Runtimes may ignore the zero point of these types.
  if ((IsFloat(zero.type()) || BitsOf(zero.type()) == 32) && zeros != parameters.zeros) return UndefinedResult();
  parameters.zeros = std::move(zeros);
  return parameters;
}

// Rounds `quotients`, adds the zero points and saturates.
absl::StatusOr<Tensor> Quantized(const Tensor& quotients, const std::vector<float>& zeros, DataType type,
                                 const Call& call) {
  if (IsFloat(type)) return CastToFloat(quotients, type, call);
  if (!IsInteger(type) || BitsOf(type) > 16) return UnsupportedType(type);
  const auto lowest = static_cast<float>(LowestOf(type));
  const auto highest = static_cast<float>(HighestOf(type));
  std::vector<float> values = quotients.To<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) return UndefinedResult();
    values[i] = std::clamp(std::nearbyint(values[i]) + zeros[i], lowest, highest);
  }
  return Tensor::From(type, quotients.dims(), values);
}

absl::StatusOr<Tensors> EvaluateQuantize(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  ASSIGN_OR_RETURN(const DataType precision, TypeAttribute(call.node, "precision", call.inputs[1]->type));
  if (!IsFloat(x.type()) || !IsFloat(precision)) return UnsupportedType(IsFloat(precision) ? x.type() : precision);
  ASSIGN_OR_RETURN(const Parameters parameters, ReadParameters(call));
  std::vector<float> quotients = x.To<float>();
  for (size_t i = 0; i < quotients.size(); ++i) quotients[i] /= parameters.scales[i];
  const auto quantize_in = [&](DataType type) {
    return Quantized(Tensor::From(type, x.dims(), quotients), parameters.zeros, outputs[0].type, call);
  };
  // ONNX Runtime divides in float32 whatever the precision asked for.
  ASSIGN_OR_RETURN(Tensor result, quantize_in(DataType::kFloat32));
  if (precision != DataType::kFloat32) {
    ASSIGN_OR_RETURN(const Tensor as_specified, quantize_in(precision));
    if (as_specified != result) return UndefinedResult();
  }
  return Tensors{std::move(result)};
}

absl::StatusOr<Tensors> EvaluateDequantize(const Call& call, const Values& outputs) {
  if (!IsFloat(outputs[0].type)) return UnsupportedType(outputs[0].type);
  ASSIGN_OR_RETURN(const Parameters parameters, ReadParameters(call));
  const Tensor& x = TensorAt(call, 0);
  std::vector<float> values = x.To<float>();
  for (size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - parameters.zeros[i]) * parameters.scales[i];
  return Tensors{Tensor::From(outputs[0].type, x.dims(), values)};
}

std::optional<Signature> DescribeQuantization(const Call& call, const Values& outputs) {
  const std::optional<Granularity> granularity = GranularityOf(call);
  // ONNX Runtime refuses a single block where its scale has rank 1.
  if (!granularity || (granularity->block > 0 && Product(granularity->shape).Lowest() < 2)) return std::nullopt;
  Signature signature{.node = Stripped(call.node, {"axis"}), .operands = GivenInputs(call)};
  std::vector<Shape> shapes(signature.ports(), granularity->shape);
  shapes.front() = shapes.back() = *outputs[0].shape;
  signature.axes = BroadcastAxes(shapes);
  if (granularity->axis < 0) return signature;
  Axis& axis = signature.axes[granularity->axis];
  axis.role = granularity->block > 0 ? kPerBlock : kPerIndex;
  if (granularity->block > 0) axis.kind = Axis::Kind::kWhole;
  return signature;
}

std::vector<Spelling> SpellQuantization(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  const auto with_parameters_of = [&](const Shape& shape) {
    std::fill(spelling.shapes.begin() + 1, spelling.shapes.end() - 1, shape);
    return spelling;
  };
  if (const Ints blocked = AxesWithRole(signature.axes, kPerBlock); !blocked.empty()) {
    spelling.node.Set("axis", blocked[0]);
    return Only(std::move(spelling));
  }
  const Ints axes = AxesWithRole(signature.axes, kPerIndex);
  // Files hold a lone scale in either shape, and each can keep its own.
  if (axes.empty()) return {with_parameters_of({}), with_parameters_of({1})};
  if (axes.size() > 1) return {};
  spelling.node.Set("axis", axes[0]);
  return {with_parameters_of({signature.axes[axes[0]].sizes[1]})};
}

absl::StatusOr<Values> InferDynamicQuantize(const Call& call) {
  return Listed<Value>(
      call.node,
      {{DataType::kUint8, call.inputs[0]->shape}, {DataType::kFloat32, Shape{}}, {DataType::kUint8, Shape{}}});
}

absl::StatusOr<Tensors> EvaluateDynamicQuantize(const Call& call, const Values& /*outputs*/) {
  const Tensor& x = TensorAt(call, 0);
  if (x.type() != DataType::kFloat32) return UnsupportedType(x.type());
  std::vector<float> values = x.To<float>();
  float lowest = 0;
  float highest = 0;
  for (const float value : values) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const float scale = (highest - lowest) / 255;
  if (!std::isnormal(scale)) return UndefinedResult();
  const float zero = std::nearbyint(std::min(-lowest / scale, 255.0F));
  for (float& value : values) value /= scale;
  ASSIGN_OR_RETURN(const Tensor y, Quantized(Tensor::From(x.type(), x.dims(), values),
                                             std::vector<float>(values.size(), zero), DataType::kUint8, call));
  return Listed<Tensor>(call.node,
                        {y, Tensor::From<float>(x.type(), {}, {scale}), Tensor::From<float>(y.type(), {}, {zero})});
}

constexpr Op kQuantizeOps[] = {
    {"QuantizeLinear", InferQuantize, EvaluateQuantize, DescribeQuantization, SpellQuantization},
    {"DequantizeLinear", InferDequantize, EvaluateDequantize, DescribeQuantization, SpellQuantization},
    {"DynamicQuantizeLinear", InferDynamicQuantize, EvaluateDynamicQuantize},
};

}  // namespace

absl::Span<const Op> QuantizeOps() { return kQuantizeOps; }

}  // namespace untwist::internal
