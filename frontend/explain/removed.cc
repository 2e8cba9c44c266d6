#include "frontend/explain/removed.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "extract/choose/origins.h"
#include "extract/extract.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;
using Rules = std::set<std::string>;

// Compares the input with the plan around the family of each Transpose.
class Comparison {
 public:
  Comparison(const Search& search, const Makers& makers)
      : egraph_(search.loaded.egraph),
        source_(search.loaded.source),
        origins_(search.priced.origins()),
        plan_(search.extraction.plan),
        makers_(makers) {
    IndexInput();
    IndexPlan();
    for (const Node& node : search.extraction.model.graph.nodes) {
      if (node.Is("DepthToSpace") || node.Is("SpaceToDepth")) shuffled_.insert(node.outputs[0]);
    }
  }

  // Nothing if it stays.
  std::optional<Removed> Explain(const Source::Rearrangement& node) {
    Removed removed = {MentionOf(*node.node)};
    const Id to = ClassOf(node.to);
    if (node.layout.is_identity()) {
      removed.remark = "it moved only axes of size 1";
    } else if (!viewed_.contains(to)) {
      const Rules rules = RulesAround(ClassOf(node.from), to);
      removed.rules.assign(rules.begin(), rules.end());
      removed.remark = "no output needs its values";
    } else if (std::ranges::any_of(origins_.ValuesOf(to), [&](const auto* v) { return shuffled_.contains(v->name); })) {
      removed.rules = {composition_};
    } else if (kept_.insert(to).second) {
      return std::nullopt;
    } else {
      removed.remark = "another Transpose gives the same tensor";
    }
    return removed;
  }

 private:
  Id ClassOf(int value) const { return egraph_.Find(source_.values[value].id); }
  Id FamilyOf(Id id) const { return egraph_.data(id).root; }
  Id ResultOf(const Plan::Step& step) const { return plan_.buffers[step.results[0]].eclass; }

  void IndexInput() {
    for (const Source::Rearrangement& node : source_.rearrangements) {
      if (node.layout.is_identity()) continue;
      view_sources_.insert(ClassOf(node.from));
      view_targets_.insert(ClassOf(node.to));
      next_[FamilyOf(ClassOf(node.from))].push_back(FamilyOf(ClassOf(node.to)));
    }
    for (const Source::Use& use : source_.uses) {
      for (const int result : use.results) {
        if (result < 0) continue;
        written_.insert(ClassOf(result));
        for (const Id operand : use.operands) {
          reads_.insert({egraph_.Find(operand), FamilyOf(ClassOf(result))});
          next_[FamilyOf(operand)].push_back(FamilyOf(ClassOf(result)));
        }
      }
    }
  }

  void IndexPlan() {
    for (const Plan::Step& step : plan_.steps) {
      if (step.results.empty() || ResultOf(step) == egraph::kNoId) continue;
      if (step.term.kind == Kind::kView) {
        viewed_.insert(ResultOf(step));
        continue;
      }
      for (const int result : step.results) writers_[FamilyOf(plan_.buffers[result].eclass)].push_back(&step);
      for (const Id child : step.children) readers_[FamilyOf(child)].push_back(&step);
    }
  }

  Rules RulesAround(Id from, Id to) {
    if (egraph_.data(to).constant) return {FoldConstants().name};
    const Id family = FamilyOf(to);
    const std::vector<std::string> joiners = makers_.JoinersOf(family);
    Rules rules(joiners.begin(), joiners.end());
    if (view_targets_.contains(from) || view_sources_.contains(to)) rules.insert(composition_);
    for (const Plan::Step* step : writers_[family]) {
      if (!written_.contains(ResultOf(*step))) AddMakers(*step, rules);
    }
    for (const Plan::Step* step : readers_[family]) {
      const auto is_new = [&](Id child) {
        return FamilyOf(child) == family && !reads_.contains({child, FamilyOf(ResultOf(*step))});
      };
      if (std::ranges::any_of(step->children, is_new)) AddMakers(*step, rules);
    }
    if (writers_[family].empty() || rules.empty()) AddMakersBelow(family, rules);
    return rules;
  }

  // The plan lacks the tensor, so what it has in place of its readers did the work.
  void AddMakersBelow(Id first, Rules& rules) {
    std::vector<Id> stack = {first};
    absl::flat_hash_set<Id> seen = {first};
    while (!stack.empty()) {
      const Id family = stack.back();
      stack.pop_back();
      for (const Id next : next_[family]) {
        if (!seen.insert(next).second) continue;
        if (writers_[next].empty()) stack.push_back(next);
        for (const Plan::Step* step : writers_[next]) AddMakers(*step, rules);
      }
    }
  }

  void AddMakers(const Plan::Step& step, Rules& rules) const {
    for (std::string& rule : makers_.Of(step)) rules.insert(std::move(rule));
  }

  const TensorEGraph& egraph_;
  const Source& source_;
  const Origins& origins_;
  const Plan& plan_;
  const std::string composition_ = ComposeViews().name;
  const Makers& makers_;

  // Of the input.
  absl::flat_hash_set<Id> view_sources_;
  absl::flat_hash_set<Id> view_targets_;
  absl::flat_hash_set<Id> written_;
  absl::flat_hash_set<std::pair<Id, Id>> reads_;   // A class, and a family that is made of it.
  absl::flat_hash_map<Id, std::vector<Id>> next_;  // From family to family.

  // Of the plan. Steps are listed by family.
  absl::flat_hash_set<Id> viewed_;
  absl::flat_hash_set<std::string> shuffled_;
  absl::flat_hash_map<Id, std::vector<const Plan::Step*>> writers_;
  absl::flat_hash_map<Id, std::vector<const Plan::Step*>> readers_;

  absl::flat_hash_set<Id> kept_;
};

}  // namespace

std::vector<Removed> ExplainRemoved(const Search& search, const Makers& makers) {
  absl::flat_hash_map<const Node*, const Source::Rearrangement*> views;
  for (const Source::Rearrangement& node : search.loaded.source.rearrangements) views[node.node] = &node;
  absl::flat_hash_set<const Node*> fixed;
  for (const Source::Use& use : search.loaded.source.uses) fixed.insert(use.node);

  Comparison comparison(search, makers);
  std::vector<Removed> removed;
  for (const Node& node : search.model.graph.nodes) {
    if (!node.Is("Transpose") || node.outputs.empty() || fixed.contains(&node)) continue;
    const auto view = views.find(&node);
    if (view == views.end()) {
      removed.push_back({.subject = MentionOf(node), .remark = "no output needs its values"});
    } else if (std::optional<Removed> entry = comparison.Explain(*view->second)) {
      removed.push_back(*std::move(entry));
    }
  }
  const std::string key = KeyOf(search.model.graph);
  for (Removed& entry : removed) entry.graph = key;
  return removed;
}

}  // namespace untwist::internal
