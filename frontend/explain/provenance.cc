#include "frontend/explain/provenance.h"

#include "absl/container/flat_hash_set.h"

namespace untwist::internal {

std::vector<Rule> Provenance::Watch(std::vector<Rule> rules) {
  for (Rule& rule : rules) {
    const auto index = static_cast<int>(names_.size());
    names_.push_back(rule.name);
    rule.search = [this, index, search = std::move(rule.search)](const TensorEGraph& egraph,
                                                                 absl::Span<const Id> classes, Actions& actions) {
      if (index == 0) Note(egraph, -1);  // What loading or rebuilding did.
      search(egraph, classes, actions);
      if (!actions.empty()) actions.push_back([this, index](TensorEGraph& g) { Note(g, index); });
    };
  }
  return rules;
}

void Provenance::Note(const TensorEGraph& egraph, int rule) {
  const bool is_first = ids_ == 0;
  absl::flat_hash_set<Id> seen;
  for (; ids_ < egraph.id_count(); ++ids_) {
    const auto id = static_cast<Id>(ids_);
    if (is_first && egraph.data(id).root == id) loaded_.push_back(id);
    if (rule < 0 || !seen.insert(egraph.Find(id)).second) continue;
    for (const ENode node : egraph.Nodes(id)) {
      if (node.op.kind == Term::Kind::kView) continue;
      made_.push_back({{node.op, {node.children.begin(), node.children.end()}}, rule});
    }
  }
  std::erase_if(loaded_, [&](Id id) {
    if (egraph.data(id).root == id) return false;
    if (rule >= 0) joined_.emplace_back(id, rule);
    return true;
  });
}

absl::flat_hash_map<Provenance::Key, std::string> Provenance::Makers(const TensorEGraph& egraph) const {
  absl::flat_hash_map<Key, std::string> makers;
  for (auto [key, rule] : made_) {
    for (Id& child : key.second) child = egraph.Find(child);
    makers.try_emplace(std::move(key), names_[rule]);
  }
  return makers;
}

absl::flat_hash_map<Id, std::vector<std::string>> Provenance::Joiners(const TensorEGraph& egraph) const {
  absl::flat_hash_map<Id, std::vector<std::string>> joiners;
  for (const auto& [id, rule] : joined_) joiners[egraph.data(id).root].push_back(names_[rule]);
  return joiners;
}

}  // namespace untwist::internal
