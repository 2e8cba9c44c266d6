// Finds rotary embeddings. The two numbers of a pair lie half a head apart, or side by side.
#include <algorithm>
#include <array>
#include <utility>

#include "rules/copies/selection.h"
#include "rules/fusions/fusions.h"
#include "rules/fusions/indices.h"

namespace untwist::internal {
namespace {

using Step = IndexSpace::Step;

constexpr int kDeepestTable = 8;

// The pairs of `x` lie along the index `pair`. If a table has that index, it holds the same at both places.
struct Rotation {
  IndexSpace space;
  Indexed result, x;
  std::array<Indexed, 2> tables;  // Cosines and sines.
  int pair;
};

// The index along which the Concat joins two equal parts.
std::optional<int> PairOf(const Step& concat) {
  const std::optional<Joint> joint = JointOf(concat.operation);
  return joint && joint->sizes == Shape{1, 1} ? std::optional(concat.acted_on.at(0)) : std::nullopt;
}

// Whether `selection` takes the first or second number of each pair, where those are `distance` apart.
bool TakesHalf(const Selection& selection, const Dim& distance, int half) {
  const Dim run = ExactDiv(distance, selection.inner).value_or(0);
  if (!run.is_constant() || run == 0 || selection.size % (2 * run.constant()) != 0) return false;
  Ints wanted = Iota(selection.size);
  std::erase_if(wanted, [&](int64_t index) { return index / run.constant() % 2 != half; });
  return selection.indices == wanted;
}

// The class of which `id` is that half, as `concat` would put it back.
std::optional<Id> WholeOf(const TensorEGraph& egraph, Id id, const Step& concat, int half) {
  for (const ENode node : egraph.Nodes(id)) {
    const bool is_part = node.op.kind == Term::Kind::kResult;
    const ENode source = is_part ? *egraph.Nodes(node.children[0]).begin() : node;
    const std::vector<Selection> parts = SelectionsOf(egraph, egraph.OperationOf(source), source.children);
    if (parts.empty()) continue;
    const Selection& part = parts[is_part ? node.op.index : 0];
    if (TakesHalf(part, JointOf(concat.operation)->inner, half)) return part.x;
  }
  return std::nullopt;
}

// `x` as [outer, 2, inner] around `pair`, which it has.
Shape AroundPair(const IndexSpace& space, const Indexed& x, int pair) {
  const Indices order = space.Leaves(x.indices);
  const auto place = std::ranges::find(order, pair);
  return {space.SizeOf({order.begin(), place}), 2, space.SizeOf({place + 1, order.end()})};
}

bool IsAlikeAlong(const TensorEGraph& egraph, const IndexSpace& space, const Indexed& x, int pair, int depth) {
  if (std::ranges::count(space.Leaves(x.indices), pair) == 0) return true;
  if (const std::optional<Tensor> value = egraph.ValueOf(x.id)) {
    const std::optional<Ints> dims = ToInts(AroundPair(space, x, pair));
    const auto half = [&](int i) {
      return value->Strided({(*dims)[0], (*dims)[2]}, {2 * (*dims)[2], 1}, i * (*dims)[2]);
    };
    return dims && CountElements(*dims) == value->size() && half(0) == half(1);
  }
  constexpr absl::string_view kPassing = "Cos|Sin|Cast|Neg|Mul|Div|Add|Expand|Slice|Gather|Concat";
  return depth > 0 && std::ranges::any_of(space.Sources(x, kPassing), [&](const Step& step) {
           if (PairOf(step) == pair) return step.operands[0].id == step.operands[1].id;
           return std::ranges::count(step.space.Leaves(step.acted_on), pair) == 0 &&
                  std::ranges::all_of(step.operands, [&](const Indexed& operand) {
                    return IsAlikeAlong(egraph, step.space, operand, pair, depth - 1);
                  });
         });
}

// Each way to read `x` as `factor * table`.
struct Factored {
  IndexSpace space;
  Indexed factor, table;
};

std::vector<Factored> ProductsOf(const IndexSpace& space, const Indexed& x) {
  std::vector<Factored> products;
  for (const Step& step : space.Sources(x, "Mul")) {
    for (const int port : {0, 1}) products.push_back({step.space, step.operands[port], step.operands[1 - port]});
  }
  return products;
}

// x * cos + concat(-x2, x1) * sin
std::optional<Rotation> FromSum(const TensorEGraph& egraph, const Step& sum, int port) {
  for (const Factored& turned : ProductsOf(sum.space, sum.operands[port])) {
    for (const Step& concat : turned.space.Sources(turned.factor, "Concat")) {
      const std::optional<Id> x = PairOf(concat) ? WholeOf(egraph, concat.operands[1].id, concat, 0) : std::nullopt;
      const auto negates_second = [&](const ENode& node) {
        return egraph.OperationOf(node, "Neg") != nullptr && WholeOf(egraph, node.children[0], concat, 1) == x;
      };
      const auto nodes = egraph.Nodes(concat.operands[0].id);
      if (!x || std::none_of(nodes.begin(), nodes.end(), negates_second)) continue;
      for (Factored& straight : ProductsOf(concat.space, sum.operands[1 - port])) {
        const Indexed whole = {*x, concat.result.indices};
        if (!straight.space.AreSame(straight.factor, whole)) continue;
        return Rotation{straight.space, sum.result, whole, {straight.table, turned.table}, *PairOf(concat)};
      }
    }
  }
  return std::nullopt;
}

// concat(x1 * cos - x2 * sin, x2 * cos + x1 * sin)
std::optional<Rotation> FromConcat(const TensorEGraph& egraph, const Step& concat) {
  if (!PairOf(concat)) return std::nullopt;
  IndexSpace space = concat.space;
  std::optional<Id> x;
  // The table by which `term` multiplies that half of x.
  const auto table_of = [&](const Indexed& term, int half) -> std::optional<Indexed> {
    for (const Factored& product : ProductsOf(space, term)) {
      const std::optional<Id> whole = WholeOf(egraph, product.factor.id, concat, half);
      if (!whole || x.value_or(*whole) != *whole ||
          product.space.Leaves(product.factor.indices) != product.space.Leaves(concat.operands[0].indices)) {
        continue;
      }
      x = whole;
      space = product.space;
      return product.table;
    }
    return std::nullopt;
  };
  const std::vector<Step> differences = space.Sources(concat.operands[0], "Sub");
  if (differences.empty()) return std::nullopt;
  space = differences[0].space;
  const std::optional<Indexed> cosines = table_of(differences[0].operands[0], 0);
  const std::optional<Indexed> sines = table_of(differences[0].operands[1], 1);
  if (!cosines || !sines) return std::nullopt;
  for (const Step& sum : space.Sources(concat.operands[1], "Add")) {
    for (const int port : {0, 1}) {
      space = sum.space;
      const std::optional<Indexed> again = table_of(sum.operands[port], 1);
      const std::optional<Indexed> other = table_of(sum.operands[1 - port], 0);
      if (!again || !other || !space.AreSame(*again, *cosines) || !space.AreSame(*other, *sines)) continue;
      return Rotation{space, concat.result, {*x, concat.result.indices}, {*cosines, *sines}, *PairOf(concat)};
    }
  }
  return std::nullopt;
}

// The operator on `x`, which is `rotation.x` in some layout. The heads are the last index that the tables lack.
void AddRotation(TensorEGraph& egraph, const Rotation& rotation, const Indexed& x) {
  const IndexSpace& space = rotation.space;
  const Indices order = space.Leaves(x.indices);
  const Indices tabled = space.Leaves(Joined({rotation.tables[0].indices, rotation.tables[1].indices}));
  const bool is_interleaved = order.back() == rotation.pair;
  if (order.size() < 2 || !Without(tabled, order).empty()) return;
  const auto first = is_interleaved ? order.end() - 2 : std::ranges::find(order, rotation.pair);
  const Indices head(first, order.end());
  const Indices pairs = Without(head, {rotation.pair});
  if (!Without(pairs, tabled).empty() || !space.SizeOf(pairs).is_constant()) return;

  const Indices outer(order.begin(), first);
  const Indices shared = Without(outer, tabled);
  const Indices heads = shared.empty() ? shared : Indices{shared.back()};
  const Indices places = Without(outer, heads);
  const bool has_rank_3 = heads.empty() || (heads[0] == outer.back() && space.SizeOf(heads).is_constant());
  const auto batches = has_rank_3 ? (places.size() > 1 ? 1 : 0) : std::ranges::find(outer, heads[0]) - outer.begin();
  const Indices batch(places.begin(), places.begin() + batches);
  const Indices sequence = Without(places, batch);

  Builder add(egraph, rotation.result.id);
  Application call = {{"RotaryEmbedding"}};
  if (is_interleaved) call.node.Set("interleaved", int64_t{1});
  if (has_rank_3) call.node.Set("num_heads", space.SizeOf(heads).constant());
  call.inputs = {has_rank_3 ? space.Arranged(egraph, add, x, {batch, sequence, Joined({heads, head})})
                            : space.Arranged(egraph, add, x, {batch, heads, sequence, head})};
  for (const Indexed& table : rotation.tables) {
    Shaped half = space.Spread(egraph, table, Joined({places, head}));
    const int64_t axis = std::ssize(places) + (is_interleaved ? 1 : 0);
    const auto list = [](int64_t value) { return Shaped::OfSizes({value}); };
    if (half.shape[axis] != 1) half = add("Slice", {half, list(0), list(1), list(axis)});
    if (!half.is_given()) return;
    half.shape.erase(half.shape.begin() + axis);
    call.inputs.push_back(space.Grouped(add, half, {batch, sequence, pairs}));
  }
  add.Equate(space.Spread(egraph, rotation.result, order).id, add.Results(std::move(call))[0]);
}

void RotateAt(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const Offers::Key key = Offers::OfFamilies(egraph, {site.ports.back()});
  const ClassData& data = egraph.data(site.ports.back());
  if (!IsFloat(data.type) || BitsOf(data.type) > 32 || data.is_exact || !offers.IsOpen(key)) return;
  const std::optional<Step> step = IndexSpace::Start(egraph, site);
  if (!step) return;
  const bool is_sum = site.operation->name() == "Add";
  std::optional<Rotation> rotation = is_sum ? FromSum(egraph, *step, 1) : FromConcat(egraph, *step);
  if (is_sum && !rotation) rotation = FromSum(egraph, *step, 0);
  if (!rotation) return;
  IndexSpace& space = rotation->space;
  const auto is_alike = [&](const Indexed& table) {
    return IsAlikeAlong(egraph, space, table, rotation->pair, kDeepestTable);
  };
  // A table that enlarges x at run time would leave it with other sizes than the result.
  if (egraph.data(rotation->x.id).size != data.size || !std::ranges::all_of(rotation->tables, is_alike)) return;
  offers.Admit(key);
  for (const Id member : {rotation->x.id, egraph.Find(egraph.data(rotation->x.id).root)}) {
    const std::optional<Indexed> x = space.Viewed(rotation->x, member);
    if (!x) continue;
    // The input's shapes tell the batch from the heads and the sequence.
    for (const uint32_t shape : egraph.data(member).shapes) space.Cut(x->indices, egraph.tables().sizes[shape]);
    actions.push_back([rotation = *rotation, x = *x](TensorEGraph& g) { AddRotation(g, rotation, x); });
  }
}

bool WantsRotation(const TensorEGraph& egraph) { return IsWanted(egraph, "RotaryEmbedding"); }

}  // namespace

Rule FuseRotaryEmbedding() { return OnEverySite("fuse-rotary-embedding", "Add|Concat", WantsRotation, RotateAt); }

}  // namespace untwist::internal
