// Attention and RotaryEmbedding in simpler operators, for a target that lacks them.
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "rules/fusions/fusions.h"
#include "rules/match/procedure.h"

namespace untwist::internal {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

Shaped InShape(Shaped x, Shape shape) {
  x.shape = std::move(shape);
  return x;
}

Shaped Along(Builder& add, const char* op, std::vector<Shaped> inputs, int64_t axis) {
  return add(op, std::move(inputs), {{"axis", axis}});
}

Shaped Transposed(Builder& add, const Shaped& x, Ints perm) {
  return add("Transpose", {x}, {{"perm", std::move(perm)}});
}

// `x` as [batch, sequence, heads, depth] if it has rank 3, and else as it is.
std::optional<Shaped> CutIntoHeads(const Shaped& x, int64_t heads) {
  if (x.shape.size() != 3) return x.shape.size() == 4 ? std::optional(x) : std::nullopt;
  const std::optional<Dim> depth = heads > 0 ? ExactDiv(x.shape[2], heads) : std::nullopt;
  return depth ? std::optional(InShape(x, {x.shape[0], x.shape[1], heads, *depth})) : std::nullopt;
}

// first, first + 1, ... in `shape`.
Shaped Counting(Builder& add, const Dim& first, const Shape& shape) {
  const Shaped numbers = add("Range", {Shaped::OfSize(0), Shaped::OfSize(Product(shape)), Shaped::OfSize(1)});
  return InShape(first == 0 ? numbers : add("Add", {numbers, Shaped::OfSize(first)}), shape);
}

// What is added to scores of `shape`, if anything.
std::optional<Shaped> Bias(const TensorEGraph& egraph, Builder& add, const Application& call, const Shape& shape) {
  const auto never_unless = [&](const Shaped& holds) {
    return add("Where", {holds, add.Number(0, call.inputs[0]), add.Number(kNever, call.inputs[0])});
  };
  std::optional<Shaped> bias;
  if (const Shaped& mask = call.inputs[3]; mask.is_given()) {
    bias = mask.TypeIn(egraph) == DataType::kBool ? never_unless(mask) : mask;
    // A mask with fewer keys is padded.
    Shape pads(2 * mask.shape.size(), 0);
    pads.back() = shape[3] - mask.shape.back();
    if (pads.back() != 0) bias = add("Pad", {*bias, Shaped::OfSizes(pads), add.Number(kNever, call.inputs[0])});
  }
  if (call.node.GetOr<int64_t>("is_causal", 0) == 0) return bias;
  const Dim past = call.inputs[4].is_given() ? call.inputs[4].shape[2] : 0;
  const Shaped causal =
      never_unless(add("Less", {Counting(add, 0, {shape[3]}), Counting(add, past + 1, {shape[2], 1})}));
  return bias ? add("Add", {*bias, causal}) : causal;
}

// Whether the operator has a meaning that all runtimes share, and that SpellAttention gives it.
bool IsPlain(const TensorEGraph& egraph, const Application& call, absl::Span<const DataType> results) {
  const Node& node = call.node;
  const DataType type = results[0];
  const Shaped& mask = call.inputs[3];
  const bool is_masked = mask.is_given() || node.GetOr<int64_t>("is_causal", 0) != 0;
  const bool mask_fits = !mask.is_given() || (!mask.shape.empty() && mask.shape.size() <= 4 &&
                                              (mask.TypeIn(egraph) == type || mask.TypeIn(egraph) == DataType::kBool));
  const auto is_cache = [&](int i) { return call.inputs[i].is_given() && call.inputs[i].shape.size() == 4; };
  return mask_fits && call.inputs[2].TypeIn(egraph) == type && !call.inputs[6].is_given() &&
         ((is_cache(4) && is_cache(5)) || (!call.inputs[4].is_given() && !call.inputs[5].is_given())) &&
         (results.size() < 4 || results[3] == DataType::kUndefined) && node.GetOr("scale", 1.0F) > 0 &&
         node.GetOr("softcap", 0.0F) >= 0 && (node.GetOr("softcap", 0.0F) == 0 || !is_masked) &&
         node.GetOr<int64_t>("left_window_size", -1) == -1 && node.GetOr<int64_t>("right_window_size", -1) == -1;
}

// The results, or none.
std::vector<Shaped> SpellAttention(const TensorEGraph& egraph, Builder& add, const Application& call) {
  const Node& node = call.node;
  std::vector<Shaped> by_head;  // The queries, keys and values.
  for (int i = 0; i < 3; ++i) {
    std::optional<Shaped> x =
        CutIntoHeads(call.inputs[i], node.GetOr<int64_t>(i == 0 ? "q_num_heads" : "kv_num_heads", 0));
    if (x && call.inputs[i].shape.size() == 3) x = Transposed(add, *x, {0, 2, 1, 3});
    if (x && i > 0 && call.inputs[i + 3].is_given()) x = Along(add, "Concat", {call.inputs[i + 3], *x}, 2);
    if (!x || !x->is_given()) return {};
    by_head.push_back(*std::move(x));
  }
  const Shape& q = by_head[0].shape;
  const Shape& k = by_head[1].shape;
  const std::optional<Dim> group = ExactDiv(q[1], k[1]);
  if (!group || (node.Find("scale") == nullptr && !q[3].is_constant())) return {};
  const double scale = node.GetOr("scale", 1 / std::sqrt(static_cast<float>(q[3].constant())));
  const auto scaled = [&](const Shaped& x) { return add("Mul", {x, add.Number(std::sqrt(scale), x)}); };

  // The heads that share their keys count as more queries.
  const Shaped queries = InShape(scaled(by_head[0]), {q[0], k[1], *group * q[2], q[3]});
  Shaped scores = add("MatMul", {queries, Transposed(add, scaled(by_head[1]), {0, 1, 3, 2})});
  if (!scores.is_given()) return {};
  const Shape shape = {scores.shape[0], q[1], q[2], k[2]};
  scores.shape = shape;
  if (const double cap = node.GetOr("softcap", 0.0F); cap > 0) {
    scores = add("Mul", {add("Tanh", {add("Div", {scores, add.Number(cap, scores)})}), add.Number(cap, scores)});
  }
  const std::optional<Shaped> bias = Bias(egraph, add, call, shape);
  if (bias) scores = add("Add", {scores, *bias});
  const auto type = static_cast<int64_t>(by_head[0].TypeIn(egraph));
  const auto precision = node.GetOr<int64_t>("softmax_precision", type);
  const auto cast = [&](const Shaped& x, int64_t to) { return precision == type ? x : add("Cast", {x}, {{"to", to}}); };
  const Shaped weights = cast(Along(add, "Softmax", {cast(scores, precision)}, 3), type);
  if (!weights.is_given() || weights.shape[1] != q[1]) return {};
  const Dim& rows = weights.shape[2];
  Shaped y = add("MatMul", {InShape(weights, {weights.shape[0], k[1], *group * rows, weights.shape[3]}), by_head[2]});
  if (!y.is_given()) return {};
  y.shape = {y.shape[0], q[1], rows, y.shape[3]};
  if (call.inputs[3].is_given()) {
    // A row that is wholly masked gives zeros.
    const Shaped highest = add("ReduceMax", {*bias, Shaped::OfSizes({std::ssize(bias->shape) - 1})});
    y = add("Where", {add("Equal", {highest, add.Number(kNever, y)}), add.Number(0, y), y});
  }
  return {call.inputs[0].shape.size() == 3 ? Transposed(add, y, {0, 2, 1, 3}) : y, by_head[1], by_head[2]};
}

Shaped SpellRotation(Builder& add, const Application& call) {
  const std::optional<Shaped> x = CutIntoHeads(call.inputs[0], call.node.GetOr<int64_t>("num_heads", 0));
  if (!x || !x->shape[3].is_constant()) return {};
  const int64_t depth = x->shape[3].constant();
  const auto given = call.node.GetOr<int64_t>("rotary_embedding_dim", 0);
  const int64_t rotated = given != 0 ? given : depth;
  const int64_t pairs = rotated / 2;
  if (rotated <= 0 || rotated > depth || rotated % 2 != 0) return {};
  std::vector<Shaped> tables;
  for (const int i : {1, 2}) {
    Shaped table = call.inputs[3].is_given() ? add("Gather", {call.inputs[i], call.inputs[3]}) : call.inputs[i];
    if (table.shape.size() != 3 || table.shape[2] != pairs) return {};
    table.shape.insert(table.shape.begin() + (call.inputs[0].shape.size() == 3 ? 2 : 1), 1);
    tables.push_back(std::move(table));
  }
  const auto part = [&](int64_t start, int64_t end, int64_t step) {
    const auto list = [](int64_t value) { return Shaped::OfSizes({value}); };
    return add("Slice", {*x, list(start), list(end), list(3), list(step)});
  };
  const bool is_interleaved = call.node.GetOr<int64_t>("interleaved", 0) != 0;
  const Shaped a = is_interleaved ? part(0, rotated, 2) : part(0, pairs, 1);
  const Shaped b = is_interleaved ? part(1, rotated, 2) : part(pairs, rotated, 1);
  std::vector<Shaped> halves = {add("Sub", {add("Mul", {a, tables[0]}), add("Mul", {b, tables[1]})}),
                                add("Add", {add("Mul", {a, tables[1]}), add("Mul", {b, tables[0]})})};
  if (!halves[1].is_given()) return {};
  Shape shape = halves[0].shape;
  shape[3] = rotated;
  for (Shaped& half : halves) half.shape = is_interleaved ? Shape{Product(half.shape), 1} : half.shape;
  const Shaped y = InShape(Along(add, "Concat", halves, is_interleaved ? 1 : 3), shape);
  return rotated == depth ? y : Along(add, "Concat", {y, part(rotated, depth, 1)}, 3);
}

void SpellAt(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  if (egraph.analysis().options().spelled_out.empty()) return;
  for (const ENode node : egraph.Nodes(id)) {
    const Operation* operation = egraph.OperationOf(node, "Attention|RotaryEmbedding");
    if (operation == nullptr || !egraph.analysis().options().spelled_out.contains(operation->name())) continue;
    Application call = ApplicationOf(egraph, *operation, node.children);
    call.inputs.resize(7);
    const bool is_attention = operation->name() == "Attention";
    if (is_attention && !IsPlain(egraph, call, absl::MakeSpan(operation->types).subspan(operation->operands))) continue;
    if (!offers.Admit({egraph.data(id).root, node.op.index})) continue;
    actions.push_back([=](TensorEGraph& g) {
      Builder add(g, id);
      const std::vector<Shaped> results =
          is_attention ? SpellAttention(g, add, call) : std::vector{SpellRotation(add, call)};
      for (uint32_t i = 0; i < std::min<size_t>(results.size(), call.results); ++i) {
        if (results[i].is_given())
          add.Equate(call.results == 1 ? id : g.Add({Term::Kind::kResult, i}, {id}), results[i]);
      }
    });
  }
}

}  // namespace

Rule SpellOutAttention() { return OnClasses("spell-out-attention", 0, SpellAt); }

}  // namespace untwist::internal
