#include "frontend/explain/makers.h"

#include <algorithm>

namespace untwist::internal {

Makers::Makers(const Search& search, const Provenance& provenance)
    : egraph_(search.loaded.egraph),
      origins_(search.priced.origins()),
      plan_(search.extraction.plan),
      makers_(provenance.Makers(egraph_)),
      joiners_(provenance.Joiners(egraph_)) {}

std::vector<std::string> Makers::Of(const Plan::Step& step) const {
  const std::string* maker = MakerOf(step.term, step.children);
  if (maker == nullptr) return {};
  std::vector<std::string> rules = {*maker};
  if (step.term.kind != Term::Kind::kOperation) return rules;
  const Id result = plan_.buffers[step.results[0]].eclass;
  const std::string& op = egraph_.tables().operations[step.term.index].name();
  const auto is_alike = [&](const Source::Use* use) { return use->node->Is(op); };
  if (std::ranges::any_of(origins_.ProducersOf(result), is_alike)) return rules;
  for (const Id member : egraph_.Family(result)) {
    for (const ENode node : egraph_.Nodes(member)) {
      const Operation* operation = egraph_.OperationOf(node);
      if (operation == nullptr || operation->name() != op) continue;
      if (const std::string* other = MakerOf(node.op, node.children)) rules.push_back(*other);
    }
  }
  return rules;
}

std::vector<std::string> Makers::JoinersOf(Id id) const {
  const auto found = joiners_.find(egraph_.data(id).root);
  return found == joiners_.end() ? std::vector<std::string>() : found->second;
}

// Null for what the input had.
const std::string* Makers::MakerOf(Term term, absl::Span<const Id> children) const {
  if (!origins_.UsesOf(term, children).empty()) return nullptr;
  const auto found = makers_.find(Provenance::Key{term, {children.begin(), children.end()}});
  return found == makers_.end() ? nullptr : &found->second;
}

}  // namespace untwist::internal
