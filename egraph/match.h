// Where a pattern occurs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/matcher.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

// One occurrence. It is valid during the call that it is given to.
struct Match {
  Id eclass;                            // Of the whole pattern, or of the first of several.
  absl::Span<const Id> vars;            // By index; kNoId for an index that the pattern does not use.
  absl::Span<const std::string> names;  // Of the variables, if the rule was text.

  // The class of the variable written `name`, such as "?a". Throws std::out_of_range if there is none.
  Id operator[](absl::string_view name) const {
    return vars.first(names.size()).at(std::find(names.begin(), names.end(), name) - names.begin());
  }
};

namespace internal {

// A variable for the class of the whole: one that `pattern` lacks, unless it is just a variable.
template <typename Op>
Var RootOf(const Pattern<Op>& pattern) {
  return Var(pattern.parts().back().op ? pattern.var_count() : pattern.parts().back().var);
}

// Finds one pattern, again and again. Of `G` it needs only Nodes(), Find() and id_count(), so that may be a view which
// shows the e-nodes in another form: by their operator alone, say, with the rest as a further child.
template <typename G>
class Searcher {
 public:
  using Op = typename G::Operator;

  explicit Searcher(const Pattern<Op>& pattern)
      : root_(RootOf(pattern)),
        var_count_(pattern.var_count()),
        query_(Compile<Op>({{root_, pattern}}, root_.index + 1)) {}

  Searcher(const Searcher&) = delete;
  Searcher& operator=(const Searcher&) = delete;

  // `egraph` is rebuilt, and stays as it is until the next call.
  void Reset(const G& egraph) { index_.Reset(egraph); }

  // Calls `found(const Match&)` for each occurrence in the canonical `classes`, until it has tried `most_nodes`.
  template <typename Found>
  void Search(absl::Span<const Id> classes, const Found& found,
              int64_t most_nodes = std::numeric_limits<int64_t>::max()) {
    const auto report = [&](absl::Span<const Id> regs) {
      found(Match{regs[root_.index], regs.first(var_count_), {}});
      return true;
    };
    matcher_.Search(classes, /*only_new=*/false, report, most_nodes);
  }

 private:
  Var root_;
  int var_count_;
  Query<Op> query_;
  Index<G> index_;
  Matcher<G> matcher_{query_, index_};
};

}  // namespace internal

// Calls `found(const Match&)` for each occurrence of `pattern` in a rebuilt e-graph, which it must not change.
template <typename G, typename Found>
void Search(const G& egraph, const Pattern<typename G::Operator>& pattern, const Found& found) {
  internal::Searcher<G> searcher(pattern);
  searcher.Reset(egraph);
  searcher.Search(egraph.Classes(), found);
}

}  // namespace untwist::egraph
