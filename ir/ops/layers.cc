// Whole layers, of which we know only the shapes.
#include <string>
#include <utility>

#include "ir/ops/families.h"
#include "ir/ops/numeric.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

// `own` are the attributes that only this operator has.
absl::StatusOr<Values> InferRecurrent(const Call& call, absl::string_view own, int max_inputs, int max_outputs) {
  const std::string attributes = absl::StrCat(own, call.opset >= 14 ? " layout:int" : "",
                                              " activation_alpha:floats activation_beta:floats activations:strings"
                                              " clip:float direction:string hidden_size:int");
  RETURN_IF_ERROR(CheckForm(call, {3, max_inputs, attributes, max_outputs}));
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 3));
  ASSIGN_OR_RETURN(const Shape recurrence, ShapeOfRank(call, 2, 3));
  const auto given = call.node.GetOr<int64_t>("hidden_size", 0);
  const Dim hidden = given > 0 ? Dim(given) : recurrence[2];
  const Dim directions = call.node.GetOr<std::string>("direction", "") == "bidirectional" ? 2 : 1;
  const bool batch_first = call.node.GetOr<int64_t>("layout", 0) != 0;
  const DataType type = call.inputs[0]->type;
  const Value all{type, batch_first ? Shape{x[0], x[1], directions, hidden} : Shape{x[0], directions, x[1], hidden}};
  const Value last{type, batch_first ? Shape{x[0], directions, hidden} : Shape{directions, x[1], hidden}};
  return Listed<Value>(call.node, {all, last, last});
}

absl::StatusOr<Values> InferRnn(const Call& call) { return InferRecurrent(call, "", 6, 2); }
absl::StatusOr<Values> InferGru(const Call& call) { return InferRecurrent(call, "linear_before_reset:int", 6, 2); }
absl::StatusOr<Values> InferLstm(const Call& call) { return InferRecurrent(call, "input_forget:int", 8, 3); }

// Input `index` as [batch, heads, sequence, head size]. At rank 3, attribute `heads` splits its last axis.
absl::StatusOr<Shape> ByHead(const Call& call, int index, absl::string_view heads) {
  const std::optional<Shape>& shape = call.inputs[index]->shape;
  if (!shape || shape->size() != 3) return ShapeOfRank(call, index, 4);
  const auto count = call.node.GetOr<int64_t>(heads, 0);
  if (count <= 0) return Invalid("an input of rank 3 needs ", heads);
  return Shape{(*shape)[0], count, (*shape)[1], FloorDiv((*shape)[2], count)};
}

absl::StatusOr<Values> InferAttention(const Call& call) {
  RETURN_IF_ERROR(CheckForm(call, {3, call.opset < 24 ? 6 : 7,
                                   "is_causal:int kv_num_heads:int q_num_heads:int qk_matmul_output_mode:int "
                                   "scale:float softcap:float softmax_precision:int",
                                   4, 23}));
  ASSIGN_OR_RETURN(const Shape q, ByHead(call, 0, "q_num_heads"));
  ASSIGN_OR_RETURN(const Shape k, ByHead(call, 1, "kv_num_heads"));
  ASSIGN_OR_RETURN(const Shape v, ByHead(call, 2, "kv_num_heads"));
  ASSIGN_OR_RETURN(const Shape past, ShapeOfRank(call, 4, 4));
  const Dim total = call.input(4) != nullptr ? past[2] + k[2] : k[2];
  const Value& query = *call.inputs[0];
  Value y{query.type};
  if (query.shape) y.shape = query.shape->size() == 3 ? Shape{q[0], q[2], q[1] * v[3]} : Shape{q[0], q[1], q[2], v[3]};
  return Listed<Value>(call.node, {y,
                                   {query.type, Shape{k[0], k[1], total, k[3]}},
                                   {call.inputs[2]->type, Shape{v[0], v[1], total, v[3]}},
                                   {query.type, Shape{q[0], q[1], q[2], total}}});
}

absl::StatusOr<Values> InferRotaryEmbedding(const Call& call) {
  RETURN_IF_ERROR(CheckForm(call, {3, 4, "interleaved:int num_heads:int rotary_embedding_dim:int", 1, 23}));
  return Values{{call.inputs[0]->type, call.inputs[0]->shape}};
}

absl::StatusOr<Values> InferGridSample(const Call& call) {
  RETURN_IF_ERROR(CheckForm(call, {2, 2, "align_corners:int mode:string padding_mode:string", 1, 16}));
  const DataType type = call.inputs[0]->type;
  const std::optional<Shape>& ranked = call.inputs[call.inputs[0]->shape ? 0 : 1]->shape;
  if (!ranked) return Values{{type}};
  if (ranked->size() < 3) return Invalid("shape ", ToString(*ranked), " has no spatial axis");
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 0, ranked->size()));
  ASSIGN_OR_RETURN(const Shape grid, ShapeOfRank(call, 1, ranked->size()));
  for (size_t i = 2; i < shape.size(); ++i) shape[i] = grid[i - 1];
  return Values{{type, std::move(shape)}};
}

constexpr Op kOps[] = {
    {"RNN", InferRnn},
    {"GRU", InferGru},
    {"LSTM", InferLstm},
    {"Attention", InferAttention},
    {"RotaryEmbedding", InferRotaryEmbedding},
    {"GridSample", InferGridSample},
};

}  // namespace

absl::Span<const Op> LayerOps() { return kOps; }

}  // namespace untwist::internal
