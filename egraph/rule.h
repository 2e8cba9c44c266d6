// A rule: a search that reads the e-graph, and actions that change it.
#pragma once

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"

namespace untwist::egraph {

namespace internal {
template <typename G>
struct Rewriting;
}  // namespace internal

// `G` is an EGraph. Fill in `name`, `depth` and `search`, or make one of patterns: see rewrite.h.
template <typename G>
struct Rule {
  // Runs after other actions, so the ids that it holds may no longer be canonical.
  using Action = std::function<void(G&)>;

  std::string name;

  // How far below a class a match looks: 0 if it reads only that class's nodes and data, 1 if also its children's.
  int depth = 0;

  // Appends an action for each match at one of `classes`: those that changed since the last search, with their
  // ancestors up to `depth` steps, canonical and ascending. The e-graph is rebuilt. May keep state between calls.
  std::function<void(const G&, absl::Span<const Id> classes, std::vector<Action>& actions)> search;

  // Internal. A rule made of patterns has this, and no `search`.
  std::shared_ptr<const internal::Rewriting<G>> rewriting = nullptr;

  // `search` gets at most this many classes in one call. Limits are checked between calls, so a slow search sets it.
  size_t classes_per_search = std::numeric_limits<size_t>::max();

  // Makes each iteration search all classes, for a rule or a guard that reads more than `depth` can say.
  bool reads_anywhere = false;
};

}  // namespace untwist::egraph
