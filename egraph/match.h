// Where a pattern occurs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/matcher.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

inline constexpr size_t kAllMatches = std::numeric_limits<size_t>::max();

// One occurrence. It is valid during the call that it is given to.
struct Match {
  Id eclass;                            // Of the whole pattern, or of the first of several.
  absl::Span<const Id> vars;            // By index; kNoId for an index that the pattern does not use.
  absl::Span<const std::string> names;  // Of the variables, if they were text.

  // The class of the variable written `name`, such as "?a". Throws std::out_of_range if there is none.
  Id operator[](absl::string_view name) const {
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] == name && vars[i] != kNoId) return vars[i];
    }
    throw std::out_of_range("the pattern has no variable \"" + std::string(name) + "\"");
  }
};

namespace internal {

// The class of a variable of any pattern: by its name, or else by its index.
template <typename Part>
Id ClassOf(const Part& variable, const Match& match) {
  return variable.name.empty() ? variable.ClassIn(match.vars) : match[variable.name];
}

// A variable for the class of the whole: one that `pattern` lacks, unless it is just a variable.
template <typename Op>
Var RootOf(const Pattern<Op>& pattern) {
  return Var(pattern.parts().back().op ? pattern.var_count() : pattern.parts().back().var);
}

// Finds one pattern, again and again. Of `G` it needs only Nodes(), Find() and id_count(), so that may be a view which
// shows the e-nodes in another form: by their operator alone, say, with the rest as a further child.
template <typename G, bool kIsSparse = false>
class Searcher {
 public:
  using Op = typename G::Operator;

  explicit Searcher(const Pattern<Op>& pattern)
      : Searcher(MultiPattern<Op>{{{RootOf(pattern), pattern}}, pattern.names()}) {}

  explicit Searcher(const MultiPattern<Op>& pattern)
      : names_(pattern.names),
        query_(Compile<Op>(pattern.equations,
                           std::max(static_cast<int>(names_.size()), pattern.equations.at(0).var.index + 1))) {}

  Searcher(const Searcher&) = delete;
  Searcher& operator=(const Searcher&) = delete;

  // `egraph` is rebuilt, and stays as it is until the next call.
  void Reset(const G& egraph) { index_.Reset(egraph); }

  // Calls `found(const Match&)` for each occurrence in the canonical `classes`, until it has tried `most_nodes` or
  // found `most_matches`.
  template <typename Found>
  void Search(absl::Span<const Id> classes, const Found& found,
              int64_t most_nodes = std::numeric_limits<int64_t>::max(), size_t most_matches = kAllMatches) {
    const auto report = [&](absl::Span<const Id> regs) {
      found(Match{regs[query_.start], regs.first(names_.size()), names_});
      return --most_matches > 0;
    };
    if (most_matches > 0) matcher_.Search(classes, /*only_new=*/false, report, most_nodes);
  }

 private:
  std::vector<std::string> names_;
  Query<Op> query_;
  Index<G, kIsSparse> index_;
  Matcher<G, kIsSparse> matcher_{query_, index_};
};

}  // namespace internal

// Calls `found(const Match&)` for each occurrence of `pattern`, up to `most`, in a rebuilt e-graph, which it must not
// change. search.h has more ways to search.
template <typename G, typename Found>
void Search(const G& egraph, const Pattern<typename G::Operator>& pattern, const Found& found,
            size_t most = kAllMatches) {
  internal::Searcher<G> searcher(pattern);
  searcher.Reset(egraph);
  searcher.Search(egraph.Classes(), found, std::numeric_limits<int64_t>::max(), most);
}

}  // namespace untwist::egraph
