// Derivatives and integrals. A class with a known value is pruned to that number, or the rules would go on finding
// ways to spell it.
//
//   (d x F)   (int x F)   (+ A B)   (- A B)   (* A B)   (/ A B)   (^ A B)   (sin A)   (cos A)   (ln A)
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "egraph/egraph.h"
#include "egraph/proofs.h"
#include "egraph/symbol.h"
#include "egraph/text.h"

namespace calculus {

namespace eg = untwist::egraph;
using eg::Id;
using eg::Symbol;

struct Folding;
using EGraph = eg::EGraph<Symbol, Folding, eg::Proofs<Symbol>>;

inline bool IsLeaf(const eg::NodeRef<Symbol>& node) { return node.children.empty(); }

struct Folding {
  using Data = std::optional<int32_t>;

  Data Make(const EGraph& egraph, Symbol op, absl::Span<const Id> children, Id /*id*/) {
    std::optional<int64_t> value = children.empty() ? op.integer() : std::nullopt;
    if (children.size() == 2 && egraph.data(children[0]) && egraph.data(children[1])) {
      const int64_t a = *egraph.data(children[0]);
      const int64_t b = *egraph.data(children[1]);
      if (op == "+") value = a + b;
      if (op == "-") value = a - b;
      if (op == "*") value = a * b;
      if (op == "/" && b != 0 && a % b == 0) value = a / b;
    }
    return value && std::in_range<int32_t>(*value) ? Data(*value) : std::nullopt;
  }

  eg::Merged Merge(Data& into, Data from) { return eg::MergeKnown(into, from); }

  void Modify(EGraph& egraph, Id id) {
    const Data value = egraph.data(id);
    if (!value) return;
    egraph.Union(id, egraph.Add(Symbol::OfInteger(*value), {}));
    egraph.Prune(id, [](const eg::NodeRef<Symbol>& node) { return !IsLeaf(node); });
  }
};

// Whether ?c is a number, or a variable other than ?x.
inline bool IsConstant(const EGraph& egraph, const eg::Match& m) {
  const auto nodes = egraph.Nodes(m["?c"]);
  return m["?c"] != m["?x"] && std::any_of(nodes.begin(), nodes.end(), IsLeaf);
}

// As in a textbook, what is not plainly 0 may be divided by.
inline bool MayDivide(const EGraph& egraph, const eg::Match& m) { return egraph.data(m["?a"]) != 0; }

inline eg::Guard<EGraph> ExponentIsNot(int32_t banned) {
  return [=](const EGraph& egraph, const eg::Match& m) { return egraph.data(m["?n"]).value_or(banned) != banned; };
}

inline std::vector<eg::Rule<EGraph>> Rules() {
  const std::vector<eg::RuleText<EGraph>> rules = {
      {"swap-sum", "(+ ?a ?b) => (+ ?b ?a)"},
      {"swap-product", "(* ?a ?b) => (* ?b ?a)"},
      {"regroup-sum", "(+ (+ ?a ?b) ?c) => (+ ?a (+ ?b ?c))"},
      {"regroup-product", "(* (* ?a ?b) ?c) => (* ?a (* ?b ?c))"},
      {"distribute", "(* ?a (+ ?b ?c)) <=> (+ (* ?a ?b) (* ?a ?c))"},
      {"minus", "(- ?a ?b) <=> (+ ?a (* -1 ?b))"},
      {"plus-zero", "(+ ?a 0) => ?a"},
      {"times-zero", "(* ?a 0) => 0"},
      {"times-one", "(* ?a 1) <=> ?a"},
      {"divide", "(/ ?b ?a) <=> (* ?b (^ ?a -1))", MayDivide},
      {"cancel", "(/ ?a ?a) => 1", MayDivide},
      {"first-power", "(^ ?a 1) => ?a"},
      {"square", "(^ ?a 2) <=> (* ?a ?a)"},
      {"add-exponents", "(* (^ ?a ?m) (^ ?a ?n)) => (^ ?a (+ ?m ?n))", MayDivide},
      {"zeroth-power", "(^ ?a 0) => 1"},
      {"d-self", "(d ?x ?x) => 1"},
      {"d-constant", "(d ?x ?c) => 0", IsConstant},
      {"d-sum", "(d ?x (+ ?f ?g)) => (+ (d ?x ?f) (d ?x ?g))"},
      {"d-product", "(d ?x (* ?f ?g)) => (+ (* (d ?x ?f) ?g) (* ?f (d ?x ?g)))"},
      {"d-power", "(d ?x (^ ?f ?n)) => (* (* ?n (^ ?f (- ?n 1))) (d ?x ?f))", ExponentIsNot(0)},
      {"d-sin", "(d ?x (sin ?f)) => (* (cos ?f) (d ?x ?f))"},
      {"d-cos", "(d ?x (cos ?f)) => (* (* -1 (sin ?f)) (d ?x ?f))"},
      {"d-ln", "(d ?x (ln ?a)) => (/ (d ?x ?a) ?a)", MayDivide},
      // An integral is from 0 to x. With an open constant, two ways to take one would prove that 0 = 1.
      {"int-constant", "(int ?x ?c) => (* ?c ?x)", IsConstant},
      {"int-factor", "(int ?x (* ?c ?f)) => (* ?c (int ?x ?f))", IsConstant},
      {"int-sum", "(int ?x (+ ?f ?g)) => (+ (int ?x ?f) (int ?x ?g))"},
      {"int-cos", "(int ?x (cos ?x)) => (sin ?x)"},
      {"int-sin", "(int ?x (sin ?x)) => (- 1 (cos ?x))"},
      {"by-parts", "(int ?x (* ?x ?f)) => (- (* ?x (int ?x ?f)) (int ?x (int ?x ?f)))"},
  };
  return eg::ParseRules(rules).value();
}

// A derivative or an integral that is left standing is no answer.
inline double Cost(const eg::NodeRef<Symbol>& node) {
  return !IsLeaf(node) && (node.op == "d" || node.op == "int") ? 100 : 1;
}

}  // namespace calculus
