// Operators that draw random numbers, or may.
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

bool Always(const Call& /*call*/) { return true; }

absl::StatusOr<Values> InferDraw(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "dtype", DataType::kFloat32));
  const Ints* dims = call.node.Get<Ints>("shape");
  if (dims == nullptr || !CountElements(*dims)) return Invalid("attribute \"shape\" is missing or is no shape");
  return Values{{type, ToShape(*dims)}};
}

// A seed fixes which element gets which number.
std::optional<Signature> DescribeDraw(const Call& call, const Values& outputs) {
  if (call.node.Find("seed") != nullptr) return std::nullopt;
  return Signature{.node = Stripped(call.node, {"shape"}), .axes = BroadcastAxes({*outputs[0].shape})};
}

std::vector<Spelling> SpellDraw(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  std::optional<Ints> dims = ToInts(spelling.shapes[0]);
  if (!dims) return {};
  spelling.node.Set("shape", *std::move(dims));
  return Only(std::move(spelling));
}

absl::StatusOr<Values> InferDrawLike(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "dtype", call.inputs[0]->type));
  return Values{{type, call.inputs[0]->shape}};
}

absl::StatusOr<Values> InferMultinomial(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "dtype", DataType::kInt32));
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 2));
  const auto samples = call.node.GetOr<int64_t>("sample_size", 1);
  if (samples < 0) return Invalid("sample_size is ", samples);
  return Values{{type, Shape{x[0], samples}}};
}

absl::StatusOr<Values> InferDropout(const Call& call) {
  const Value& x = *call.inputs[0];
  return Listed<Value>(call.node, {{x.type, x.shape}, {call.opset < 10 ? x.type : DataType::kBool, x.shape}});
}

bool MayBeTraining(const Call& call) {
  const Value* training = call.input(2);
  return training != nullptr && ContentsOf(*training) != std::vector<Dim>{0};
}

absl::StatusOr<Tensors> EvaluateDropout(const Call& call, const Values& /*outputs*/) {
  if (MayBeTraining(call) || (call.opset < 12 && WantsMoreOutputs(call.node))) return UndefinedResult();
  const Tensor& x = TensorAt(call, 0);
  return Listed<Tensor>(call.node, {x, BroadcastTo(Tensor::From(DataType::kBool, {}, Ints{1}), x.dims())});
}

std::optional<Signature> DescribeDropout(const Call& call, const Values& outputs) {
  if (MayBeTraining(call) || WantsMoreOutputs(call.node)) return std::nullopt;
  return DescribePointwise({call.node, call.opset, call.inputs.first(1)}, outputs);
}

constexpr Op kRandomOps[] = {
    {.name = "RandomNormal", .infer = InferDraw, .describe = DescribeDraw, .spell = SpellDraw, .is_random = Always},
    {.name = "RandomUniform", .infer = InferDraw, .describe = DescribeDraw, .spell = SpellDraw, .is_random = Always},
    {.name = "RandomNormalLike", .infer = InferDrawLike, .is_random = Always},
    {.name = "RandomUniformLike", .infer = InferDrawLike, .is_random = Always},
    {.name = "Bernoulli", .infer = InferDrawLike, .is_random = Always},
    {.name = "Multinomial", .infer = InferMultinomial, .is_random = Always},
    {"Dropout", InferDropout, EvaluateDropout, DescribeDropout, SpellPointwise, nullptr, MayBeTraining},
};

}  // namespace

absl::Span<const Op> RandomOps() { return kRandomOps; }

}  // namespace untwist::internal
