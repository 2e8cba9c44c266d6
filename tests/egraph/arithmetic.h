// A small language for the tests, with constant folding.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/pattern.h"
#include "egraph/runner.h"
#include "egraph/text.h"

namespace untwist::egraph {

struct Symbol {
  char kind;  // '#' for a number, 'x' for an unknown, and otherwise a function.
  int64_t value = 0;

  bool operator==(const Symbol&) const = default;

  // A number, x0, x1 and so on, or one character.
  static std::optional<Symbol> Parse(absl::string_view word, size_t arity) {
    int64_t value = 0;
    if (arity == 0 && absl::SimpleAtoi(word, &value)) return Symbol{'#', value};
    if (arity == 0 && word[0] == 'x' && absl::SimpleAtoi(word.substr(1), &value)) return Symbol{'x', value};
    return arity > 0 && word.size() == 1 ? std::optional(Symbol{word[0]}) : std::nullopt;
  }

  std::string ToText() const {
    return kind == '#' ? absl::StrCat(value) : kind == 'x' ? absl::StrCat("x", value) : std::string(1, kind);
  }

  template <typename H>
  friend H AbslHashValue(H state, const Symbol& symbol) {
    return H::combine(std::move(state), symbol.kind, symbol.value);
  }
};

inline constexpr Symbol kPlus{'+'};
inline constexpr Symbol kTimes{'*'};
inline constexpr Symbol kF{'f'};
inline constexpr Symbol kG{'g'};
constexpr Symbol Number(int64_t value) { return {'#', value}; }
constexpr Symbol Unknown(int64_t index) { return {'x', index}; }

// Knows the value of a class, and puts that number in it.
struct Folding {
  using Data = std::optional<int64_t>;

  template <typename G>
  Data Make(const G& egraph, const Symbol& op, absl::Span<const Id> children, Id /*id*/) {
    if (op.kind == '#') return op.value;
    if (op != kPlus && op != kTimes) return std::nullopt;
    const Data a = egraph.data(children[0]);
    const Data b = egraph.data(children[1]);
    if (!a || !b) return std::nullopt;
    return op == kPlus ? *a + *b : *a * *b;
  }

  Merged Merge(Data& into, Data from) {
    const Merged merged{!into && from, into && !from};
    if (!into) into = from;
    return merged;
  }

  template <typename G>
  void Modify(G& egraph, Id id) {
    if (const Data value = egraph.data(id)) egraph.Union(id, egraph.Add(Number(*value), {}));
  }
};

using Plain = EGraph<Symbol>;
using Folded = EGraph<Symbol, Folding>;

inline Pattern<Symbol> Term(absl::string_view text) { return ParsePattern<Symbol>(text).value(); }

template <typename G = Plain>
Rule<G> RuleFrom(const std::string& text) {
  return ParseRewrite<G>(text, text).value();
}

// Inside a TEST, Run names a method of the fixture.
template <typename G>
RunReport Saturate(G& egraph, const std::vector<Rule<G>>& rules, const Limits& limits = {},
                   const Schedule<G>& schedule = {}) {
  return Run(egraph, rules, limits, schedule);
}

inline Pattern<Symbol> RandomPattern(std::mt19937& random, int height, int variables) {
  if (height == 0 || random() % 5 == 0) {
    if (variables == 0 || random() % 6 == 0) return Node(Unknown(random() % 3));
    return Var(random() % variables);
  }
  const Symbol op = random() % 2 == 0 ? kF : kG;
  std::vector<Pattern<Symbol>> children = {RandomPattern(random, height - 1, variables)};
  if (op == kG) children.push_back(RandomPattern(random, height - 1, variables));
  return Node(op, children);
}

}  // namespace untwist::egraph
