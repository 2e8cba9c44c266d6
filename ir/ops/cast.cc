#include "ir/ops/cast.h"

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

Values CastValue(const Value& x, DataType to) {
  Value output{to, x.shape};
  std::optional<std::vector<Dim>> contents = ContentsOf(x);
  if (!contents) return {std::move(output)};
  if (to == DataType::kBool) {
    for (Dim& element : *contents) element = Verdict(Differ(element, 0), element == 0);
  }
  SetContents(output, *std::move(contents));
  return {std::move(output)};
}

absl::StatusOr<Values> InferCast(const Call& call) {
  ASSIGN_OR_RETURN(const DataType to, TypeAttribute(call.node, "to", DataType::kUndefined));
  if (to == DataType::kUndefined) return Invalid("attribute \"to\" names no type");
  return CastValue(*call.inputs[0], to);
}

absl::StatusOr<Values> InferCastLike(const Call& call) { return CastValue(*call.inputs[0], call.inputs[1]->type); }

absl::StatusOr<Tensor> FloatToInteger(const Tensor& x, DataType to) {
  const std::vector<double> values = x.To<double>();
  for (const double value : values) {
    // To a type of less than a byte, some runtimes round and others truncate.
    if (!InRange(std::trunc(value), to) || (BitsOf(to) < 8 && value != std::trunc(value))) return UndefinedResult();
  }
  return Tensor::From(to, x.dims(), values);
}

absl::StatusOr<Tensors> EvaluateCast(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  const DataType to = outputs[0].type;
  if (x.type() == to) return Tensors{x};
  if (!IsReal(x.type()) || !IsReal(to)) return UnsupportedType(IsReal(to) ? x.type() : to);
  if (to == DataType::kBool) return Tensors{Tensor::From(to, x.dims(), x.To<double>())};
  if (!IsFloat(x.type()) && !IsFloat(to)) return Tensors{Tensor::From(to, x.dims(), x.To<uint64_t>())};
  ASSIGN_OR_RETURN(Tensor result, IsFloat(to) ? CastToFloat(x, to, call) : FloatToInteger(x, to));
  return Tensors{std::move(result)};
}

std::optional<Signature> DescribeCastLike(const Call& call, const Values& outputs) {
  if (CategoryOf(outputs[0].type) == Category::kOpaque) return std::nullopt;
  Node cast = Stripped(call.node);
  cast.op = "Cast";
  cast.Set("to", static_cast<int64_t>(outputs[0].type));
  return DescribePointwise({cast, call.opset, call.inputs.first(1)}, outputs);
}

constexpr Op kCastOps[] = {
    {"Cast", InferCast, EvaluateCast, DescribePointwise, SpellPointwise},
    {"CastLike", InferCastLike, EvaluateCast, DescribeCastLike, SpellPointwise},
};

}  // namespace

absl::StatusOr<Tensor> CastToFloat(const Tensor& x, DataType to, const Call& call) {
  if (to == DataType::kFloat64) return Tensor::From(to, x.dims(), x.To<double>());
  if (to == DataType::kFloat8E8M0) return UnsupportedType(to);
  // Narrower types are reached through float32, as in ONNX Runtime.
  std::vector<float> values = x.To<float>();
  if (BitsOf(to) <= 8 && call.node.GetOr<int64_t>("saturate", 1) != 0) {
    const auto largest = static_cast<float>(LargestFloat(to));
    const bool infinity_varies =
        call.opset < 24 && (to == DataType::kFloat8E4M3FNUZ || to == DataType::kFloat8E5M2FNUZ);
    for (float& value : values) {
      if (std::isinf(value) && infinity_varies) return UndefinedResult();
      value = std::clamp(value, -largest, largest);
    }
  }
  if (to == DataType::kFloat4E2M1 && std::any_of(values.begin(), values.end(), [](float v) { return std::isnan(v); })) {
    return UndefinedResult();
  }
  return Tensor::From(to, x.dims(), values);
}

absl::Span<const Op> CastOps() { return kCastOps; }

}  // namespace untwist::internal
