// Where a pattern occurs.
#pragma once

#include <algorithm>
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

}  // namespace internal

// Calls `found(const Match&)` for each occurrence of `pattern` in a rebuilt e-graph, which it must not change.
template <typename G, typename Found>
void Search(const G& egraph, const Pattern<typename G::Operator>& pattern, const Found& found) {
  using Op = typename G::Operator;
  const Var root = internal::RootOf(pattern);
  const internal::Query<Op> query = internal::Compile<Op>({{root, pattern}}, root.index + 1);
  const int var_count = pattern.var_count();
  internal::Index<G> index;
  internal::Matcher<G> matcher(query, index);
  index.Reset(egraph);
  matcher.Search(egraph.Classes(), /*only_new=*/false, [&](absl::Span<const Id> regs) {
    found(Match{regs[root.index], regs.first(var_count), {}});
    return true;
  });
}

}  // namespace untwist::egraph
