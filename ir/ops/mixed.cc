// Elementwise operators whose operands differ in type or in how they broadcast: Pow, PRelu, Where and Clip.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"
#include "ir/small_float.h"

namespace untwist::internal {
namespace {

std::vector<double> BroadcastReals(const Call& call, int index, const Ints& dims) {
  return BroadcastTo(TensorAt(call, index), dims).To<double>();
}

absl::StatusOr<Values> InferPow(const Call& call) {
  ASSIGN_OR_RETURN(Value output, BroadcastInputs(call, call.inputs[0]->type));
  return Values{std::move(output)};
}

absl::StatusOr<Tensors> EvaluatePow(const Call& call, const Values& outputs) {
  for (const Value* input : call.inputs) {
    if (!IsFloat(input->type) && !IsInteger(input->type)) return UnsupportedType(input->type);
  }
  const DataType type = outputs[0].type;
  const Ints dims = StaticDims(outputs[0]);
  std::vector<double> values = BroadcastReals(call, 0, dims);
  const std::vector<double> exponents = BroadcastReals(call, 1, dims);
  for (size_t i = 0; i < values.size(); ++i) {
    const double power = std::pow(values[i], exponents[i]);
    // Some runtimes raise integers in doubles and others in integers. They agree where doubles are exact.
    const bool exact = std::max({std::abs(power), std::abs(values[i]), exponents[i]}) < 0x1p53 && exponents[i] >= 0;
    if (IsInteger(type) && !(exact && InRange(std::trunc(power), type))) return UndefinedResult();
    values[i] = power;
  }
  return Tensors{Tensor::From(type, dims, values)};
}

absl::StatusOr<Values> InferPRelu(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  ASSIGN_OR_RETURN(Value output, BroadcastInputs(call, type));
  return Values{std::move(output)};
}

absl::StatusOr<Tensors> EvaluatePRelu(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  const Ints dims = StaticDims(outputs[0]);
  std::vector<double> values = BroadcastReals(call, 0, dims);
  const std::vector<double> slopes = BroadcastReals(call, 1, dims);
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == 0 && !std::isfinite(slopes[i])) return UndefinedResult();
    if (values[i] < 0) values[i] *= slopes[i];
  }
  return Tensors{Tensor::From(outputs[0].type, dims, values)};
}

std::optional<Signature> DescribePRelu(const Call& call, const Values& outputs) {
  if (call.inputs[0]->shape != outputs[0].shape) return std::nullopt;
  return DescribePointwise(call, outputs);
}

std::vector<Spelling> SpellPRelu(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  spelling.broadcasting = {1};
  return Only(std::move(spelling));
}

Dim ChooseDim(absl::Span<const Dim> operands) {
  if (operands[0].is_constant()) return operands[operands[0] != 0 ? 1 : 2];
  return Same(operands[1], operands[2]) ? operands[1] : Dim::Unknown();
}

absl::StatusOr<Values> InferWhere(const Call& call) {
  const DataType condition = call.inputs[0]->type;
  if (condition != DataType::kBool && condition != DataType::kUndefined) {
    return Invalid("the condition is of ", NameOf(condition), ", not bool");
  }
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs.subspan(1)));
  ASSIGN_OR_RETURN(Value output, BroadcastInputs(call, type));
  CombineContents(call, ChooseDim, output);
  return Values{std::move(output)};
}

absl::StatusOr<Tensors> EvaluateWhere(const Call& call, const Values& outputs) {
  const Ints dims = StaticDims(outputs[0]);
  const Tensor both = Tensor::Join({BroadcastTo(TensorAt(call, 1), dims), BroadcastTo(TensorAt(call, 2), dims)});
  Ints picks = BroadcastTo(TensorAt(call, 0), dims).To<int64_t>();
  for (int64_t i = 0; i < std::ssize(picks); ++i) picks[i] = picks[i] != 0 ? i : std::ssize(picks) + i;
  return Tensors{both.Take(dims, picks)};
}

absl::StatusOr<Values> InferClip(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  return Values{{type, call.inputs[0]->shape}};
}

bool HasScalarBounds(const Call& call) {
  return std::all_of(call.inputs.begin() + 1, call.inputs.end(),
                     [](const Value* bound) { return bound == nullptr || BroadcastsTo(*bound->shape, {1}); });
}

// Where the bounds cross, `high` wins.
template <typename T>
std::vector<T> Clipped(std::vector<T> values, T low, T high) {
  for (T& value : values) value = std::min(std::max(value, low), high);
  return values;
}

absl::StatusOr<Tensors> EvaluateClip(const Call& call, const Values& /*outputs*/) {
  if (!HasScalarBounds(call)) return Unsupported("a bound is no scalar");
  const Tensor& x = TensorAt(call, 0);
  if (IsInteger(x.type())) {
    if (call.opset < 12) return UnsupportedType(x.type());
    const Wide low = call.input(1) != nullptr ? ToWide(TensorAt(call, 1))[0] : LowestOf(x.type());
    const Wide high = call.input(2) != nullptr ? ToWide(TensorAt(call, 2))[0] : HighestOf(x.type());
    return Tensors{FromWide(x.type(), x.dims(), Clipped(ToWide(x), low, high))};
  }
  RETURN_IF_ERROR(RequireFloats(call));
  // A bound that is left out is finite, so it clips an infinity.
  const double largest = LargestFloat(call.opset < 11 ? DataType::kFloat32 : x.type());
  const auto bound = [&](absl::string_view attribute, int index, double fallback) -> double {
    if (const auto* value = call.node.Get<float>(attribute)) return *value;
    return call.input(index) != nullptr ? TensorAt(call, index).To<double>()[0] : fallback;
  };
  const double low = bound("min", 1, -largest);
  const double high = bound("max", 2, largest);
  if (std::isnan(low) || std::isnan(high)) return UndefinedResult();
  return Tensors{Tensor::From(x.type(), x.dims(), Clipped(x.To<double>(), low, high))};
}

std::optional<Signature> DescribeClip(const Call& call, const Values& outputs) {
  return HasScalarBounds(call) ? DescribePointwise(call, outputs) : std::nullopt;
}

std::vector<Spelling> SpellClip(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  for (size_t bound = 1; bound < signature.operands.size(); ++bound) spelling.shapes[bound].clear();
  return Only(std::move(spelling));
}

constexpr Op kMixedOps[] = {
    {"Pow", InferPow, EvaluatePow, DescribePointwise, SpellPointwise},
    {"PRelu", InferPRelu, EvaluatePRelu, DescribePRelu, SpellPRelu},
    {"Where", InferWhere, EvaluateWhere, DescribePointwise, SpellPointwise},
    {"Clip", InferClip, EvaluateClip, DescribeClip, SpellClip},
};

}  // namespace

absl::Span<const Op> MixedOps() { return kMixedOps; }

}  // namespace untwist::internal
