// Whole layers, of which we know only the shapes.
#include <string>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

absl::StatusOr<Values> InferCausalConv(const Call& call) {
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 3));
  ASSIGN_OR_RETURN(const Shape weights, ShapeOfRank(call, 1, 3));
  const Dim history = (weights[2] - 1) * call.node.GetOr<int64_t>("dilation", 1);
  const DataType type = call.inputs[0]->type;
  return Listed<Value>(call.node, {{type, x}, {type, Shape{x[0], x[1], history}}});
}

absl::StatusOr<Values> InferLinearAttention(const Call& call) {
  const auto query_heads = call.node.GetOr<int64_t>("q_num_heads", 0);
  const auto key_heads = call.node.GetOr<int64_t>("kv_num_heads", 0);
  const auto given = call.node.GetOr<int64_t>("v_num_heads", 0);
  if (query_heads <= 0 || key_heads <= 0 || given < 0) return Invalid("a number of heads is missing or not positive");
  ASSIGN_OR_RETURN(const Shape q, ShapeOfRank(call, 0, 3));
  ASSIGN_OR_RETURN(const Shape v, ShapeOfRank(call, 2, 3));
  const int64_t value_heads = given > 0 ? given : key_heads;
  const Dim key_size = FloorDiv(q[2], query_heads);
  const Dim value_size = FloorDiv(v[2], value_heads);
  const DataType state = call.inputs[call.input(3) != nullptr ? 3 : 0]->type;
  return Listed<Value>(call.node,
                       {{call.inputs[0]->type, Shape{q[0], q[1], value_size * (given > 0 ? given : query_heads)}},
                        {state, Shape{q[0], value_heads, key_size, value_size}},
                        {state, Shape{q[0], q[1], value_heads, key_size, value_size}}});
}

absl::StatusOr<Values> InferGroupedMatMul(const Call& call) {
  ASSIGN_OR_RETURN(const Shape weights, ShapeOfRank(call, 1, 3));
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 2, 2));
  shape.push_back(weights[call.node.GetOr<int64_t>("transB", 0) != 0 ? 1 : 2]);
  return Values{{call.inputs[0]->type, std::move(shape)}};
}

absl::StatusOr<Values> InferDet(const Call& call) {
  Value output{call.inputs[0]->type, call.inputs[0]->shape};
  if (output.shape && output.shape->size() < 2) return Invalid("shape ", ToString(*output.shape), " has no matrix");
  if (output.shape) output.shape->erase(output.shape->end() - 2, output.shape->end());
  return Values{std::move(output)};
}

absl::StatusOr<Values> InferLoss(const Call& call) {
  const Value& scores = *call.inputs[0];
  const bool reduces = call.node.GetOr<std::string>("reduction", "mean") != "none";
  return Listed<Value>(call.node,
                       {{scores.type, reduces ? Shape() : call.inputs[1]->shape}, {scores.type, scores.shape}});
}

constexpr Op kLayerOps[] = {
    {"CausalConvWithState", InferCausalConv},
    {"Det", InferDet},
    {"GeGLU", InferLikeInput},
    {"GroupedMatMul", InferGroupedMatMul},
    {"LinearAttention", InferLinearAttention},
    {"NegativeLogLikelihoodLoss", InferLoss},
    {"SoftmaxCrossEntropyLoss", InferLoss},
    {"SwiGLU", InferLikeInput},
};

}  // namespace

absl::Span<const Op> LayerOps() { return kLayerOps; }

}  // namespace untwist::internal
