#include "frontend/explain/lineage.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "frontend/explain/explanation.h"
#include "frontend/explain/rule_words.h"
#include "frontend/explain/wiring.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

std::vector<std::string> ValuesOf(const Graph& graph) {
  std::vector<std::string> names;
  for (const Declaration& input : graph.inputs) names.push_back(input.name);
  for (const Constant& constant : graph.constants) names.push_back(constant.name);
  for (const Node& node : graph.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  std::erase(names, "");
  return names;
}

// Between the steps of a layout that takes several, a buffer has no class of its own.
Id ClassAtOrBefore(int buffer, const Plan& plan) {
  while (plan.buffers[buffer].eclass == egraph::kNoId) buffer = plan.StepOf(buffer).operands[0];
  return plan.buffers[buffer].eclass;
}

void SetRule(const std::vector<std::string>& rules, std::string& rule) {
  const auto found = std::ranges::find_if_not(rules, OnlyMovesLayouts);
  if (rule.empty() && found != rules.end()) rule = *found;
}

}  // namespace

Lineage::Lineage(const Model& input) {
  ForEachGraph(input.graph, [&](const Graph& graph) {
    Scope& scope = scopes_[KeyOf(graph)];
    for (const std::string& name : ValuesOf(graph)) FamilyOf(name, scope.given);
    for (const Node& node : graph.nodes) {
      for (const std::string& name : ReadsOf(node)) FamilyOf(name, scope.given);
    }
    scope.latest = scope.given;
  });
}

void Lineage::Note(const Search& search, const Makers& makers) {
  const TensorEGraph& egraph = search.loaded.egraph;
  const Plan& plan = search.extraction.plan;
  Scope& scope = scopes_[KeyOf(search.model.graph)];
  FollowRenaming(search.model.graph, scope);

  absl::flat_hash_map<Id, int> families;  // By their roots.
  const auto family_of = [&](Id id) {
    const auto [found, is_new] = families.try_emplace(egraph.data(id).root);
    if (is_new) found->second = NewFamily();
    return Find(found->second);
  };
  for (const Source::Value& value : search.loaded.source.values) {
    Join(family_of(value.id), FamilyOf(value.name, scope.latest));
    SetRule(makers.JoinersOf(value.id), entries_[family_of(value.id)].joiner);
  }
  for (const Plan::Step& step : plan.steps) {
    if (step.term.kind != Term::Kind::kOperation || step.results.empty()) continue;
    const std::vector<std::string> rules = makers.Of(step);
    for (const int result : step.results) SetRule(rules, entries_[family_of(ClassAtOrBefore(result, plan))].maker);
  }

  // A name that the searched graph has means the same in the result. Any other is new, even if an earlier graph had it.
  const auto is_old = [&](const std::string& name) { return search.priced.inference().values.contains(name); };
  for (const std::string& name : ValuesOf(search.extraction.model.graph)) {
    if (!is_old(name)) scope.latest[name] = NewFamily();
  }
  for (const auto& [tensor, name] : search.extraction.names) {
    if (is_old(name) || plan.IsConstant(tensor.first)) continue;
    scope.latest[name] = family_of(ClassAtOrBefore(tensor.first, plan));
  }
  scope.emitted.clear();
  for (const Node& node : search.extraction.model.graph.nodes) {
    if (node.Is("Constant")) continue;
    scope.emitted.push_back({.op = node.op, .outputs = node.outputs});
    std::ranges::replace_if(scope.emitted.back().outputs, is_old, "");
  }
}

std::pair<Lineage::Families, Lineage::Families> Lineage::FamiliesOf(const Graph& before, const Graph& after) {
  Scope& scope = scopes_[KeyOf(before)];
  FollowRenaming(after, scope);
  std::pair<Families, Families> both;
  for (const std::string& name : ValuesOf(before)) both.first[name] = FamilyOf(name, scope.given);
  for (const std::string& name : ValuesOf(after)) both.second[name] = FamilyOf(name, scope.latest);
  return both;
}

int Lineage::NewFamily() {
  const auto family = static_cast<int>(entries_.size());
  entries_.push_back({family});
  return family;
}

int Lineage::Find(int family) {
  while (entries_[family].parent != family) family = entries_[family].parent = entries_[entries_[family].parent].parent;
  return family;
}

// Both are roots.
void Lineage::Join(int a, int b) {
  if (a == b) return;
  Entry& kept = entries_[b];
  entries_[a].parent = b;
  if (kept.maker.empty()) kept.maker = entries_[a].maker;
  if (kept.joiner.empty()) kept.joiner = entries_[a].joiner;
}

int Lineage::FamilyOf(const std::string& name, Families& families) {
  const auto [found, is_new] = families.try_emplace(name);
  if (is_new) found->second = NewFamily();
  return Find(found->second);
}

// A body that goes back into its node keeps the order of its nodes, but its new values get other names.
void Lineage::FollowRenaming(const Graph& graph, Scope& scope) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes) {
    if (!node.Is("Constant")) nodes.push_back(&node);
  }
  const auto is_alike = [](const Node* a, const Node& b) {
    return a->op == b.op && a->outputs.size() == b.outputs.size();
  };
  if (!std::ranges::equal(nodes, scope.emitted, is_alike)) return;
  Families renamed;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (size_t port = 0; port < nodes[i]->outputs.size(); ++port) {
      const std::string& old = scope.emitted[i].outputs[port];
      if (!old.empty()) renamed[nodes[i]->outputs[port]] = scope.latest.at(old);
    }
  }
  for (const auto& [name, family] : renamed) scope.latest[name] = family;
  scope.emitted.clear();
}

}  // namespace untwist::internal
