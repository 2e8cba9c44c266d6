// Operators that make a tensor from attributes, sizes or a few numbers: Constant, Shape, Size, Range, EyeLike, OneHot.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

// For an operator whose `infer` finds the contents.
absl::StatusOr<Tensors> EvaluateInferred(const Call& /*call*/, const Values& outputs) {
  if (!outputs[0].tensor) return Unsupported("the result is too large");
  return Tensors{*outputs[0].tensor};
}

Tensor TensorOf(const Attribute::Value& value) {
  if (const auto* one = std::get_if<int64_t>(&value)) return Tensor::FromInts({*one}).Reshaped({});
  if (const auto* one = std::get_if<float>(&value)) return Tensor::From(DataType::kFloat32, {}, std::vector{*one});
  if (const auto* one = std::get_if<std::string>(&value)) return Tensor::FromStrings({}, {*one});
  if (const auto* many = std::get_if<Ints>(&value)) return Tensor::FromInts(*many);
  if (const auto* many = std::get_if<std::vector<float>>(&value)) {
    return Tensor::From(DataType::kFloat32, {std::ssize(*many)}, *many);
  }
  if (const auto* many = std::get_if<std::vector<std::string>>(&value)) {
    return Tensor::FromStrings({std::ssize(*many)}, *many);
  }
  return std::get<Constant>(value).tensor;
}

absl::StatusOr<Values> InferConstant(const Call& call) {
  if (call.node.attributes.size() != 1) return Invalid("must have exactly one value");
  return Values{Value::Of(TensorOf(call.node.attributes[0].value))};
}

Values Int64Result(Shape shape, std::vector<Dim> contents) {
  Value result{DataType::kInt64, std::move(shape)};
  SetContents(result, std::move(contents));
  return {result};
}

absl::StatusOr<Values> InferShape(const Call& call) {
  const std::optional<Shape>& input = call.inputs[0]->shape;
  if (!input) return Values{{DataType::kInt64, UnknownShape(1)}};
  const int64_t rank = std::ssize(*input);
  const auto clamp = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = clamp(call.node.GetOr<int64_t>("start", 0));
  const int64_t end = std::max(start, clamp(call.node.GetOr<int64_t>("end", rank)));
  return Int64Result({end - start}, {input->begin() + start, input->begin() + end});
}

absl::StatusOr<Values> InferSize(const Call& call) {
  const std::optional<Shape>& input = call.inputs[0]->shape;
  return Int64Result({}, {input ? Product(*input) : Dim::Unknown()});
}

// `value` rounded to the float type `type`.
double Rounded(DataType type, double value) { return type == DataType::kFloat32 ? static_cast<float>(value) : value; }

// Unknown where it depends on the precision of the arithmetic.
Dim FloatRangeLength(const Call& call) {
  const DataType type = call.inputs[0]->type;
  std::vector<double> operands;
  for (const Value* input : call.inputs) {
    if (input->type != type || !input->tensor || input->tensor->size() != 1) return Dim::Unknown();
    operands.push_back(input->tensor->To<double>()[0]);
  }
  const double span = operands[1] - operands[0];
  const double length = std::ceil(span / operands[2]);
  const double rounded_once = Rounded(type, span) / operands[2];
  const bool agreed = length == std::ceil(rounded_once) && length == std::ceil(Rounded(type, rounded_once));
  return agreed && std::abs(length) < kHugeSize ? Dim(static_cast<int64_t>(std::max(length, 0.0))) : Dim::Unknown();
}

absl::StatusOr<Values> InferRange(const Call& call) {
  const DataType type = call.inputs[0]->type;
  if (type == DataType::kFloat32 || type == DataType::kFloat64) return Moved(call, Shape{FloatRangeLength(call)});
  const Dim start = SymbolicScalar(*call.inputs[0]);
  const Dim span = SymbolicScalar(*call.inputs[1]) - start;
  const Dim delta = SymbolicScalar(*call.inputs[2]);
  if (delta == 0) return Invalid("delta is 0");
  if (!delta.is_constant() || CategoryOf(type) != Category::kSigned) return Moved(call, UnknownShape(1));
  const int64_t sign = delta.constant() > 0 ? 1 : -1;
  const Dim length = FloorDiv(Max(span * sign, 0) + (delta * sign - 1), delta * sign);
  Values outputs = Moved(call, Shape{length});
  if (std::optional<std::vector<Dim>> contents = ContentsOf(outputs[0])) {
    for (int64_t i = 0; i < std::ssize(*contents); ++i) (*contents)[i] = start + delta * i;
    SetContents(outputs[0], *std::move(contents));
  }
  return outputs;
}

absl::StatusOr<Tensors> EvaluateRange(const Call& call, const Values& outputs) {
  const DataType type = outputs[0].type;
  const Ints dims = StaticDims(outputs[0]);
  if (IsInteger(type)) {
    const int64_t start = call.inputs[0]->tensor->To<int64_t>()[0];
    const int64_t delta = call.inputs[2]->tensor->To<int64_t>()[0];
    Ints values = Iota(dims[0]);
    for (int64_t& value : values) value = start + value * delta;
    return Tensors{Tensor::From(type, dims, values)};
  }
  const double start = call.inputs[0]->tensor->To<double>()[0];
  const double delta = call.inputs[2]->tensor->To<double>()[0];
  std::vector<double> values = {start};
  // Runtimes add delta step by step, as the operator's function body does. Its text multiplies.
  constexpr double kRounding = 1e-5;
  const double largest = std::abs(start) + std::abs(delta) * static_cast<double>(dims[0]);
  for (int64_t i = 1; i < dims[0]; ++i) {
    values.push_back(Rounded(type, values.back() + delta));
    if (!(std::abs(values.back() - (start + static_cast<double>(i) * delta)) <= kRounding * largest)) {
      return Unsupported("adding delta and multiplying it drift apart");
    }
  }
  return Tensors{Tensor::From(type, dims, values)};
}

absl::StatusOr<Values> InferEyeLike(const Call& call) {
  Values outputs = Moved(call, call.inputs[0]->shape.value_or(UnknownShape(2)));
  if (outputs[0].shape->size() != 2) return Invalid("the input has rank ", outputs[0].shape->size(), ", not 2");
  if (const int64_t* type = call.node.Get<int64_t>("dtype")) {
    outputs[0].type = static_cast<DataType>(*type);
    if (*type != static_cast<int32_t>(*type) || !IsReal(outputs[0].type)) return Unsupported("dtype ", *type);
  }
  return outputs;
}

absl::StatusOr<Tensors> EvaluateEyeLike(const Call& call, const Values& outputs) {
  if (!IsReal(outputs[0].type)) return Unsupported("ones of ", NameOf(outputs[0].type));
  const Ints dims = StaticDims(outputs[0]);
  const auto diagonal = call.node.GetOr<int64_t>("k", 0);
  Ints values = Iota(dims[0] * dims[1]);
  for (int64_t& value : values) value = value % dims[1] - value / dims[1] == diagonal ? 1 : 0;
  return Tensors{Tensor::From(outputs[0].type, dims, values)};
}

absl::StatusOr<int> OneHotAxis(const Call& call) {
  return NormalizeAxis(call.node.GetOr<int64_t>("axis", -1), call.inputs[0]->shape->size() + 1);
}

absl::StatusOr<Values> InferOneHot(const Call& call) {
  Value result{call.inputs[2]->type, call.inputs[0]->shape};
  if (!result.shape) return Values{result};
  const Value& given = *call.inputs[1];
  const bool is_float = IsFloat(given.type) && given.tensor && given.tensor->size() == 1;
  const Dim depth = is_float ? Dim(given.tensor->To<int64_t>()[0]) : SymbolicScalar(given);
  if (depth.Highest() <= 0) return Invalid("depth ", depth.ToString(), " is not positive");
  ASSIGN_OR_RETURN(const int axis, OneHotAxis(call));
  result.shape->insert(result.shape->begin() + axis, depth);
  return Values{result};
}

absl::StatusOr<Tensors> EvaluateOneHot(const Call& call, const Values& outputs) {
  const Tensor& indices = *call.inputs[0]->tensor;
  const Tensor& values = *call.inputs[2]->tensor;
  if (!IsReal(indices.type()) || values.size() != 2) return Invalid("needs numbers as indices, and two values");
  ASSIGN_OR_RETURN(const int axis, OneHotAxis(call));
  const Ints dims = StaticDims(outputs[0]);
  const int64_t depth = dims[axis];
  const int64_t inner = CountBetween(dims, axis + 1, dims.size());
  Ints hot(indices.size() * depth);
  const std::vector<double> given = indices.To<double>();
  for (int64_t i = 0; i < indices.size(); ++i) {
    if (given[i] != std::trunc(given[i]) || (given[i] < 0 && call.opset < 11)) {
      return Unsupported("runtimes differ on the index ", given[i]);
    }
    if (given[i] < static_cast<double>(-depth) || given[i] >= static_cast<double>(depth)) continue;
    hot[(i / inner * depth + (static_cast<int64_t>(given[i]) + depth) % depth) * inner + i % inner] = 1;
  }
  return Tensors{values.Take(dims, hot)};
}

}  // namespace

absl::Span<const Op> GenerateOps() {
  static constexpr Op kOps[] = {
      {"Constant", InferConstant, EvaluateInferred}, {"Shape", InferShape, EvaluateInferred},
      {"Size", InferSize, EvaluateInferred},         {"Range", InferRange, EvaluateRange},
      {"EyeLike", InferEyeLike, EvaluateEyeLike},    {"OneHot", InferOneHot, EvaluateOneHot},
  };
  return kOps;
}

}  // namespace untwist::internal
