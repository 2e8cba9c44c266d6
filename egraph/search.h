// Questions to a rebuilt e-graph, which none of them changes. To search all of it for one pattern, see match.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/match.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

// The class of a whole term, if the e-graph has it. A variable stands for its class in `match`.
template <typename G, typename Op = typename G::Operator>
std::optional<Id> Lookup(const G& egraph, const Pattern<typename G::Operator>& term, const Match& match = {}) {
  const Id id = internal::Evaluate(
      term, [&](const auto& variable) { return egraph.Find(internal::ClassOf(variable, match)); },
      [&](const Op& op, absl::Span<const Id> children) { return egraph.Lookup(op, children).value_or(kNoId); });
  return id == kNoId ? std::nullopt : std::optional(id);
}

// Calls `found(const Match&)` for each occurrence of `pattern` in one class, up to `most`. The time does not depend on
// the size of the rest.
template <typename G, typename Found>
void SearchClass(const G& egraph, Id id, const Pattern<typename G::Operator>& pattern, const Found& found,
                 size_t most = kAllMatches) {
  internal::Searcher<G, /*kIsSparse=*/true> searcher(pattern);
  searcher.Reset(egraph);
  searcher.Search({egraph.Find(id)}, found, std::numeric_limits<int64_t>::max(), most);
}

// Whether `pattern` occurs in the class.
template <typename G>
bool Contains(const G& egraph, Id id, const Pattern<typename G::Operator>& pattern) {
  bool contains = false;
  const auto note = [&](const Match& /*match*/) { contains = true; };
  SearchClass(egraph, id, pattern, note, 1);
  return contains;
}

// Calls `found(const Match&)` for each way in which all the equations hold, up to `most`.
template <typename G, typename Found>
void SearchMulti(const G& egraph, const MultiPattern<typename G::Operator>& pattern, const Found& found,
                 size_t most = kAllMatches) {
  internal::Searcher<G> searcher(pattern);
  searcher.Reset(egraph);
  searcher.Search(egraph.Classes(), found, std::numeric_limits<int64_t>::max(), most);
}

}  // namespace untwist::egraph
