#include "egraph/match.h"

#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/egraph/arithmetic.h"

namespace untwist::egraph {
namespace {

using ::testing::HasSubstr;

// The class of `pattern` under `vars`, by lookups alone.
std::optional<Id> Evaluate(const Plain& egraph, const Pattern<Token>& pattern, const std::vector<Id>& vars) {
  std::vector<Id> ids;
  for (const auto& part : pattern.parts()) {
    std::vector<Id> children;
    for (const uint32_t child : part.children) children.push_back(ids[child]);
    const std::optional<Id> id = part.op ? egraph.Lookup(*part.op, children) : vars[part.var];
    if (!id) return std::nullopt;
    ids.push_back(*id);
  }
  return ids.back();
}

// Tries every value of two variables. A match is their classes, and then those of the patterns.
std::multiset<std::vector<Id>> NaiveMatches(const Plain& egraph, const std::vector<Pattern<Token>>& patterns) {
  std::vector<std::vector<Id>> values(2, {kNoId});
  for (const Pattern<Token>& pattern : patterns) {
    for (const auto& part : pattern.parts()) {
      if (!part.op) values[part.var] = egraph.Classes();
    }
  }
  std::multiset<std::vector<Id>> matches;
  for (const Id a : values[0]) {
    for (const Id b : values[1]) {
      std::vector<Id> match = {a, b};
      for (const Pattern<Token>& pattern : patterns) {
        if (const std::optional<Id> id = Evaluate(egraph, pattern, match)) match.push_back(*id);
      }
      if (match.size() == 2 + patterns.size()) matches.insert(match);
    }
  }
  return matches;
}

Plain RandomEGraph(std::mt19937& random) {
  Plain egraph;
  for (int i = 0; i < 8; ++i) RandomPattern(random, 3, 0).Instantiate(egraph);
  for (int i = 0; i < 3; ++i) egraph.Union(random() % egraph.id_count(), random() % egraph.id_count());
  egraph.Rebuild();
  return egraph;
}

TEST(Search, EqualsANaiveMatcher) {
  size_t total = 0;
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const Plain egraph = RandomEGraph(random);
    const Pattern<Token> pattern = RandomPattern(random, 3, 2);
    std::multiset<std::vector<Id>> matches;
    Search(egraph, pattern, [&](const Match& match) {
      std::vector<Id> ids(match.vars.begin(), match.vars.end());
      ids.resize(2, kNoId);
      ids.push_back(match.eclass);
      matches.insert(ids);
    });
    ASSERT_EQ(matches, NaiveMatches(egraph, {pattern})) << seed;
    total += matches.size();
  }
  EXPECT_GT(total, 1000);
}

TEST(MultiRewrite, EqualsANaiveMatcher) {
  size_t total = 0;
  for (int seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    Plain egraph = RandomEGraph(random);
    const Pattern<Token> first = Node(kF, {RandomPattern(random, 1, 2)});
    const Pattern<Token> second = Node(kG, {RandomPattern(random, 1, 2), RandomPattern(random, 1, 2)});
    std::multiset<std::vector<Id>> matches;
    const auto note = [&](const Plain&, const Match& match) {
      matches.emplace(match.vars.begin(), match.vars.end());
      return false;
    };
    Saturate(egraph, {MultiRewrite<Plain>("", {{Var(2), first}, {Var(3), second}}, {}, note)});
    ASSERT_EQ(matches, NaiveMatches(egraph, {first, second})) << seed;
    total += matches.size();
  }
  EXPECT_GT(total, 100);
}

TEST(Text, ATermIsWrittenAsItIsRead) {
  EXPECT_EQ(ToText(Term(" (+ ?b\n(f  x1)(* -2 ?a ?b))")), "(+ ?0 (f x1) (* -2 ?1 ?0))");
  std::string deep;
  for (int i = 0; i < 50'000; ++i) deep += "(f ";
  deep += "0" + std::string(50'000, ')');
  EXPECT_EQ(ToText(Term(deep)), deep);
}

TEST(Text, AnErrorGivesItsPlace) {
  const auto error = [](const char* text) { return std::string(ParseRewrite<Plain>("r", text).status().message()); };
  EXPECT_EQ(error("(f ?a) => ?b"), "r: at byte 11: \"?b\" is not on the left side");
  EXPECT_EQ(error("(foo ?a) => ?a"), "r: at byte 2: no operator \"foo\" has arity 1");
  EXPECT_EQ(error("(f ?a"), "r: at byte 6: expected a term, not the end");
  EXPECT_EQ(error(""), "r: at byte 1: expected a term, not the end");
  EXPECT_THAT(error("(f ?a) ?a"), HasSubstr("expected =>"));
  EXPECT_THAT(error("(f ?a) => ?a)"), HasSubstr("expected the end"));
  EXPECT_THAT(error("(?f ?a) => ?a"), HasSubstr("expected an operator"));
  EXPECT_THAT(error("?x = ?y => ?x = 0"), HasSubstr("expected an operator"));
}

TEST(Text, AMultiPatternJoinsAndAGuardReadsNames) {
  Folded egraph;
  const Id same = Term("(f 1)").Instantiate(egraph);
  const Id refused = Term("(f 2)").Instantiate(egraph);
  const Id other = Term("(g 1 x0)").Instantiate(egraph);
  const Id unmatched = Term("(g 2 x0)").Instantiate(egraph);
  const auto is_one = [](const Folded& g, const Match& match) { return g.data(match["?a"]) == 1; };
  Saturate(egraph, {ParseRewrite<Folded>("", "?x = (f ?a), ?y = (g ?a ?b) => ?x = ?y, ?b = 7", is_one).value()});
  EXPECT_EQ(egraph.Find(same), egraph.Find(other));
  EXPECT_NE(egraph.Find(refused), egraph.Find(unmatched));
  EXPECT_EQ(egraph.data(Term("x0").Instantiate(egraph)), 7);
}

}  // namespace
}  // namespace untwist::egraph
