// Terms with variables, and rules that rewrite one to another.
//
//   Rewrite<MyEGraph>("commute", Node(kAdd, {Var(0), Var(1)}), Node(kAdd, {Var(1), Var(0)}))
#pragma once

#include <algorithm>
#include <cassert>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/rule.h"

namespace untwist::internal::egraph {

// Stands for any class, and for the same one wherever it is repeated. Indexes are small and not negative.
struct Var {
  explicit Var(int index) : index(index) {}
  int index;
};

// One way in which a pattern occurs.
struct Match {
  Id eclass;                        // Of the whole pattern.
  absl::InlinedVector<Id, 4> vars;  // By index; kNoId for an index that the pattern does not use.
};

template <typename Op>
class Pattern {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): a variable is a pattern.
  Pattern(Var var) : terms_{{std::nullopt, var.index, {}}}, var_count_(var.index + 1) {}

  Pattern(const Op& op, const std::vector<Pattern>& children) : terms_{{op, 0, {}}} {
    for (const Pattern& child : children) {
      terms_[0].children.push_back(terms_.size());
      terms_.insert(terms_.end(), child.terms_.begin(), child.terms_.end());
      var_count_ = std::max(var_count_, child.var_count_);
      height_ = std::max(height_, child.height_ + 1);
      if (child.terms_[0].op) op_height_ = std::max(op_height_, child.op_height_ + 1);
    }
  }

  // Calls `found(const Match&)` for each occurrence at one of the canonical `classes` of a rebuilt e-graph.
  template <typename G, typename Found>
  void Search(const G& egraph, absl::Span<const Id> classes, const Found& found) const {
    std::vector<Id> places(terms_.size());
    Match match{kNoId, absl::InlinedVector<Id, 4>(var_count_, kNoId)};
    for (const Id id : classes) {
      match.eclass = places[0] = id;
      SearchFrom(0, egraph, places, match, found);
    }
  }

  // Adds the term in which each variable is replaced by its class in `match`, which must have one, and returns its
  // class.
  template <typename G>
  Id Instantiate(G& egraph, const Match& match) const {
    return Instantiate(0, egraph, match);
  }

  // The steps from the top down to the deepest subpattern, and to the deepest that is not a variable.
  int height() const { return height_; }
  int op_height() const { return op_height_; }

 private:
  struct Term {
    std::optional<Op> op;  // None for a variable.
    int var;
    std::vector<size_t> children;  // How far each comes after this term.
  };

  // Tries every way to match the terms from `index` on. `places` has the class at which each must occur, filled in by
  // its parent. The recursion is as deep as the pattern is long.
  template <typename G, typename Found>
  void SearchFrom(size_t index, const G& egraph, std::vector<Id>& places, Match& match, const Found& found) const {
    if (index == terms_.size()) {
      found(std::as_const(match));
      return;
    }
    const Term& term = terms_[index];
    if (!term.op) {
      const Id before = match.vars[term.var];
      if (before != kNoId && before != places[index]) return;
      match.vars[term.var] = places[index];
      SearchFrom(index + 1, egraph, places, match, found);
      match.vars[term.var] = before;
      return;
    }
    for (const auto& node : egraph.Nodes(places[index])) {
      if (node.op != *term.op || node.children.size() != term.children.size()) continue;
      for (size_t i = 0; i < term.children.size(); ++i) places[index + term.children[i]] = node.children[i];
      SearchFrom(index + 1, egraph, places, match, found);
    }
  }

  template <typename G>
  Id Instantiate(size_t index, G& egraph, const Match& match) const {
    const Term& term = terms_[index];
    if (!term.op) {
      assert(term.var < match.vars.size() && match.vars[term.var] != kNoId);
      return match.vars[term.var];
    }
    absl::InlinedVector<Id, 4> children;
    for (const size_t offset : term.children) children.push_back(Instantiate(index + offset, egraph, match));
    return egraph.Add(*term.op, children);
  }

  std::vector<Term> terms_;  // Each before its children.
  int var_count_ = 0;
  int height_ = 0;
  int op_height_ = 0;
};

// The pattern op(children...).
template <typename Op>
Pattern<Op> Node(const Op& op, const std::vector<Pattern<Op>>& children = {}) {
  return Pattern<Op>(op, children);
}

// The rule that makes each occurrence of `left` equal to `right`, whose variables must all occur in `left`. A `guard`
// picks the occurrences. It is asked again only when one of the matched classes changes, so it should read no others.
template <typename G>
Rule<G> Rewrite(std::string name, Pattern<typename G::Operator> left, Pattern<typename G::Operator> right,
                std::function<bool(const G&, const Match&)> guard = nullptr) {
  // Without a guard, the class of a variable matters only by its id, and a new id marks the class above as changed.
  const int depth = guard ? left.height() : left.op_height();
  auto result = std::make_shared<const Pattern<typename G::Operator>>(std::move(right));
  auto search = [left = std::move(left), result, guard = std::move(guard)](
                    const G& egraph, absl::Span<const Id> classes, std::vector<typename Rule<G>::Action>& actions) {
    left.Search(egraph, classes, [&](const Match& match) {
      if (guard && !guard(egraph, match)) return;
      actions.push_back([result, match](G& target) { target.Union(match.eclass, result->Instantiate(target, match)); });
    });
  };
  return {std::move(name), depth, std::move(search)};
}

}  // namespace untwist::internal::egraph
