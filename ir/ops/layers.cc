// Whole layers, losses and determinants.
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/moving.h"
#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

absl::StatusOr<Tensors> EvaluateGated(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  if (call.inputs[0]->shape != call.inputs[1]->shape) return Invalid("the gate and the value differ in shape");
  const std::string activation = call.node.op == "GeGLU" ? "Gelu" : "Swish";
  ASSIGN_OR_RETURN(const Tensor gate, Apply(activation, {Float64At(call, 0)}, AttributesFor(activation, call.node)));
  ASSIGN_OR_RETURN(const Tensor product, Apply("Mul", {gate, Float64At(call, 1)}));
  return Tensors{Converted(product, outputs[0].type)};
}

absl::StatusOr<Values> InferCausalConv(const Call& call) {
  ASSIGN_OR_RETURN(const Shape x, ShapeOfRank(call, 0, 3));
  ASSIGN_OR_RETURN(const Shape weights, ShapeOfRank(call, 1, 3));
  const Dim history = (weights[2] - 1) * call.node.GetOr<int64_t>("dilation", 1);
  const DataType type = call.inputs[0]->type;
  return Listed<Value>(call.node, {{type, x}, {type, Shape{x[0], x[1], history}}});
}

absl::StatusOr<Tensors> EvaluateCausalConv(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  const Ints& dims = TensorAt(call, 0).dims();
  const auto dilation = call.node.GetOr<int64_t>("dilation", 1);
  const Dim history = Dim(TensorAt(call, 1).dims()[2] - 1) * dilation;
  if (outputs.size() != 2 || dilation < 1 || history.Lowest() < 0 || dims[2] == 0) return UndefinedResult();
  const Ints state = StaticDims(outputs[1]);
  const Tensor past = call.input(3) != nullptr ? Float64At(call, 3) : BroadcastTo(ZeroOf(DataType::kFloat64), state);
  if (past.dims() != state) return Invalid("the state does not fit");
  ASSIGN_OR_RETURN(const Tensor all, Apply("Concat", {past, Float64At(call, 0)}, {{"axis", int64_t{2}}}));
  Tensors operands = {all, Float64At(call, 1)};
  if (call.input(2) != nullptr) operands.push_back(Float64At(call, 2));
  ASSIGN_OR_RETURN(Tensor y, Apply("Conv", operands, {{"group", dims[1]}, {"dilations", Ints{dilation}}}));
  const auto activation = call.node.GetOr<std::string>("activation", "none");
  if (y.dims() != dims || (activation != "none" && activation != "silu" && activation != "swish"))
    return Unsupported("these weights, or the activation ", Quoted(activation));
  if (activation != "none") {
    ASSIGN_OR_RETURN(y, Apply("Swish", {y}));
  }
  return Tensors{Converted(y, outputs[0].type),
                 Converted(all.Strided(state, StridesOf(all.dims()), dims[2]), outputs[0].type)};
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

// One token of a LinearAttention, on the state of one head, which has a row for each element of `key`. `decay` has one
// value or one for each row, or is empty. Without `beta`, the value is written as it is.
void UpdateState(absl::Span<double> state, absl::Span<const double> key, std::vector<double> value,
                 absl::Span<const double> decay, std::optional<double> beta) {
  const size_t width = value.size();
  for (size_t i = 0; i < state.size(); ++i) {
    if (!decay.empty()) state[i] *= std::exp(decay[i / width % decay.size()]);
    if (beta) value[i % width] -= state[i] * key[i / width];
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += key[i / width] * value[i % width] * beta.value_or(1);
}

absl::StatusOr<Tensors> EvaluateLinearAttention(const Call& call, const Values& outputs) {
  enum Input { kQuery, kKey, kValue, kState, kDecay, kBeta, kInputs };
  RETURN_IF_ERROR(RequireFloats(call));
  if (outputs.size() < 2 || Product(*outputs[0].shape) == 0 || Product(*outputs[1].shape) == 0)
    return UndefinedResult();
  const Ints dims = StaticDims(outputs[0]);
  const Ints state_dims = StaticDims(outputs[1]);
  const int64_t tokens = dims[0] * dims[1];
  const int64_t heads = state_dims[1];
  const int64_t rows = state_dims[2];
  const int64_t columns = state_dims[3];
  const auto query_heads = call.node.GetOr<int64_t>("q_num_heads", 0);
  const auto key_heads = call.node.GetOr<int64_t>("kv_num_heads", 0);
  const int64_t result_heads = dims[2] / columns;
  std::vector<std::vector<double>> in(kInputs);
  for (int i = 0; i < kInputs; ++i) in[i] = call.input(i) != nullptr ? TensorAt(call, i).To<double>() : in[i];
  if (call.input(kState) == nullptr) in[kState].resize(*CountElements(state_dims));
  const auto has = [&](Input input, const Dim& each) { return each * tokens == std::ssize(in[input]); };
  const auto rule = call.node.GetOr<std::string>("update_rule", "gated_delta");
  const bool decays = rule == "gated" || rule == "gated_delta";
  const bool corrects = rule == "delta" || rule == "gated_delta";
  if (!has(kQuery, Dim(query_heads) * rows) || !has(kKey, Dim(key_heads) * rows) || !has(kValue, heads * columns) ||
      std::ssize(in[kState]) != *CountElements(state_dims) || heads % key_heads != 0 || result_heads % heads != 0 ||
      result_heads % query_heads != 0 || (!decays && !corrects && rule != "linear") ||
      !(decays ? has(kDecay, heads) || has(kDecay, heads * rows) : has(kDecay, 0)) ||
      !(corrects ? has(kBeta, heads) || has(kBeta, 1) : has(kBeta, 0))) {
    return Invalid("the inputs do not fit the heads or the update rule");
  }
  const double given_scale = call.node.GetOr("scale", 0.0F);
  const double scale = given_scale != 0 ? given_scale : 1 / std::sqrt(rows);
  // Part `index` of the `count` equal ones of an input.
  const auto part = [&](Input input, int64_t index, int64_t count) {
    return absl::MakeSpan(in[input]).subspan(index * (in[input].size() / count), in[input].size() / count);
  };
  std::vector<double> result(*CountElements(dims));
  std::vector<double> states;
  for (int64_t i = 0; i < tokens * heads; ++i) {
    const absl::Span<double> state = part(kState, i / heads / dims[1] * heads + i % heads, dims[0] * heads);
    const absl::Span<const double> value = part(kValue, i, tokens * heads);
    UpdateState(state, part(kKey, i / (heads / key_heads), tokens * key_heads), {value.begin(), value.end()},
                part(kDecay, i, tokens * heads),
                corrects ? std::optional(in[kBeta][has(kBeta, 1) ? i / heads : i]) : std::nullopt);
    if (outputs.size() > 2) states.insert(states.end(), state.begin(), state.end());
    for (int64_t head = i * (result_heads / heads); head < (i + 1) * (result_heads / heads); ++head) {
      const absl::Span<const double> query = part(kQuery, head / (result_heads / query_heads), tokens * query_heads);
      for (int64_t j = 0; j < rows * columns; ++j)
        result[head * columns + j % columns] += scale * query[j / columns] * state[j];
    }
  }
  Tensors results = {Tensor::From(outputs[0].type, dims, result),
                     Tensor::From(outputs[1].type, state_dims, in[kState])};
  if (outputs.size() > 2) results.push_back(Tensor::From(outputs[2].type, StaticDims(outputs[2]), states));
  return results;
}

absl::StatusOr<Values> InferGroupedMatMul(const Call& call) {
  ASSIGN_OR_RETURN(const Shape weights, ShapeOfRank(call, 1, 3));
  ASSIGN_OR_RETURN(Shape shape, ShapeOfRank(call, 2, 2));
  shape.push_back(weights[call.node.GetOr<int64_t>("transB", 0) != 0 ? 1 : 2]);
  return Values{{call.inputs[0]->type, std::move(shape)}};
}

absl::StatusOr<Tensors> EvaluateGroupedMatMul(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  const Tensor& groups = TensorAt(call, 2);
  const Ints dims = StaticDims(outputs[0]);
  if (x.rank() != 2 || x.dims()[0] != dims[0] || !IsInteger(groups.type()) ||
      std::ranges::min(groups.To<int64_t>()) < 0)
    return Invalid("the rows do not fit their groups");
  Tensor weights = TensorAt(call, 1);
  if (call.node.GetOr<int64_t>("transB", 0) != 0) weights = Transposed(weights, {0, 2, 1});
  ASSIGN_OR_RETURN(const Tensor chosen, Apply("Gather", {weights, groups}));
  ASSIGN_OR_RETURN(const Tensor product, Apply("MatMul", {x.Reshaped({dims[0], 1, 1, x.dims()[1]}), chosen}));
  if (call.input(3) == nullptr) return Tensors{product.Reshaped(dims)};
  ASSIGN_OR_RETURN(const Tensor bias, Apply("Gather", {TensorAt(call, 3), groups}));
  if (bias.dims() != dims) return Invalid("the bias does not fit");
  ASSIGN_OR_RETURN(Tensor sum, Apply("Add", {product.Reshaped(dims), bias}));
  return Tensors{std::move(sum)};
}

absl::StatusOr<Values> InferDet(const Call& call) {
  Value output{call.inputs[0]->type, call.inputs[0]->shape};
  if (output.shape && output.shape->size() < 2) return Invalid("shape ", ToString(*output.shape), " has no matrix");
  if (output.shape) output.shape->erase(output.shape->end() - 2, output.shape->end());
  return Values{std::move(output)};
}

// By elimination, with the largest pivot of each column.
double Determinant(absl::Span<double> matrix, int64_t size) {
  double product = 1;
  for (int64_t column = 0; column < size; ++column) {
    const auto row = [&](int64_t index) { return matrix.data() + index * size; };
    int64_t best = column;
    for (int64_t i = column; i < size; ++i) best = std::abs(row(i)[column]) > std::abs(row(best)[column]) ? i : best;
    if (best != column) std::swap_ranges(row(best), row(best + 1), row(column));
    const double pivot = row(column)[column];
    if (pivot == 0) return 0;
    product *= best != column ? -pivot : pivot;
    for (int64_t i = column + 1; i < size; ++i) {
      const double factor = row(i)[column] / pivot;
      for (int64_t j = column; j < size; ++j) row(i)[j] -= factor * row(column)[j];
    }
  }
  return product;
}

absl::StatusOr<Tensors> EvaluateDet(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  const Tensor& x = TensorAt(call, 0);
  const int64_t size = x.dims().back();
  if (x.dims().end()[-2] != size) return Invalid("the matrices are not square");
  std::vector<double> values = x.To<double>();
  if (size == 0 || !AllFinite(values)) return UndefinedResult();
  std::vector<double> determinants;
  for (int64_t first = 0; first < x.size(); first += size * size)
    determinants.push_back(Determinant(absl::MakeSpan(values).subspan(first, size * size), size));
  return Tensors{Tensor::From(x.type(), StaticDims(outputs[0]), determinants)};
}

absl::StatusOr<Values> InferLoss(const Call& call) {
  const Value& scores = *call.inputs[0];
  const bool reduces = call.node.GetOr<std::string>("reduction", "mean") != "none";
  return Listed<Value>(call.node,
                       {{scores.type, reduces ? Shape() : call.inputs[1]->shape}, {scores.type, scores.shape}});
}

absl::StatusOr<Tensors> EvaluateLoss(const Call& call, const Values& outputs) {
  Tensor scores = TensorAt(call, 0);
  Ints dims = scores.dims();
  if (!IsFloat(scores.type()) || dims.size() < 2 || scores.size() == 0) return UndefinedResult();
  const int64_t classes = dims[1];
  const int64_t inner = CountBetween(dims, 2, dims.size());
  dims.erase(dims.begin() + 1);
  const Value* given = call.input(2);
  if (TensorAt(call, 1).dims() != dims || !IsInteger(call.inputs[1]->type) ||
      (given != nullptr && (given->type != scores.type() || given->tensor->size() != classes))) {
    return Invalid("the labels or the weights do not fit the scores");
  }
  if (call.node.op == "SoftmaxCrossEntropyLoss") {
    ASSIGN_OR_RETURN(scores, Apply("LogSoftmax", {scores}, {{"axis", int64_t{1}}}));
  }
  const std::vector<double> values = scores.To<double>();
  const std::vector<double> weights = given != nullptr ? given->tensor->To<double>() : std::vector<double>(classes, 1);
  const Ints labels = TensorAt(call, 1).To<int64_t>();
  const int64_t* ignored = call.node.Get<int64_t>("ignore_index");
  std::vector<double> losses(labels.size());
  double sum = 0;
  double total_weight = 0;
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    if (ignored != nullptr && labels[i] == *ignored) continue;
    if (labels[i] < 0 || labels[i] >= classes) return UndefinedResult();
    losses[i] = -weights[labels[i]] * values[(i / inner * classes + labels[i]) * inner + i % inner];
    sum += losses[i];
    total_weight += weights[labels[i]];
  }
  const auto reduction = call.node.GetOr<std::string>("reduction", "mean");
  if (reduction != "none" && reduction != "sum" && (reduction != "mean" || total_weight == 0)) return UndefinedResult();
  if (reduction != "none") losses = {reduction == "sum" ? sum : sum / total_weight};
  return Listed<Tensor>(call.node, {Tensor::From(scores.type(), StaticDims(outputs[0]), losses), scores});
}

constexpr Op kLayerOps[] = {
    {"CausalConvWithState", InferCausalConv, EvaluateCausalConv},
    {"Det", InferDet, EvaluateDet},
    {"GeGLU", InferLikeInput, EvaluateGated},
    {"GroupedMatMul", InferGroupedMatMul, EvaluateGroupedMatMul},
    {"LinearAttention", InferLinearAttention, EvaluateLinearAttention},
    {"NegativeLogLikelihoodLoss", InferLoss, EvaluateLoss},
    {"SoftmaxCrossEntropyLoss", InferLoss, EvaluateLoss},
    {"SwiGLU", InferLikeInput, EvaluateGated},
};

}  // namespace

absl::Span<const Op> LayerOps() { return kLayerOps; }

}  // namespace untwist::internal
