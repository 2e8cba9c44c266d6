// The lambda calculus, in which substitution is a term that rules push inward.
//
//   (var x)   (fn x BODY)   (call F A)   (let x VALUE BODY)   (rec f BODY)   (if C A B)   (+ A B)   (== A B)
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "egraph/apply.h"
#include "egraph/egraph.h"
#include "egraph/symbol.h"
#include "egraph/text.h"

namespace lambda {

namespace eg = untwist::egraph;
using eg::Id;
using eg::Symbol;
using namespace eg::literals;

struct Facts;
using EGraph = eg::EGraph<Symbol, Facts>;

struct Facts {
  struct Data {
    std::set<absl::string_view> free;  // The names that the value may depend on.
    std::optional<Symbol> constant;
    absl::string_view name = {};  // If the class is one.
  };

  static std::optional<Symbol> Fold(const EGraph& egraph, Symbol op, absl::Span<const Id> children) {
    if (children.empty()) return op.integer() || op == "true" || op == "false" ? std::optional(op) : std::nullopt;
    const std::optional<Symbol> a = egraph.data(children.front()).constant;
    const std::optional<Symbol> b = egraph.data(children.back()).constant;
    if (children.size() != 2 || !a || !b) return std::nullopt;
    if (op == "==") return Symbol((a->integer() ? a->integer() == b->integer() : a == b) ? "true" : "false");
    int64_t sum = 0;
    if (op != "+" || !a->integer() || !b->integer()) return std::nullopt;
    if (__builtin_add_overflow(*a->integer(), *b->integer(), &sum)) return std::nullopt;
    return Symbol::OfInteger(sum);
  }

  Data Make(const EGraph& egraph, Symbol op, absl::Span<const Id> children, Id /*id*/) {
    Data data = {{}, Fold(egraph, op, children)};
    if (children.empty()) return {{}, data.constant, op.text()};
    const absl::string_view name = egraph.data(children[0]).name;
    data.free = egraph.data(children.back()).free;
    if (op == "var") data.free.insert(name);
    if (op == "fn" || op == "rec" || op == "let") data.free.erase(name);
    for (const Id child : children.first(children.size() - 1)) data.free.merge(std::set(egraph.data(child).free));
    return data;
  }

  // If one of two equal terms does without a name, their value does not depend on it.
  eg::Merged Merge(Data& into, Data from) {
    eg::Merged merged = eg::MergeKnown(into.constant, from.constant);
    merged.into_changed |=
        std::erase_if(into.free, [&](absl::string_view name) { return !from.free.contains(name); }) > 0;
    merged.from_changed |= into.free != from.free;
    if (into.name.empty()) into.name = from.name;
    return merged;
  }

  void Modify(EGraph& egraph, Id id) {
    if (const std::optional<Symbol> constant = egraph.data(id).constant) egraph.Union(id, egraph.Add(*constant, {}));
  }
};

inline bool IsFree(const EGraph& egraph, Id name, Id in) {
  return egraph.data(in).free.contains(egraph.data(name).name);
}

inline bool IsUnused(const EGraph& egraph, const eg::Match& m) { return !IsFree(egraph, m["?x"], m["?body"]); }

// (let ?x ?value (fn ?y ?body)). A ?y that is free in the value would be captured, so the function is given another.
inline std::optional<Id> EnterFunction(EGraph& egraph, const eg::Match& m) {
  static const auto kPlain = "(fn ?y (let ?x ?value ?body))"_term;
  static const auto kRenamed = "(fn ?z (let ?x ?value (let ?y (var ?z) ?body)))"_term;
  if (m["?x"] == m["?y"]) return std::nullopt;
  if (!IsFree(egraph, m["?y"], m["?value"])) return Instantiate(egraph, kPlain, m);
  for (int i = 1;; ++i) {
    const Id z = egraph.Add(Symbol("v" + std::to_string(i)), {});
    if (z == m["?x"] || IsFree(egraph, z, m["?value"]) || IsFree(egraph, z, m["?body"])) continue;
    return Instantiate(egraph, kRenamed, m, {{"?z", z}});
  }
}

// (if (== (var ?x) ?value) ?a ?b) is ?b, if the two branches agree where the test holds.
inline std::optional<Id> DropTest(EGraph& egraph, const eg::Match& m) {
  static const auto kThen = "(let ?x ?value ?a)"_term;
  static const auto kElse = "(let ?x ?value ?b)"_term;
  const Id then = Instantiate(egraph, kThen, m);
  const Id otherwise = Instantiate(egraph, kElse, m);
  return egraph.Find(then) == otherwise ? std::optional(m["?b"]) : std::nullopt;
}

inline std::vector<eg::Rule<EGraph>> Rules() {
  const std::vector<eg::RuleText<EGraph>> rules = {
      {"call", "(call (fn ?x ?body) ?value) => (let ?x ?value ?body)"},
      {"unroll", "(rec ?f ?body) => (let ?f (rec ?f ?body) ?body)"},
      {"let-unused", "(let ?x ?value ?body) => ?body", IsUnused},
      {"let-var", "(let ?x ?value (var ?x)) => ?value"},
      {"let-fn", "(let ?x ?value (fn ?y ?body))", nullptr, EnterFunction},
      {"let-call", "(let ?x ?v (call ?a ?b)) => (call (let ?x ?v ?a) (let ?x ?v ?b))"},
      {"let-sum", "(let ?x ?v (+ ?a ?b)) => (+ (let ?x ?v ?a) (let ?x ?v ?b))"},
      {"let-equal", "(let ?x ?v (== ?a ?b)) => (== (let ?x ?v ?a) (let ?x ?v ?b))"},
      {"let-if", "(let ?x ?v (if ?c ?a ?b)) => (if (let ?x ?v ?c) (let ?x ?v ?a) (let ?x ?v ?b))"},
      {"then", "(if true ?a ?b) => ?a"},
      {"else", "(if false ?a ?b) => ?b"},
      {"drop-test", "(if (== (var ?x) ?value) ?a ?b)", nullptr, DropTest},
      {"swap-equal", "(== ?a ?b) => (== ?b ?a)"},
      {"swap-sum", "(+ ?a ?b) => (+ ?b ?a)"},
      {"regroup-sum", "(+ (+ ?a ?b) ?c) => (+ ?a (+ ?b ?c))"},
  };
  return eg::ParseRules(rules).value();
}

}  // namespace lambda
