#include "extract/target/neighbours.h"

#include "extract/target/graph_cost.h"
#include "extract/target/patterns.h"
#include "extract/target/quantized_units.h"

namespace untwist::internal {
namespace {

template <typename Key>
double PriceAt(const absl::flat_hash_map<Key, double>& prices, const Key& key) {
  const auto found = prices.find(key);
  return found == prices.end() ? 0 : found->second;
}

}  // namespace

Neighbours::Neighbours(const Model& model, const Inference& inference, const Loaded& loaded, const CostModel& costs)
    : egraph_(loaded.egraph) {
  const BreakPrices patterns = FindPatterns(model, inference, costs);
  for (const Source::Value& value : loaded.source.values) {
    const double price = PriceAt(patterns, value.name);
    if (price > 0) break_prices_.emplace(egraph_.data(value.id).root, price);
  }
  for (const Source::Use& use : loaded.source.uses) {
    if (const double price = CostOfBodies(model, inference, *use.node, costs); price > 0)
      body_prices_[use.term] = price;
  }
  FindBoundaries(loaded.source);
  PricePairs(loaded.source, inference, costs);
}

void Neighbours::FindBoundaries(const Source& source) {
  const auto add = [&](Id id) { boundaries_.insert(egraph_.data(id).root); };
  for (const Source::Rearrangement& node : source.rearrangements) add(source.values[node.to].id);
  for (const int root : source.roots) add(source.values[root].id);
  for (uint32_t input = 0; input < egraph_.tables().inputs.size(); ++input) {
    add(*egraph_.Lookup({Term::Kind::kInput, input}, {}));
  }
  for (const Source::Use& use : source.uses) {
    if (!use.node->Is("MatMul") && !use.node->Is("Gemm") && !use.node->Is("Conv")) continue;
    for (const Id operand : use.operands) add(operand);
  }
}

void Neighbours::PricePairs(const Source& source, const Inference& inference, const CostModel& costs) {
  absl::flat_hash_map<Id, Id> integers;  // By the root of a dequantized value: that of its integers.
  for (const Source::Use& use : source.uses) {
    if (!OpensUnits(*use.node, inference, egraph_.opset())) continue;
    may_open_units_ = true;
    const ClassData& result = egraph_.data(source.values[use.results[0]].id);
    if (!result.is_weight) pair_prices_[result.root] = PriceOfPair(result.type, result.size, costs);
    integers[result.root] = egraph_.data(use.operands[0]).root;
  }
  // A QuantizeLinear to another scale stays, and closes the unit by itself.
  for (const Source::Use& use : source.uses) {
    if (!use.node->Is("QuantizeLinear") || use.operands.empty() || use.results.empty() || use.results[0] < 0) continue;
    const auto found = integers.find(egraph_.data(use.operands[0]).root);
    if (found != integers.end() && found->second != egraph_.data(source.values[use.results[0]].id).root) {
      pair_prices_.erase(found->first);
    }
  }
}

bool Neighbours::Allows(const Newcomer& newcomer) const {
  const auto is_inside = [&](Id id) { return break_prices_.contains(egraph_.data(id).root); };
  const bool is_product = IsAmong(newcomer.operation.name(), "Conv|Gemm");
  return !(is_product && is_inside(newcomer.operands[0])) && IsLegal(newcomer);
}

double Neighbours::OnRearranging(Id id) const {
  if (id == egraph::kNoId) return 0;
  return PriceAt(break_prices_, egraph_.data(id).root) + PriceAt(pair_prices_, egraph_.data(id).root);
}

double Neighbours::OnComputing(Id id, Term term) const {
  const double broken = PriceAt(break_prices_, egraph_.data(id).root);
  return PriceAt(body_prices_, term) +
         (broken > 0 && BreaksPattern(egraph_.tables().operations[term.index]) ? broken : 0);
}

}  // namespace untwist::internal
