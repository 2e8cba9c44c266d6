// Operators that rescale their input by its own statistics, or by stored ones.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int kPooled = 1;  // The role of the axes that a statistic is taken over.

using MutableLane = absl::Span<double>;

double EpsilonOf(const Node& node) { return node.GetOr("epsilon", 1e-5F); }

double MeanSquare(MutableLane lane) {
  return std::inner_product(lane.begin(), lane.end(), lane.begin(), 0.0) / static_cast<double>(lane.size());
}

// Returns the mean that it took off.
double Center(MutableLane lane) {
  const double mean = std::accumulate(lane.begin(), lane.end(), 0.0) / static_cast<double>(lane.size());
  for (double& x : lane) x -= mean;
  return mean;
}

void DivideBy(MutableLane lane, double divisor) {
  for (double& x : lane) x /= divisor;
}

// `x` over its root mean square along `axes`, in float64. With `center`, the mean is taken off first.
Tensor Standardized(const Tensor& x, const Ints& axes, double epsilon, bool center) {
  return MapLanes(x, axes, DataType::kFloat64, [&](MutableLane lane) {
    if (center) Center(lane);
    DivideBy(lane, std::sqrt(MeanSquare(lane) + epsilon));
  });
}

// x * scale + bias, where both broadcast to x.
Tensor Affine(const Tensor& x, const Tensor& scale, const Tensor& bias, DataType type) {
  std::vector<double> values = x.To<double>();
  const std::vector<double> scales = BroadcastTo(scale, x.dims()).To<double>();
  const std::vector<double> biases = BroadcastTo(bias, x.dims()).To<double>();
  for (size_t i = 0; i < values.size(); ++i) values[i] = values[i] * scales[i] + biases[i];
  return Tensor::From(type, x.dims(), values);
}

// The rank of the input must be known.
absl::StatusOr<int> AxisOf(const Call& call) {
  return NormalizeAxis(call.node.GetOr<int64_t>("axis", -1), call.inputs[0]->shape->size());
}

absl::StatusOr<Values> InferLayerNorm(const Call& call) {
  ASSIGN_OR_RETURN(const DataType stash, TypeAttribute(call.node, "stash_type", DataType::kFloat32));
  const Value& x = *call.inputs[0];
  Value statistic{stash, x.shape};
  if (x.shape) {
    ASSIGN_OR_RETURN(const int axis, AxisOf(call));
    std::fill(statistic.shape->begin() + axis, statistic.shape->end(), 1);
  }
  return Listed<Value>(call.node, {{x.type, x.shape}, statistic, statistic});
}

absl::StatusOr<Values> InferRmsNorm(const Call& call) {
  if (call.inputs[0]->shape) RETURN_IF_ERROR(AxisOf(call).status());
  return Values{{call.inputs[1]->type, call.inputs[0]->shape}};
}

absl::StatusOr<Tensors> EvaluateLayerNorm(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  const Tensor& x = TensorAt(call, 0);
  for (const int index : GivenInputs(call)) {
    if (!BroadcastsTo(*call.inputs[index]->shape, *outputs[0].shape))
      return Unsupported("input ", index, " does not fit");
  }
  ASSIGN_OR_RETURN(const int axis, AxisOf(call));
  const Tensor standard =
      Standardized(x, AxesFrom(axis, x.rank()), EpsilonOf(call.node), call.node.op == "LayerNormalization");
  const Tensor bias = call.input(2) != nullptr ? TensorAt(call, 2) : Tensor::From(x.type(), {}, Ints{0});
  const Tensor y = Affine(standard, TensorAt(call, 1), bias, outputs[0].type);
  if (!WantsMoreOutputs(call.node)) return Listed<Tensor>(call.node, {y});
  if (!IsFloat(outputs[1].type) || x.size() == 0) return UndefinedResult();
  std::vector<double> means;
  std::vector<double> inverse_deviations;
  MapLanes(x, AxesFrom(axis, x.rank()), x.type(), [&](MutableLane lane) {
    means.push_back(Center(lane));
    inverse_deviations.push_back(1 / std::sqrt(MeanSquare(lane) + EpsilonOf(call.node)));
  });
  const auto statistic = [&](const auto& values) {
    return Tensor::From(outputs[1].type, StaticDims(outputs[1]), values);
  };
  return Listed<Tensor>(call.node, {y, statistic(means), statistic(inverse_deviations)});
}

std::optional<Signature> DescribeLayerNorm(const Call& call, const Values& outputs) {
  const absl::StatusOr<int> axis = AxisOf(call);
  if (!axis.ok() || WantsMoreOutputs(call.node)) return std::nullopt;
  const Shape& x = *call.inputs[0]->shape;
  const Dim length = Product(absl::MakeSpan(x).subspan(*axis));
  std::optional<Signature> signature = DescribePointwise(call, outputs);
  for (int port = 1; port < std::ssize(signature->operands); ++port) {
    if (!BroadcastsTo(*call.inputs[port]->shape, x)) return std::nullopt;
    for (int i = 0; i < std::ssize(x); ++i) {
      if (signature->axes[i].sizes[port] != (i < *axis ? Dim(1) : x[i])) return std::nullopt;
    }
  }
  for (const int64_t i : AxesFrom(*axis, std::ssize(x))) signature->axes[i].role = kPooled;
  signature->node.Erase("axis");
  return length != 1 ? signature : std::nullopt;
}

std::vector<Spelling> SpellLayerNorm(const Signature& signature, int64_t /*opset*/) {
  const std::optional<int64_t> axis = TrailingAxes(signature.axes, kPooled);
  if (!axis) return {};
  Spelling spelling = SpellPorts(signature);
  spelling.node.Set("axis", *axis - std::ssize(signature.axes));
  for (size_t port = 1; port < signature.operands.size(); ++port) {
    spelling.shapes[port].erase(spelling.shapes[port].begin(), spelling.shapes[port].begin() + *axis);
  }
  return Only(std::move(spelling));
}

absl::StatusOr<Values> InferBatchNorm(const Call& call) {
  Values outputs(5, {call.inputs[3]->type, call.inputs[3]->shape});
  outputs[0] = {call.inputs[0]->type, call.inputs[0]->shape};
  return Listed(call.node, std::move(outputs));
}

std::optional<Signature> DescribeBatchNorm(const Call& call, const Values& /*outputs*/) {
  const Shape& x = *call.inputs[0]->shape;
  const auto is_vector = [&](const Value* input) { return input->shape == Shape{x[1]}; };
  if (call.node.outputs.size() > 1 || call.node.GetOr<int64_t>("training_mode", 0) != 0 ||
      call.node.GetOr<int64_t>("spatial", 1) != 1 || x.size() < 2 || x[1] == 1 ||
      !std::ranges::all_of(call.inputs.subspan(1), is_vector)) {
    return std::nullopt;
  }
  Shape column(x.size() - 1, 1);
  column[0] = x[1];
  return Signature{.node = Stripped(call.node),
                   .operands = GivenInputs(call),
                   .axes = BroadcastAxes({x, column, column, column, column, x})};
}

// All that comes before the channels is the batch.
std::vector<Spelling> SpellBatchNorm(const Signature& signature, int64_t /*opset*/) {
  const auto has_channels = [](const Axis& axis) { return axis.sizes[1] != 1; };
  if (std::ranges::count_if(signature.axes, has_channels) != 1) return {};
  const auto channels = std::ranges::find_if(signature.axes, has_channels) - signature.axes.begin();
  Spelling spelling = SpellPorts(signature);
  Shape x(spelling.shapes[0].begin() + channels, spelling.shapes[0].end());
  x.insert(x.begin(), Product(absl::MakeSpan(spelling.shapes[0]).first(channels)));
  spelling.shapes.assign(signature.ports(), {x[1]});
  spelling.shapes.front() = spelling.shapes.back() = x;
  return Only(std::move(spelling));
}

// The input as [batch, channels, the rest], if all inputs are floats.
absl::StatusOr<Tensor> ByChannel(const Call& call) {
  RETURN_IF_ERROR(RequireFloats(call));
  const Tensor& x = TensorAt(call, 0);
  if (x.rank() < 2) return Unsupported("the input has no channels");
  return x.Reshaped({x.dims()[0], x.dims()[1], *CountElements(absl::MakeSpan(x.dims()).subspan(2))});
}

absl::Status RequireVectors(const Call& call, int64_t length) {
  for (const Value* input : call.inputs.subspan(1)) {
    if (input->shape != Shape{length}) return Unsupported("a parameter's shape is ", ToString(*input->shape));
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensors> EvaluateBatchNorm(const Call& call, const Values& outputs) {
  if (call.node.outputs.size() > 1 || call.node.GetOr<int64_t>("training_mode", 0) != 0) {
    return Unsupported("cannot compute a training step");
  }
  ASSIGN_OR_RETURN(const Tensor x, ByChannel(call));
  const int64_t channels = x.dims()[1];
  RETURN_IF_ERROR(RequireVectors(call, channels));
  std::vector<double> scales = TensorAt(call, 1).To<double>();
  std::vector<double> biases = TensorAt(call, 2).To<double>();
  const std::vector<double> means = TensorAt(call, 3).To<double>();
  const std::vector<double> variances = TensorAt(call, 4).To<double>();
  for (int64_t i = 0; i < channels; ++i) {
    scales[i] /= std::sqrt(variances[i] + EpsilonOf(call.node));
    biases[i] -= means[i] * scales[i];
  }
  const auto column = [&](const auto& values) { return Tensor::From(DataType::kFloat64, {channels, 1}, values); };
  return Tensors{Affine(x, column(scales), column(biases), x.type()).Reshaped(StaticDims(outputs[0]))};
}

// InstanceNormalization has a group for each channel.
absl::StatusOr<Tensors> EvaluateGroupNorm(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(const Tensor x, ByChannel(call));
  const int64_t channels = x.dims()[1];
  const int64_t groups = call.node.GetOr<int64_t>("num_groups", call.node.op == "GroupNormalization" ? 0 : channels);
  if (groups <= 0 || groups > channels || channels % groups != 0) return Unsupported("there are ", groups, " groups");
  const int64_t parameters = call.opset < 21 ? groups : channels;
  RETURN_IF_ERROR(RequireVectors(call, parameters));
  const auto split = [&](const Tensor& tensor, int64_t parts) {
    return tensor.Reshaped({x.dims()[0], parts, channels / parts * x.dims()[2]});
  };
  const Tensor standard = Standardized(split(x, groups), {2}, EpsilonOf(call.node), true);
  const Tensor y = Affine(split(standard, parameters), TensorAt(call, 1).Reshaped({parameters, 1}),
                          TensorAt(call, 2).Reshaped({parameters, 1}), x.type());
  return Tensors{y.Reshaped(StaticDims(outputs[0]))};
}

absl::StatusOr<Tensors> EvaluateLpNorm(const Call& call, const Values& /*outputs*/) {
  RETURN_IF_ERROR(RequireFloats(call));
  ASSIGN_OR_RETURN(const int axis, AxisOf(call));
  const auto p = call.node.GetOr<int64_t>("p", 2);
  if (p != 1 && p != 2) return Unsupported("p is ", p);
  const Tensor& x = TensorAt(call, 0);
  return Tensors{MapLanes(x, {axis}, x.type(), [&](MutableLane lane) {
    double sum = 0;
    for (const double value : lane) sum += p == 1 ? std::abs(value) : value * value;
    if (sum != 0) DivideBy(lane, p == 1 ? sum : std::sqrt(sum));
  })};
}

absl::StatusOr<Tensors> EvaluateLrn(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(const Tensor x, ByChannel(call));
  const auto size = call.node.GetOr<int64_t>("size", 0);
  if (size <= 0) return Unsupported("size is ", size);
  const double weight = call.node.GetOr("alpha", 1e-4F) / static_cast<double>(size);
  const double bias = call.node.GetOr("bias", 1.0F);
  const double beta = call.node.GetOr("beta", 0.75F);
  const Tensor y = MapLanes(x, {1}, x.type(), [&](MutableLane lane) {
    const std::vector<double> before(lane.begin(), lane.end());
    for (int64_t i = 0; i < std::ssize(lane); ++i) {
      const auto first = before.begin() + std::max<int64_t>(i - (size - 1) / 2, 0);
      const auto end = before.begin() + std::min<int64_t>(i + size / 2 + 1, std::ssize(lane));
      lane[i] /= std::pow(bias + weight * std::inner_product(first, end, first, 0.0), beta);
    }
  });
  return Tensors{y.Reshaped(StaticDims(outputs[0]))};
}

absl::StatusOr<Tensors> EvaluateMeanVarianceNorm(const Call& call, const Values& /*outputs*/) {
  RETURN_IF_ERROR(RequireFloats(call));
  const Tensor& x = TensorAt(call, 0);
  const absl::StatusOr<Ints> axes = NormalizeAxes(call.node.GetOr("axes", Ints{0, 2, 3}), x.rank());
  if (!axes.ok() || axes->empty()) return UndefinedResult();
  // Before opset 29 the specification adds a little to the deviation, and ONNX Runtime does not.
  const double epsilon = call.opset >= 29 ? call.node.GetOr("epsilon", 1e-9F) : 0;
  bool defined = true;
  Tensor y = MapLanes(x, *axes, x.type(), [&](MutableLane lane) {
    Center(lane);
    const double deviation = std::sqrt(MeanSquare(lane)) + epsilon;
    defined &= deviation > 1e-4;
    DivideBy(lane, deviation);
  });
  if (!defined) return UndefinedResult();
  return Tensors{std::move(y)};
}

constexpr Op kNormalizationOps[] = {
    {"LayerNormalization", InferLayerNorm, EvaluateLayerNorm, DescribeLayerNorm, SpellLayerNorm},
    {"RMSNormalization", InferRmsNorm, EvaluateLayerNorm, DescribeLayerNorm, SpellLayerNorm},
    {"BatchNormalization", InferBatchNorm, EvaluateBatchNorm, DescribeBatchNorm, SpellBatchNorm},
    {"InstanceNormalization", InferLikeInput, EvaluateGroupNorm},
    {"GroupNormalization", InferLikeInput, EvaluateGroupNorm},
    {"LpNormalization", InferLikeInput, EvaluateLpNorm},
    {"LRN", InferLikeInput, EvaluateLrn},
    {"MeanVarianceNormalization", InferLikeInput, EvaluateMeanVarianceNorm},
};

}  // namespace

absl::Span<const Op> NormalizationOps() { return kNormalizationOps; }

}  // namespace untwist::internal
