// The e-graph as the extractor sees it. Within a family Views are no choices: it has a producer, and pays once for each
// other layout that is wanted.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "extract/choose/origins.h"
#include "extract/target/cost_model.h"

namespace untwist::internal {

struct Producer {
  Term term;
  std::vector<Id> children;
  Id eclass;
  bool is_original;
};

struct Family {
  Id root;
  std::vector<Producer> producers;  // The input's first.

  // How many of them may run: as many as in the input, where computing twice may beat transposing.
  int slots = 1;

  // Set only if no choice can do without the family.
  bool is_needed = false;
};

// The families that the roots may need, in an order in which each comes after all that its producers read. Producers
// that would close a cycle are left out, which is all that makes a choice among the rest inexact.
class Families {
 public:
  Families(const Origins& origins, const CostModel& costs);

  const std::vector<Family>& all() const { return families_; }
  int IndexOf(Id id) const { return indices_.at(RootOf(id)); }

  // The classes that must be had.
  const std::vector<Id>& required() const { return required_; }

  // The constant e-node of the class, unless the evaluator has declined it.
  std::optional<Term> StoredForm(Id id) const;

  // Whether the class is a constant so small that to store it beats every other way. It then needs no family.
  bool IsAlwaysStored(Id id) const;

 private:
  Id RootOf(Id id) const;
  void GroupTuples();
  int Discover(Id id);
  void Collect(int index);
  void Consider(const ENode& node, Family& family) const;
  std::vector<int> ReadsOf(const Producer& producer) const;
  void Order();
  void MarkNeeded();

  const Origins& origins_;
  const CostModel& costs_;
  std::vector<Id> required_;
  std::vector<Family> families_;
  absl::flat_hash_map<Id, int> indices_;  // By root.
  std::vector<Id> first_seen_;            // A class of each family.

  // The variants of an operator with several results count as one family, though no View leads from one to another.
  absl::flat_hash_map<Id, Id> tuple_roots_;
  absl::flat_hash_map<Id, Members> tuples_;  // By root.
};

}  // namespace untwist::internal
