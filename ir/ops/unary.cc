// Elementwise operators of one operand.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

// An operator, as a function of one element of each kind that it takes.
struct Unary {
  const char* name;
  double (*real)(double x, const Node& node);
  Wide (*integer)(Wide x) = nullptr;
  Dim (*symbolic)(const Dim& x) = nullptr;
  bool gives_bool = false;
};

template <double (*kFunction)(double)>
double Plain(double x, const Node& /*node*/) {
  return kFunction(x);
}

double Negate(double x) { return -x; }
double Reciprocal(double x) { return 1 / x; }
double Sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x; }
double Relu(double x) { return x < 0 ? 0 : x; }
double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double Softplus(double x) { return Relu(x) + std::log1p(std::exp(-std::abs(x))); }
double Softsign(double x) { return x / (1 + std::abs(x)); }
double Mish(double x) { return x * std::tanh(Softplus(x)); }
double HardSwish(double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }
double IsNan(double x) { return std::isnan(x) ? 1 : 0; }

double LeakyRelu(double x, const Node& node) { return x < 0 ? node.GetOr("alpha", 0.01F) * x : x; }
double Elu(double x, const Node& node) { return x < 0 ? node.GetOr("alpha", 1.0F) * std::expm1(x) : x; }
double ThresholdedRelu(double x, const Node& node) { return x > node.GetOr("alpha", 1.0F) ? x : 0; }
double Swish(double x, const Node& node) { return x * Sigmoid(node.GetOr("alpha", 1.0F) * x); }

double Selu(double x, const Node& node) {
  return node.GetOr("gamma", 1.05070102F) * (x > 0 ? x : node.GetOr("alpha", 1.67326319F) * std::expm1(x));
}

double Celu(double x, const Node& node) {
  const double alpha = node.GetOr("alpha", 1.0F);
  return Relu(x) + std::min(alpha * std::expm1(x / alpha), 0.0);
}

double HardSigmoid(double x, const Node& node) {
  return std::clamp(node.GetOr("alpha", 0.2F) * x + node.GetOr("beta", 0.5F), 0.0, 1.0);
}

double Gelu(double x, const Node& node) {
  if (node.GetOr<std::string>("approximate", "none") == "none") return x / 2 * (1 + std::erf(x / std::numbers::sqrt2));
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

double Shrink(double x, const Node& node) {
  const double bias = node.GetOr("bias", 0.0F);
  const double threshold = node.GetOr("lambd", 0.5F);
  return x < -threshold ? x + bias : x > threshold ? x - bias : 0;
}

double IsInf(double x, const Node& node) {
  return std::isinf(x) && node.GetOr<int64_t>(x > 0 ? "detect_positive" : "detect_negative", 1) != 0 ? 1 : 0;
}

Dim AbsOfDim(const Dim& x) { return x.Lowest() >= 0 ? x : Max(x, 0 - x); }

constexpr Unary kUnaries[] = {
    {"Abs", Plain<std::fabs>, [](Wide x) { return x < 0 ? -x : x; }, AbsOfDim},
    {"Neg", Plain<Negate>, [](Wide x) { return -x; }, [](const Dim& x) { return 0 - x; }},
    {"Sign", Plain<Sign>, [](Wide x) { return std::clamp<Wide>(x, -1, 1); }},
    {"Relu", Plain<Relu>, [](Wide x) { return std::max<Wide>(x, 0); }},
    {"Not", nullptr, [](Wide x) { return 1 - x; }, [](const Dim& x) { return 1 - x; }},
    {"BitwiseNot", nullptr, [](Wide x) { return ~x; }},
    {"Ceil", Plain<std::ceil>},
    {"Floor", Plain<std::floor>},
    {"Round", Plain<std::nearbyint>},
    {"Reciprocal", Plain<Reciprocal>},
    {"Sqrt", Plain<std::sqrt>},
    {"Exp", Plain<std::exp>},
    {"Log", Plain<std::log>},
    {"Expm1", Plain<std::expm1>},
    {"Log1p", Plain<std::log1p>},
    {"Erf", Plain<std::erf>},
    {"Sin", Plain<std::sin>},
    {"Cos", Plain<std::cos>},
    {"Tan", Plain<std::tan>},
    {"Asin", Plain<std::asin>},
    {"Acos", Plain<std::acos>},
    {"Atan", Plain<std::atan>},
    {"Sinh", Plain<std::sinh>},
    {"Cosh", Plain<std::cosh>},
    {"Tanh", Plain<std::tanh>},
    {"Asinh", Plain<std::asinh>},
    {"Acosh", Plain<std::acosh>},
    {"Atanh", Plain<std::atanh>},
    {"Sigmoid", Plain<Sigmoid>},
    {"Softplus", Plain<Softplus>},
    {"Softsign", Plain<Softsign>},
    {"Mish", Plain<Mish>},
    {"HardSwish", Plain<HardSwish>},
    {"LeakyRelu", LeakyRelu},
    {"Elu", Elu},
    {"Selu", Selu},
    {"Celu", Celu},
    {"ThresholdedRelu", ThresholdedRelu},
    {"HardSigmoid", HardSigmoid},
    {"Swish", Swish},
    {"Gelu", Gelu},
    {"Shrink", Shrink},
    {.name = "IsNaN", .real = Plain<IsNan>, .gives_bool = true},
    {.name = "IsInf", .real = IsInf, .gives_bool = true},
};

const Unary& UnaryRowOf(const Node& node) {
  return *std::find_if(std::begin(kUnaries), std::end(kUnaries), [&](const Unary& row) { return node.op == row.name; });
}

absl::StatusOr<Values> InferUnary(const Call& call) {
  const Unary& row = UnaryRowOf(call.node);
  const auto approximate = call.node.GetOr<std::string>("approximate", "none");
  if (approximate != "none" && approximate != "tanh") return Unsupported("approximate is ", Quoted(approximate));
  Value output{row.gives_bool ? DataType::kBool : call.inputs[0]->type, call.inputs[0]->shape};
  if (row.symbolic != nullptr)
    CombineContents(
        call, [&](absl::Span<const Dim> x) { return row.symbolic(x[0]); }, output);
  return Values{std::move(output)};
}

absl::StatusOr<Tensors> EvaluateUnary(const Call& call, const Values& outputs) {
  const Unary& row = UnaryRowOf(call.node);
  const Tensor& x = TensorAt(call, 0);
  if (IsFloat(x.type()) && row.real != nullptr) {
    std::vector<double> values = x.To<double>();
    // In some types ONNX Runtime makes a number of these.
    if ((call.node.op == "Erf" || call.node.op == "Sign") && HasNan(values)) return UndefinedResult();
    for (double& value : values) value = row.real(value, call.node);
    return Tensors{Tensor::From(outputs[0].type, x.dims(), values)};
  }
  if (!IsReal(x.type()) || IsFloat(x.type()) || row.integer == nullptr) return UnsupportedType(x.type());
  std::vector<Wide> values = ToWide(x);
  for (Wide& value : values) value = row.integer(value);
  return Tensors{FromWide(x.type(), x.dims(), values)};
}

}  // namespace

absl::Span<const Op> UnaryOps() {
  static constexpr auto kOps = [] {
    std::array<Op, std::size(kUnaries)> ops{};
    for (size_t i = 0; i < ops.size(); ++i) {
      ops[i] = {kUnaries[i].name, InferUnary, EvaluateUnary, DescribePointwise, SpellPointwise};
    }
    return ops;
  }();
  return kOps;
}

}  // namespace untwist::internal
