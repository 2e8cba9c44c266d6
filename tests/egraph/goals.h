// For tests that are a start term and its goals, in the language of symbols.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "egraph/apply.h"
#include "egraph/flat.h"
#include "egraph/runner.h"
#include "egraph/search.h"
#include "egraph/symbol.h"
#include "gtest/gtest.h"

namespace untwist::egraph {

using Symbols = EGraph<Symbol>;
using ProvedSymbols = EGraph<Symbol, NoAnalysis, Proofs<Symbol>>;

inline Pattern<Symbol> Read(absl::string_view text) { return ParsePattern<Symbol>(text).value(); }

template <typename G>
Id Put(G& egraph, absl::string_view term) {
  return Read(term).Instantiate(egraph);
}

template <typename G>
bool AreEqual(G& egraph, absl::string_view a, absl::string_view b) {
  const Id first = Put(egraph, a);
  const Id second = Put(egraph, b);
  return egraph.Find(first) == second;
}

template <typename G = Symbols>
std::vector<Rule<G>> RulesOf(const std::vector<std::string>& texts) {
  std::vector<Rule<G>> rules;
  for (const std::string& text : texts) rules.push_back(ParseRewrite<G>(text, text).value());
  return rules;
}

// Whether the rules lead from `start` to a match of `goal`. If `G` explains, the steps must lead there too.
template <typename G>
bool Reaches(const std::vector<Rule<G>>& rules, absl::string_view start, absl::string_view goal, size_t nodes = 5000) {
  G egraph;
  const Id root = Put(egraph, start);
  const Pattern<Symbol> pattern = Read(goal);
  const auto is_open = [&](G& g, const RunReport&) { return !Contains(g, root, pattern); };
  egraph::Run(egraph, rules, {.nodes = nodes, .iterations = 60}, {Backoff{.matches = 200, .iterations = 2}, is_open});
  if constexpr (G::kExplains) {
    const auto check = [&](const Match& match) {
      const auto steps = egraph.proofs().ExplainBriefly(Read(start), pattern, match).value();
      Symbols last;
      const Id end = Flatten(Read(start), steps).back().Instantiate(last);
      EXPECT_TRUE(Contains(last, end, pattern));
    };
    SearchClass(egraph, root, pattern, check, 1);
  }
  return Contains(egraph, root, pattern);
}

}  // namespace untwist::egraph
