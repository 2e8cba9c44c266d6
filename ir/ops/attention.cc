// Attention and RotaryEmbedding.
#include <cmath>
#include <limits>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

// Input `index` as [batch, heads, sequence, head size]. At rank 3, attribute `heads` splits its last axis.
absl::StatusOr<Shape> ByHead(const Call& call, int index, absl::string_view heads) {
  const std::optional<Shape>& shape = call.inputs[index]->shape;
  if (!shape || shape->size() != 3) return ShapeOfRank(call, index, 4);
  const auto count = call.node.GetOr<int64_t>(heads, 0);
  if (count <= 0) return Invalid("an input of rank 3 needs ", heads);
  return Shape{(*shape)[0], count, (*shape)[1], FloorDiv((*shape)[2], count)};
}

absl::StatusOr<Values> InferAttention(const Call& call) {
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

// Input `index` in the shape that ByHead gives.
absl::StatusOr<Tensor> TensorByHead(const Call& call, int index, absl::string_view heads) {
  ASSIGN_OR_RETURN(const Shape shape, ByHead(call, index, heads));
  const Tensor& tensor = TensorAt(call, index);
  const Ints dims = *ToInts(shape);
  if (!IsFloat(tensor.type())) return UnsupportedType(tensor.type());
  if (tensor.size() == 0) return UndefinedResult();
  if (CountElements(dims) != tensor.size()) return Invalid(heads, " does not divide the last axis");
  return tensor.rank() == 4 ? tensor : Transposed(tensor.Reshaped({dims[0], dims[2], dims[1], dims[3]}), {0, 2, 1, 3});
}

// The inverse, for a value of the shape of `output`.
Tensor WithHeadsAsIn(const Tensor& tensor, const Value& output) {
  return (output.shape->size() == 4 ? tensor : Transposed(tensor, {0, 2, 1, 3})).Reshaped(StaticDims(output));
}

// The keys or values of input `index`, after those of the past.
absl::StatusOr<Tensor> WithPast(const Call& call, int index) {
  ASSIGN_OR_RETURN(const Tensor fresh, TensorByHead(call, index, "kv_num_heads"));
  if (call.input(index + 3) == nullptr) return fresh;
  return Apply("Concat", {TensorAt(call, index + 3), fresh}, {{"axis", int64_t{2}}});
}

// Applies the mask and causality to `scores`, of `dims`: [batch, heads, queries, keys].
absl::Status Mask(const Call& call, const Ints& dims, std::vector<double>& scores) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  if (const Value* mask = call.input(3)) {
    const bool is_bool = mask->type == DataType::kBool;
    // A mask with fewer keys is padded, not broadcast.
    if ((!is_bool && !IsFloat(mask->type)) || mask->shape->size() < 2 || mask->shape->back() != dims[3] ||
        !BroadcastsTo(*mask->shape, ToShape(dims))) {
      return Unsupported("the mask does not fit");
    }
    const std::vector<double> values = BroadcastTo(*mask->tensor, dims).To<double>();
    for (size_t i = 0; i < scores.size(); ++i) scores[i] += !is_bool ? values[i] : values[i] != 0 ? 0 : kNever;
  }
  if (call.node.GetOr<int64_t>("is_causal", 0) == 0) return absl::OkStatus();
  const int64_t past = call.input(4) != nullptr ? TensorAt(call, 4).dims()[2] : 0;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (i % dims[3] > past + i / dims[3] % dims[2]) scores[i] = kNever;
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensors> EvaluateAttention(const Call& call, const Values& outputs) {
  const Node& node = call.node;
  const double cap = node.GetOr("softcap", 0.0F);
  // Runtimes differ on whether the cap or the mask comes first, and so on what lies between.
  const bool masks = call.input(3) != nullptr || node.GetOr<int64_t>("is_causal", 0) != 0;
  if ((cap != 0 && masks) || cap < 0 || call.input(6) != nullptr || (outputs.size() > 3 && !node.outputs[3].empty())) {
    return UndefinedResult();
  }
  if (node.GetOr<int64_t>("left_window_size", -1) != -1 || node.GetOr<int64_t>("right_window_size", -1) != -1) {
    return Unsupported("cannot compute a sliding window");
  }
  ASSIGN_OR_RETURN(const Tensor q, TensorByHead(call, 0, "q_num_heads"));
  ASSIGN_OR_RETURN(const Tensor k, WithPast(call, 1));
  ASSIGN_OR_RETURN(const Tensor v, WithPast(call, 2));
  const Ints dims = {q.dims()[0], q.dims()[1], q.dims()[2], k.dims()[2]};
  const int64_t groups = k.dims()[1];
  if (dims[1] % groups != 0 || k.dims()[0] != dims[0] || v.dims()[0] != dims[0] || v.dims()[1] != groups) {
    return Invalid("the heads or batches of the queries, keys and values do not fit");
  }
  const DataType type = q.type() == DataType::kFloat64 ? q.type() : DataType::kFloat32;
  // The heads that share their keys count as more queries.
  const Tensor grouped = q.Reshaped({dims[0], groups, dims[1] / groups * dims[2], q.dims()[3]});
  ASSIGN_OR_RETURN(const Tensor products,
                   Apply("MatMul", {Converted(grouped, type), Converted(Transposed(k, {0, 1, 3, 2}), type)}));
  const double scale = node.GetOr("scale", 1 / std::sqrt(static_cast<float>(q.dims()[3])));
  if (!(scale > 0)) return UndefinedResult();
  std::vector<double> scores = products.To<double>();
  for (double& score : scores) score = cap > 0 ? std::tanh(score * scale / cap) * cap : score * scale;
  RETURN_IF_ERROR(Mask(call, dims, scores));
  ASSIGN_OR_RETURN(const Tensor weights, Apply("Softmax", {Tensor::From(type, products.dims(), scores)}));
  if (HasNan(weights.To<double>())) return UndefinedResult();
  ASSIGN_OR_RETURN(const Tensor y, Apply("MatMul", {weights, Converted(v, type)}));
  const Tensor by_head = Converted(y, q.type()).Reshaped({dims[0], dims[1], dims[2], v.dims()[3]});
  return Listed<Tensor>(node, {WithHeadsAsIn(by_head, outputs[0]), k, v});
}

// The cosines or sines in input `index`, as [batch, position, pair].
absl::StatusOr<std::vector<double>> Angles(const Call& call, int index, const Ints& dims) {
  Tensor table = TensorAt(call, index);
  if (call.input(3) != nullptr) {
    ASSIGN_OR_RETURN(table, Apply("Gather", {table, TensorAt(call, 3)}));
  }
  if (table.dims() != dims || !IsFloat(table.type())) return Unsupported("input ", index, " does not fit");
  return table.To<double>();
}

absl::StatusOr<Tensors> EvaluateRotaryEmbedding(const Call& call, const Values& outputs) {
  ASSIGN_OR_RETURN(const Tensor x, TensorByHead(call, 0, "num_heads"));
  const Ints& dims = x.dims();
  const auto given = call.node.GetOr<int64_t>("rotary_embedding_dim", 0);
  const int64_t rotated = given != 0 ? given : dims[3];
  if (rotated < 0 || rotated > dims[3] || rotated % 2 != 0) return Unsupported("cannot rotate ", rotated, " elements");
  const int64_t pairs = rotated / 2;
  ASSIGN_OR_RETURN(const std::vector<double> cosines, Angles(call, 1, {dims[0], dims[2], pairs}));
  ASSIGN_OR_RETURN(const std::vector<double> sines, Angles(call, 2, {dims[0], dims[2], pairs}));
  const bool interleaved = call.node.GetOr<int64_t>("interleaved", 0) != 0;
  std::vector<double> values = x.To<double>();
  for (int64_t row = 0; row < x.size() / dims[3]; ++row) {
    const int64_t position = row / dims[2] / dims[1] * dims[2] + row % dims[2];
    for (int64_t pair = 0; pair < pairs; ++pair) {
      double& a = values[row * dims[3] + (interleaved ? 2 * pair : pair)];
      double& b = values[row * dims[3] + (interleaved ? 2 * pair + 1 : pairs + pair)];
      const double cosine = cosines[position * pairs + pair];
      const double sine = sines[position * pairs + pair];
      const double real = cosine * a - sine * b;
      b = sine * a + cosine * b;
      a = real;
    }
  }
  return Tensors{WithHeadsAsIn(Tensor::From(x.type(), dims, values), outputs[0])};
}

constexpr Op kAttentionOps[] = {
    {"Attention", InferAttention, EvaluateAttention},
    {"RotaryEmbedding", InferLikeInput, EvaluateRotaryEmbedding},
};

}  // namespace

absl::Span<const Op> AttentionOps() { return kAttentionOps; }

}  // namespace untwist::internal
