#include "egraph/search.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "egraph/dot.h"
#include "egraph/tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/egraph/goals.h"

namespace untwist::egraph {
namespace {

using ::testing::HasSubstr;

TEST(Symbol, IsItsWord) {
  EXPECT_EQ(Symbol("relu"), Symbol(std::string("re") + "lu"));
  EXPECT_NE(Symbol("relu"), Symbol("gelu"));
  EXPECT_EQ(Symbol::OfInteger(-7).text(), "-7");
  EXPECT_EQ(Symbol("-7").integer(), -7);
  EXPECT_EQ(Symbol("7x").integer(), std::nullopt);
}

TEST(Lookup, FindsAWholeTermAndAddsNothing) {
  Symbols egraph;
  const Id root = Put(egraph, "(f (g x) y)");
  EXPECT_EQ(Lookup(egraph, "(f (g y) x)"_term), std::nullopt);
  Equate(egraph, "x"_term, "y"_term);
  egraph.Rebuild();
  EXPECT_EQ(Lookup(egraph, "(f (g y) x)"_term), root);
  EXPECT_EQ(egraph.node_count(), 4);
  EXPECT_THROW(Lookup(egraph, "(g ?a)"_term), std::out_of_range);
}

TEST(Search, GivesVariablesByName) {
  Symbols egraph;
  Put(egraph, "(all (f x (g x)) (f x (g y)))");
  std::vector<Id> found;
  Search(egraph, "(f ?b (g ?a))"_term, [&](const Match& match) { found.push_back(match["?a"]); });
  EXPECT_THAT(found, testing::UnorderedElementsAre(Put(egraph, "x"), Put(egraph, "y")));
}

TEST(Search, KeepsToAClassAndToALimit) {
  Symbols egraph;
  const Id root = Put(egraph, "(+ a (+ b (+ c d)))");
  egraph::Run(egraph, RulesOf({"(+ ?a ?b) => (+ ?b ?a)", "(+ (+ ?a ?b) ?c) => (+ ?a (+ ?b ?c))"}));
  size_t count = 0;
  const auto counter = [&](const Match& /*match*/) { ++count; };
  for (const size_t most : {size_t{0}, size_t{5}, size_t{20}, kAllMatches}) {
    Search(egraph, "(+ ?a ?b)"_term, counter, most);
    EXPECT_EQ(std::exchange(count, 0), std::min<size_t>(most, 6 * 2 + 4 * 6 + 14));
    SearchClass(egraph, root, "(+ ?a ?b)"_term, counter, most);
    EXPECT_EQ(std::exchange(count, 0), std::min<size_t>(most, 14));
  }
  EXPECT_FALSE(Contains(egraph, root, "(+ ?a ?a)"_term));
}

TEST(Search, JoinsSeveralPatterns) {
  Symbols egraph;
  Put(egraph, "(edge a a)");
  Equate(egraph, "(edge a b)"_term, "(edge b c)"_term);
  egraph.Rebuild();
  const auto count = [&](const char* text) {
    size_t matches = 0;
    SearchMulti(egraph, ParseMultiPattern<Symbol>(text).value(), [&](const Match& /*match*/) { ++matches; });
    return matches;
  };
  EXPECT_EQ(count("?e = (edge ?a ?b), ?f = (edge ?c ?d)"), 9);
  EXPECT_EQ(count("?e = (edge ?a ?b), ?f = (edge ?b ?c)"), 3);
  EXPECT_EQ(count("?e = (edge ?a ?b) = (edge ?b ?c)"), 2);
  EXPECT_EQ(count("?e = (edge a a) = (edge a b)"), 0);
}

TEST(CheapestTree, TakesACostThatIsNoSum) {
  Symbols egraph;
  const Id root = Equate(egraph, "(f (f (f x)))"_term, "(g (h a b) (h c d))"_term);
  egraph.Rebuild();
  const auto depth = [](const NodeRef<Symbol>& /*node*/, absl::Span<const double> children) {
    return 1 + (children.empty() ? 0 : *std::max_element(children.begin(), children.end()));
  };
  double cost = 0;
  EXPECT_EQ(ToText(CheapestTree(egraph, root, depth, &cost)), "(g (h a b) (h c d))");
  EXPECT_EQ(cost, 3);
  EXPECT_EQ(ToText(CheapestTree(egraph, root, OnePerNode(), &cost)), "(f (f (f x)))");
  EXPECT_EQ(cost, 4);
}

TEST(CheapestTree, IsNotMisledByTermsTooLargeToCount) {
  Symbols egraph;
  const Id root = Put(egraph, "(f x)");
  egraph::Run(egraph, RulesOf({"(f ?a) => (f (g ?a ?a))"}), {.iterations = 1100});
  EXPECT_EQ(ToText(CheapestTree(egraph, root)), "(f x)");
}

TEST(Text, ALongTermIsBroken) {
  EXPECT_EQ(ToText("(if (< a b) (f (g long) (g longer)) 0)"_term, 12),
            "(if\n  (< a b)\n  (f\n    (g long)\n    (g longer))\n  0)");
}

TEST(Dot, DrawsClassesAndKeepsTextAsText) {
  Symbols egraph;
  const Id leaf = egraph.Add(Symbol("\"]\\N&lt;\n\xff"), {});
  egraph.Union(leaf, egraph.Add(Symbol("f"), {leaf}));
  egraph.Add(Symbol("g"), {leaf, leaf});
  egraph.Rebuild();
  const std::string dot = ToDot(egraph);
  EXPECT_THAT(dot, HasSubstr("n0_0 [label=\"\\\"]\\\\N&amp;lt;\\n\xEF\xBF\xBD\"]\n    n0_1 [label=\"f\"]\n  }"));
  EXPECT_THAT(dot, HasSubstr("n0_1 -> n0_0 [style=dashed]"));
  EXPECT_THAT(dot, HasSubstr("n2_0 -> n0_0 [lhead=cluster_0 taillabel=1]"));
}

}  // namespace
}  // namespace untwist::egraph
