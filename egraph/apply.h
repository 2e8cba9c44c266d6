// Rules with a pattern on the left and code on the right, and what such code needs.
//
//   ComputedRewrite<MyEGraph>("double", left, [&](MyEGraph& egraph, const Match& match) -> std::optional<Id> {
//     if (egraph.data(match["?a"]).is_dear) return std::nullopt;
//     return Instantiate(egraph, right, match);
//   })
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/match.h"
#include "egraph/pattern.h"
#include "egraph/rewrite.h"

namespace untwist::egraph {

// The rule that makes each occurrence of `left` equal to what `applier` returns. That is called for every match in
// every iteration, so it may read any class, and must add the same nodes each time. If it reads only the matched
// classes, clear the rule's `reads_anywhere`, and it is called only where those change.
template <typename G>
Rule<G> ComputedRewrite(std::string name, const Pattern<typename G::Operator>& left,
                        std::type_identity_t<Applier<G>> applier, std::type_identity_t<Guard<G>> guard = nullptr) {
  const internal::Scope scope(name, left);
  return internal::RuleOf<G>(
      std::move(name), {{{internal::RootOf(left), left}}, {}, std::move(guard), scope.names(), std::move(applier)});
}

// Adds `pattern`, and returns its class. A variable is the class that `more` gives for its name, or else `match`.
// Throws std::out_of_range if neither has it.
template <typename G, typename Op = typename G::Operator>
Id Instantiate(G& egraph, const Pattern<typename G::Operator>& pattern, const Match& match = {},
               absl::Span<const std::pair<absl::string_view, Id>> more = {}) {
  const auto of_variable = [&](const auto& variable) {
    for (const auto& [name, id] : more) {
      if (name == variable.name) return id;
    }
    return internal::ClassOf(variable, match);
  };
  return egraph.Find(internal::Evaluate(
      pattern, of_variable, [&](const Op& op, absl::Span<const Id> children) { return egraph.Add(op, children); }));
}

// Adds two terms, makes them equal, and returns their class. Unlike a Union() of their classes, it is a step between
// these very terms in an explanation.
template <typename G>
Id Equate(G& egraph, const Pattern<typename G::Operator>& a, const Pattern<typename G::Operator>& b,
          [[maybe_unused]] absl::string_view reason = "") {
  const Id first = a.Instantiate(egraph);
  const Id second = b.Instantiate(egraph);
  if constexpr (G::kExplains) egraph.proofs().Stated(a, b, reason, egraph.Find(first) != egraph.Find(second));
  egraph.Union(first, second);
  return egraph.Find(first);
}

}  // namespace untwist::egraph
