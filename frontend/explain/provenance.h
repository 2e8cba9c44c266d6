// Which rule made each e-node. The e-graph keeps no such record, so this watches the rules as they run.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "rules/rules.h"

namespace untwist::internal {

class Provenance {
 public:
  using Key = std::pair<Term, std::vector<Id>>;

  // The rules do what `rules` do, and tell this object, which must outlive them. It watches one search, whose rules
  // it is given in the order in which they run.
  std::vector<Rule> Watch(std::vector<Rule> rules);

  // For each e-node that a rule added or found, with its children canonical: the first such rule.
  absl::flat_hash_map<Key, std::string> Makers(const TensorEGraph& egraph) const;

  // For each family that rules have joined others to, by its root: those rules.
  absl::flat_hash_map<Id, std::vector<std::string>> Joiners(const TensorEGraph& egraph) const;

 private:
  // Puts all that has happened since the last call down to `rule`, unless that is negative.
  void Note(const TensorEGraph& egraph, int rule);

  std::vector<std::string> names_;
  size_t ids_ = 0;          // Those seen so far.
  std::vector<Id> loaded_;  // The roots of the input's families that are roots still.
  std::vector<std::pair<Key, int>> made_;
  std::vector<std::pair<Id, int>> joined_;
};

}  // namespace untwist::internal
