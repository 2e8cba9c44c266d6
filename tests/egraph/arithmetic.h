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

struct Token {
  char kind;  // '#' for a number, 'x' for an unknown, and otherwise a function.
  int64_t value = 0;

  bool operator==(const Token&) const = default;

  // A number, x0, x1 and so on, or one character.
  static std::optional<Token> Parse(absl::string_view word, size_t arity) {
    int64_t value = 0;
    if (arity == 0 && absl::SimpleAtoi(word, &value)) return Token{'#', value};
    if (arity == 0 && word[0] == 'x' && absl::SimpleAtoi(word.substr(1), &value)) return Token{'x', value};
    return arity > 0 && word.size() == 1 ? std::optional(Token{word[0]}) : std::nullopt;
  }

  std::string ToText() const {
    return kind == '#' ? absl::StrCat(value) : kind == 'x' ? absl::StrCat("x", value) : std::string(1, kind);
  }

  template <typename H>
  friend H AbslHashValue(H state, const Token& token) {
    return H::combine(std::move(state), token.kind, token.value);
  }
};

inline constexpr Token kPlus{'+'};
inline constexpr Token kTimes{'*'};
inline constexpr Token kF{'f'};
inline constexpr Token kG{'g'};
constexpr Token Number(int64_t value) { return {'#', value}; }
constexpr Token Unknown(int64_t index) { return {'x', index}; }

// Knows the value of a class, and puts that number in it.
struct Folding {
  using Data = std::optional<int64_t>;

  template <typename G>
  Data Make(const G& egraph, const Token& op, absl::Span<const Id> children, Id /*id*/) {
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

using Plain = EGraph<Token>;
using Folded = EGraph<Token, Folding>;

inline Pattern<Token> Term(absl::string_view text) { return ParsePattern<Token>(text).value(); }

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

inline Pattern<Token> RandomPattern(std::mt19937& random, int height, int variables) {
  if (height == 0 || random() % 5 == 0) {
    if (variables == 0 || random() % 6 == 0) return Node(Unknown(random() % 3));
    return Var(random() % variables);
  }
  const Token op = random() % 2 == 0 ? kF : kG;
  std::vector<Pattern<Token>> children = {RandomPattern(random, height - 1, variables)};
  if (op == kG) children.push_back(RandomPattern(random, height - 1, variables));
  return Node(op, children);
}

}  // namespace untwist::egraph
