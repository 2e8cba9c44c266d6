// The e-graph as the extractor sees it. Within a family Views are no choices: it has a producer, and pays once for each
// other layout that is wanted.
#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "extract/choose/origins.h"
#include "extract/target/cost_model.h"

namespace untwist::internal {

struct Producer {
  Term term;
  std::vector<Id> children;
  Id eclass;
  bool is_original;
  std::vector<int> reads;  // The families of its children, ascending and each once.
};

struct Family {
  Id root;
  Members members;
  std::vector<Producer> producers;  // Those that read only earlier families, the input's first.

  // The others, which may close a cycle and are never chosen. With x = Concat(a, b), a Slice of x is one for a.
  std::vector<Producer> cyclic;

  // How many producers may run: as many as in the input, where computing twice may beat transposing.
  int slots = 1;
};

// `ids` without repeats, in their order.
absl::InlinedVector<Id, 4> Distinct(const std::vector<Id>& ids);

// The families that the roots may need, in an order that leaves few producers cyclic.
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
  void Order();

  const Origins& origins_;
  const CostModel& costs_;
  std::vector<Id> required_;
  mutable std::vector<std::optional<bool>> is_always_stored_;  // By id.
  std::vector<Family> families_;
  absl::flat_hash_map<Id, int> indices_;  // By root.
  std::vector<Id> first_seen_;            // A class of each family.

  // The variants of an operator with several results count as one family, though no View leads from one to another.
  absl::flat_hash_map<Id, Id> tuple_roots_;
  absl::flat_hash_map<Id, Members> tuples_;  // By root.
};

}  // namespace untwist::internal
