// Rules made of patterns.
//
//   Rewrite<MyEGraph>("commute", Node(kAdd, {Var(0), Var(1)}), Node(kAdd, {Var(1), Var(0)}))
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "egraph/internal/query.h"
#include "egraph/match.h"
#include "egraph/pattern.h"
#include "egraph/rule.h"

namespace untwist::egraph {

// Picks the matches that a rule applies to. It is asked again only when one of the matched classes changes, so it
// should read no others.
template <typename G>
using Guard = std::function<bool(const G&, const Match&)>;

namespace internal {

template <typename G>
struct Rewriting {
  using Op = typename G::Operator;

  std::vector<Equation<Op>> left;
  std::vector<Equation<Op>> right;
  Guard<G> guard;
  std::vector<std::string> names;
  int var_count = 0;
  Query<Op> query = {};
};

// The steps from the top down to the deepest operator, or to the deepest part of any kind.
template <typename Op>
int HeightOf(const Pattern<Op>& pattern, bool counts_variables) {
  std::vector<int> heights;
  for (const auto& part : pattern.parts()) {
    int height = part.op || counts_variables ? 0 : -1;
    for (const auto child : part.children) height = std::max(height, heights[child] + 1);
    heights.push_back(height);
  }
  return std::max(heights.back(), 0);
}

template <typename G>
Rule<G> RuleOf(std::string name, Rewriting<G> rewriting) {
  for (const auto& [var, pattern] : rewriting.left) {
    rewriting.var_count = std::max({rewriting.var_count, var.index + 1, pattern.var_count()});
  }
  rewriting.query = Compile<typename G::Operator>(rewriting.left, rewriting.var_count);
  // Without a guard, the class of a variable matters only by its id, and a new id marks the class above as changed.
  const int depth = HeightOf(rewriting.left[0].pattern, rewriting.guard != nullptr);
  return {std::move(name), depth, nullptr, std::make_shared<const Rewriting<G>>(std::move(rewriting))};
}

}  // namespace internal

// The rule that makes each occurrence of `left` equal to `right`, whose variables must all occur in `left`.
template <typename G>
Rule<G> Rewrite(std::string name, const Pattern<typename G::Operator>& left, const Pattern<typename G::Operator>& right,
                std::type_identity_t<Guard<G>> guard = nullptr) {
  const Var root = internal::RootOf(left);
  return internal::RuleOf<G>(std::move(name), {{{root, left}}, {{root, right}}, std::move(guard), {}});
}

// The rule that makes all of `right` hold wherever all of `left` does. `left` is not empty, none of its patterns is a
// bare variable, and it has every variable of `right`.
template <typename G>
Rule<G> MultiRewrite(std::string name, std::vector<Equation<typename G::Operator>> left,
                     std::vector<Equation<typename G::Operator>> right,
                     std::type_identity_t<Guard<G>> guard = nullptr) {
  return internal::RuleOf<G>(std::move(name), {std::move(left), std::move(right), std::move(guard), {}});
}

}  // namespace untwist::egraph
