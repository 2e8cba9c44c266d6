#include "frontend/explain/remaining.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/str_cat.h"
#include "extract/choose/layouts.h"
#include "frontend/api/wording.h"
#include "frontend/explain/attention.h"
#include "frontend/explain/holders.h"
#include "frontend/explain/missing_shapes.h"

namespace untwist::internal {
namespace {

// The extractor runs once more for each Transpose, until it has gone through this many e-nodes in all.
constexpr size_t kMostWork = 2'000'000;

// Asks the extractor what it would choose without one Transpose.
class Alternatives {
 public:
  explicit Alternatives(const Search& search)
      : search_(search), egraph_(search.loaded.egraph), origins_(search.priced.origins()) {
    for (const Source::Rearrangement& node : origins_.source().rearrangements) {
      if (node.layout.is_identity()) continue;
      targets_.insert(TargetOf(node));
      families_.insert(egraph_.data(TargetOf(node)).root);
    }
    with_all_ = Choose([&](Id to) { return families_.contains(egraph_.data(to).root); });
  }

  void Explain(const Source::Rearrangement& node, Remaining& transpose) const {
    const Id target = TargetOf(node);
    const std::optional<LayoutChoice> without = Choose([&](Id to) {
      const Id family = egraph_.data(to).root;
      return family == egraph_.data(target).root ? to != target && targets_.contains(to) : families_.contains(family);
    });
    if (!with_all_ || !without) return;
    transpose.alternative = std::round(without->cost - with_all_->cost);
    transpose.alternative_changes = ChangesIn(without->plan);
  }

 private:
  Id TargetOf(const Source::Rearrangement& node) const { return egraph_.Find(origins_.source().values[node.to].id); }

  std::optional<LayoutChoice> Choose(std::function<bool(Id)> may_view) const {
    const auto solve = [](const SupplyProblem& problem) { return SolveSupply(problem); };
    absl::StatusOr<LayoutChoice> choice = ChooseLayouts(search_.priced, solve, {std::move(may_view)});
    return choice.ok() ? std::optional(*std::move(choice)) : std::nullopt;
  }

  // The nodes whose work `plan` does in another way than the choice with all Transposes does.
  std::vector<Mention> ChangesIn(const Plan& plan) const {
    absl::flat_hash_set<std::pair<Term, std::vector<Id>>> usual;
    for (const Plan::Step& step : with_all_->plan.steps) usual.insert({step.term, step.children});
    std::vector<Mention> changes;
    for (const Plan::Step& step : plan.steps) {
      if (step.term.kind != Term::Kind::kOperation || step.results.empty()) continue;
      if (usual.contains(std::pair(step.term, step.children))) continue;
      const auto producers = origins_.ProducersOf(plan.buffers[step.results[0]].eclass);
      if (!producers.empty()) changes.push_back(MentionOf(*producers[0]->node));
    }
    return changes;
  }

  const Search& search_;
  const TensorEGraph& egraph_;
  const Origins& origins_;
  absl::flat_hash_set<Id> targets_;   // The classes that the graph's Views make.
  absl::flat_hash_set<Id> families_;  // Their roots.
  std::optional<LayoutChoice> with_all_;
};

// One that the e-graph holds as an operator like any other.
Remaining ExplainFixed(const Search& search, const Wiring& wiring, const Source::Use& use) {
  const Operation& operation = search.loaded.egraph.tables().operations[use.term.index];
  Remaining transpose = {.subject = MentionOf(*use.node),
                         .cost = search.costs.OfOperation(operation, std::vector<bool>(use.operands.size()))};
  if (operation.op == nullptr) {
    transpose.remark = "This form of it, or the model's opset, is unknown to untwist.";
  } else if (std::optional<Holder> missing = MissingShapeAt(*use.node, search, wiring)) {
    transpose.holders.push_back(*std::move(missing));
  } else {
    transpose.remark = "Its operand is empty, or has a type or sizes that are not rearranged.";
  }
  return transpose;
}

// A change of layout spreads to all readers and writers, so what stops it may be anywhere.
Holder::Place PlaceOf(const Holder& holder, const std::string& transposed, const Wiring& wiring) {
  const Mention& subject = holder.subject;
  const int node = wiring.WriterOf(subject.value);
  if (!subject.is_output && wiring.DependsOn(wiring.WriterOf(transposed), subject.value)) return Holder::Place::kAbove;
  const bool is_below = subject.value == transposed || (node != kNoNode && wiring.DependsOn(node, transposed));
  return is_below ? Holder::Place::kBelow : Holder::Place::kAside;
}

// Orders its holders by their places, each once.
void PlaceHolders(Remaining& transpose, const Wiring& wiring) {
  absl::flat_hash_set<std::string> seen;
  std::erase_if(transpose.holders, [&](const Holder& holder) { return !seen.insert(holder.subject.text).second; });
  for (Holder& holder : transpose.holders) holder.place = PlaceOf(holder, transpose.subject.value, wiring);
  std::ranges::stable_sort(transpose.holders, {}, &Holder::place);
}

}  // namespace

std::vector<Remaining> ExplainRemaining(const Search& search, int max_layouts) {
  const TensorEGraph& egraph = search.loaded.egraph;
  const Source& source = search.loaded.source;
  const auto cost_of = [&](const Source::Rearrangement* node) {
    const ClassData& data = egraph.data(source.values[node->to].id);
    return node->layout.is_identity() ? search.costs.OfReshape(data.type, data.size)
                                      : search.costs.OfView(data.type, node->layout);
  };
  std::vector<const Source::Rearrangement*> nodes;
  for (const Source::Rearrangement& node : source.rearrangements) {
    if (node.node->Is("Transpose")) nodes.push_back(&node);
  }
  std::ranges::stable_sort(nodes, std::greater(), cost_of);

  std::vector<Remaining> remaining;
  const Wiring wiring(search.model.graph, search.priced.inference());
  const HolderSearch holders(search, wiring, max_layouts);
  const Alternatives alternatives(search);
  for (const Source::Rearrangement* node : nodes) {
    const std::string shapes =
        absl::StrCat(ToString(source.values[node->from].shape), " -> ", ToString(source.values[node->to].shape));
    Remaining& transpose = remaining.emplace_back(
        Remaining{.subject = MentionOf(*node->node), .shapes = Printable(shapes), .cost = cost_of(node)});
    if (node->layout.is_identity()) {
      transpose.remark = "It moves only axes of size 1, and nothing in its place is cheaper.";
      continue;
    }
    transpose.holders = holders.OfOperand(*node);
    const std::vector<Holder> of_result = holders.OfResult(*node);
    const bool could_move = transpose.holders.empty() || of_result.empty();
    transpose.holders.insert(transpose.holders.end(), of_result.begin(), of_result.end());
    const bool is_priced = remaining.size() * egraph.node_count() <= kMostWork;
    if (is_priced) alternatives.Explain(*node, transpose);
    if (!transpose.alternative && could_move) {
      transpose.remark = is_priced ? "It could move, but every graph without it transposes another tensor instead."
                                   : "It could move. In a graph this large, only dearer ones have that priced.";
    }
  }
  for (const Source::Use& use : source.uses) {
    if (use.node->Is("Transpose") && !use.node->outputs.empty()) remaining.push_back(ExplainFixed(search, wiring, use));
  }
  const std::vector<bool> is_of_attention = AttentionNodes(search.model, search.priced.inference(), wiring);
  const std::string key = KeyOf(search.model.graph);
  for (Remaining& transpose : remaining) {
    transpose.graph = key;
    const int node = wiring.WriterOf(transpose.subject.value);
    if (node == kNoNode) continue;
    transpose.is_of_attention = is_of_attention[node];
    PlaceHolders(transpose, wiring);
  }
  return remaining;
}

}  // namespace untwist::internal
