// Rules made of patterns.
//
//   Rewrite<MyEGraph>("commute", Node(kAdd, {Var(0), Var(1)}), Node(kAdd, {Var(1), Var(0)}))
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "egraph/internal/query.h"
#include "egraph/internal/scope.h"
#include "egraph/match.h"
#include "egraph/pattern.h"
#include "egraph/rule.h"

namespace untwist::egraph {

// Picks the matches that a rule applies to. It is asked again only when one of the matched classes changes, so it
// should read no others; if it must, set the rule's `reads_anywhere`.
template <typename G>
using Guard = std::function<bool(const G&, const Match&)>;

// A right side that is code. It gets a rebuilt e-graph, which it may change, and a match with canonical classes. It
// returns the class that the match is equal to, if any.
template <typename G>
using Applier = std::function<std::optional<Id>(G&, const Match&)>;

namespace internal {

template <typename G>
struct Rewriting {
  using Op = typename G::Operator;

  std::vector<Equation<Op>> left;
  std::vector<Equation<Op>> right;
  Guard<G> guard;
  std::vector<std::string> names;
  Applier<G> applier = nullptr;
  std::shared_ptr<const Rewriting> converse = nullptr;  // Of a rule that holds both ways.
  bool is_converse = false;
  int var_count = 0;
  Query<Op> query = {};

  // Whether the data and nodes of a matched class may change what comes of an old match.
  bool runs_code() const { return guard || applier; }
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

// Its variables have one numbering, and a name each, but for the class of a whole single pattern.
template <typename G>
Rule<G> RuleOf(std::string name, Rewriting<G> rewriting) {
  rewriting.var_count = std::max(static_cast<int>(rewriting.names.size()), rewriting.left[0].var.index + 1);
  rewriting.query = Compile<typename G::Operator>(rewriting.left, rewriting.var_count);
  // Without code, the class of a variable matters only by its id, and a new id marks the class above as changed.
  int depth = HeightOf(rewriting.left[0].pattern, rewriting.runs_code());
  if (rewriting.converse) depth = std::max(depth, HeightOf(rewriting.right[0].pattern, rewriting.runs_code()));
  const bool reads_anywhere = rewriting.applier != nullptr;
  Rule<G> rule = {std::move(name), depth, nullptr, std::make_shared<const Rewriting<G>>(std::move(rewriting))};
  rule.reads_anywhere = reads_anywhere;
  return rule;
}

}  // namespace internal

// The rule that makes each occurrence of `left` equal to `right`. Variables that were text go by name, and others by
// index. Throws std::invalid_argument for one that only `right` has.
template <typename G>
Rule<G> Rewrite(std::string name, const Pattern<typename G::Operator>& left, const Pattern<typename G::Operator>& right,
                std::type_identity_t<Guard<G>> guard = nullptr) {
  internal::Scope scope(name, left);
  const Var root = internal::RootOf(left);
  auto bound = scope.Use(right);
  return internal::RuleOf<G>(std::move(name),
                             {{{root, left}}, {{root, std::move(bound)}}, std::move(guard), scope.names()});
}

// The rule that makes all of `right` hold wherever all of `left` does. An equation of `right` may be of a new variable,
// which then stands for its pattern. Throws std::invalid_argument for any other variable that only `right` has, and if
// `left` is empty or has a pattern that is just another variable.
template <typename G>
Rule<G> MultiRewrite(std::string name, std::vector<Equation<typename G::Operator>> left,
                     std::vector<Equation<typename G::Operator>> right,
                     std::type_identity_t<Guard<G>> guard = nullptr) {
  internal::Scope scope(name, left, right);
  return internal::RuleOf<G>(std::move(name), {std::move(left), std::move(right), std::move(guard), scope.names()});
}

}  // namespace untwist::egraph
