#include "egraph/combine.h"

#include <optional>
#include <random>
#include <vector>

#include "egraph/apply.h"
#include "egraph/search.h"
#include "egraph/symbol.h"
#include "gtest/gtest.h"
#include "tests/egraph/arithmetic.h"

namespace untwist::egraph {
namespace {

std::vector<Pattern<Token>> RandomTerms(std::mt19937& random, int count) {
  std::vector<Pattern<Token>> terms;
  for (int i = 0; i < count; ++i) terms.push_back(RandomPattern(random, 1 + i % 3, 0));
  return terms;
}

TEST(AddAll, EqualsStatingBothListsOfEquations) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const std::vector<Pattern<Token>> terms = RandomTerms(random, 8);
    Plain parts[2];
    Plain whole;
    for (size_t i = 0; i < terms.size(); i += 2) {
      Equate(parts[i / 2 % 2], terms[i], terms[i + 1]);
      Equate(whole, terms[i], terms[i + 1]);
    }
    parts[1].Rebuild();
    whole.Rebuild();
    const std::vector<Id> ids = AddAll(parts[0], parts[1]);
    ASSERT_EQ(parts[0].node_count(), whole.node_count()) << seed;
    ASSERT_EQ(parts[0].class_count(), whole.class_count()) << seed;
    ASSERT_EQ(Lookup(parts[0], terms[2]), ids[Lookup(parts[1], terms[3]).value()]) << seed;
  }
}

TEST(AddAll, ChangesTheLanguageAndTheAnalysis) {
  EGraph<Symbol> words;
  const Id root = Equate(words, "x0"_term, "(+ 2 3)"_term);
  words.Rebuild();
  Folded folded;
  const auto translate = [](Symbol word) { return Token::Parse(word.text(), word == "+" ? 2 : 0).value(); };
  EXPECT_EQ(folded.data(AddAll(folded, words, translate)[root]), 5);
}

TEST(AddCommon, HasWhatHoldsInBoth) {
  int equal = 0;
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    const std::vector<Pattern<Token>> terms = RandomTerms(random, 24);
    Plain sides[2];
    for (Plain& side : sides) {
      for (size_t i = 0; i < 12; ++i) terms[random() % terms.size()].Instantiate(side);
      for (int i = 0; i < 3; ++i) side.Union(random() % side.id_count(), random() % side.id_count());
      side.Rebuild();
    }
    Plain common;
    AddCommon(common, sides[0], sides[1]);
    std::vector<std::vector<Id>> found;  // For each term of both, its class in all three.
    for (const Pattern<Token>& term : terms) {
      const std::optional<Id> ids[] = {Lookup(sides[0], term), Lookup(sides[1], term), Lookup(common, term)};
      ASSERT_EQ(ids[2].has_value(), ids[0] && ids[1]) << seed;
      if (!ids[2]) continue;
      for (const std::vector<Id>& other : found) {
        ASSERT_EQ(ids[2] == other[2], ids[0] == other[0] && ids[1] == other[1]) << seed;
        equal += ids[2] == other[2] ? 1 : 0;
      }
      found.push_back({*ids[0], *ids[1], *ids[2]});
    }
  }
  EXPECT_GT(equal, 300);
}

TEST(AddCommon, AnEqualityMayHoldInEachForItsOwnReason) {
  Plain a;
  Plain b;
  Plain common;
  const Pattern<Token> left = Node(kF, std::vector(40, Term("x0")));
  const Pattern<Token> right = Node(kF, std::vector(40, Term("x1")));
  left.Instantiate(a);
  Equate(a, Term("x0"), Term("x1"));
  Equate(b, left, right);
  a.Rebuild();
  b.Rebuild();
  AddCommon(common, a, b);
  EXPECT_EQ(Lookup(common, left).value(), Lookup(common, right));
  EXPECT_NE(Lookup(common, Term("x0")).value(), Lookup(common, Term("x1")).value());
}

}  // namespace
}  // namespace untwist::egraph
