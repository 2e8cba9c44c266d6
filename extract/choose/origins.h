// Finds, for parts of the saturated e-graph, what the input had there.
#pragma once

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "rules/language/load.h"

namespace untwist::internal {

// Each list is in the input's order. The e-graph must not change while this lives.
class Origins {
 public:
  explicit Origins(const Loaded& loaded);

  const Loaded& loaded() const { return loaded_; }
  const TensorEGraph& egraph() const { return loaded_.egraph; }
  const Source& source() const { return loaded_.source; }

  // The nodes that are this e-node.
  absl::Span<const Source::Use* const> UsesOf(Term term, absl::Span<const Id> children) const;

  // The nodes whose first result is in the family of `id`.
  absl::Span<const Source::Use* const> ProducersOf(Id id) const;

  // The values in the class.
  absl::Span<const Source::Value* const> ValuesOf(Id id) const;

  // The nodes that rearrange something into the class.
  absl::Span<const Source::Rearrangement* const> RearrangementsInto(Id id) const;

 private:
  template <typename Key, typename T>
  using Index = absl::flat_hash_map<Key, std::vector<const T*>>;

  std::pair<Term, std::vector<Id>> KeyOf(Term term, absl::Span<const Id> children) const;

  const Loaded& loaded_;
  Index<std::pair<Term, std::vector<Id>>, Source::Use> uses_;
  Index<Id, Source::Use> producers_;
  Index<Id, Source::Value> values_;
  Index<Id, Source::Rearrangement> rearrangements_;
};

}  // namespace untwist::internal
