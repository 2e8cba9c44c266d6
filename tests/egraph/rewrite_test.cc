#include "egraph/rewrite.h"

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "egraph/tree.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/egraph/goals.h"

namespace untwist::egraph {
namespace {

using ::testing::HasSubstr;
using ::testing::StrEq;
using ::testing::ThrowsMessage;

std::string Simplified(const char* term, const std::vector<Rule<Symbols>>& rules) {
  Symbols egraph;
  const Id root = Put(egraph, term);
  egraph::Run(egraph, rules, {.iterations = 8});
  return ToText(CheapestTree(egraph, root));
}

std::string ErrorIn(const RuleText<Symbols>& rule) {
  return std::string(ParseRules<Symbols>({rule}).status().message());
}

TEST(Rewrite, SimplifiesATerm) {
  const auto rules = RulesOf({"(max ?a ?b) => (max ?b ?a)", "(max ?a ?a) => ?a", "(max ?a inf) => inf"});
  EXPECT_EQ(Simplified("(max inf n)", rules), "inf");
  EXPECT_EQ(Simplified("(max n (max n n))", rules), "n");
}

TEST(Rewrite, ComesFromATable) {
  const auto differ = [](const Symbols& /*egraph*/, const Match& match) { return match["?a"] != match["?b"]; };
  const auto rules = ParseRules<Symbols>({{"one", "(f ?a) => ?a"}, {"two", "(g ?a ?b) => ?a", differ}}).value();
  EXPECT_EQ(Simplified("(h (g x y) (g (f x) z) (g y y))", rules), "(h x x (g y y))");
}

TEST(Rewrite, VariablesGoByName) {
  const std::vector rules = {Rewrite<Symbols>("flip", "(sub ?a ?b)"_term, "(neg (sub ?b ?a))"_term)};
  EXPECT_TRUE(Reaches(rules, "(sub x y)", "(neg (sub y x))"));
  EXPECT_FALSE(Reaches(rules, "(sub x y)", "(neg (sub x y))"));
}

TEST(Rewrite, NamesHoldBelowOneOperatorAndBesideIndices) {
  const Symbol pair("pair");
  const Pattern<Symbol> left = Node(pair, {"(f ?a)"_term, "(g ?b ?a)"_term});
  const std::vector rules = {Rewrite<Symbols>("", left, Node(pair, {"?b"_term, Var(0)}))};
  EXPECT_TRUE(Reaches(rules, "(pair (f x) (g y x))", "(pair y x)"));
  EXPECT_FALSE(Reaches(rules, "(pair (f x) (g x y))", "(pair x ?any)"));
  const std::vector numbered = {Rewrite<Symbols>("", Node(pair, {Var(0), Var(1)}), "(swapped ?1 ?0)"_term)};
  EXPECT_TRUE(Reaches(numbered, "(pair x y)", "(swapped y x)"));
}

TEST(Rewrite, NamesHoldAcrossTheEquationsOfAMultiPattern) {
  const std::vector rules = {MultiRewrite<Symbols>("", {{Var(1), "(f ?a)"_term}, {Var(2), "(g ?b)"_term}},
                                                   {{Var(3), "(h ?b ?a)"_term}, {Var(1), Var(3)}})};
  EXPECT_TRUE(Reaches(rules, "(k (f x) (g y))", "(k (h y x) (g y))"));
}

TEST(Rewrite, RefusesAVariableThatTheLeftLacks) {
  const auto refuses = [](const char* message) { return ThrowsMessage<std::invalid_argument>(StrEq(message)); };
  EXPECT_THAT([] { Rewrite<Symbols>("r", "(f ?a)"_term, "(g ?b)"_term); },
              refuses("r: \"?b\" is not on the left side"));
  EXPECT_THAT([] { Rewrite<Symbols>("r", "(f ?a)"_term, Var(1)); }, refuses("r: Var(1) is not on the left side"));
  EXPECT_THAT([] { Rewrite<Symbols>("r", Node(Symbol("f"), {Var(1)}), Var(0)); },
              refuses("r: Var(0) is not on the left side"));
  const auto multi = [] { MultiRewrite<Symbols>("r", {{Var(1), "(f ?a)"_term}}, {{Var(2), Var(2)}}); };
  EXPECT_THAT(multi, refuses("r: Var(2) is not on the left side"));
  EXPECT_EQ(ErrorIn({"r", "?x = (f ?a) => ?z = (g ?z)"}), "r: at byte 24: \"?z\" is not on the left side");
  EXPECT_EQ(ErrorIn({"r", "(* ?a 0) <=> 0"}), "r: at byte 10: \"?a\" is not on the right side");
  EXPECT_THAT(ErrorIn({"r", "?x = (f ?a) <=> ?x = (g ?a)"}), HasSubstr("expected =>, not"));
}

TEST(Rewrite, NamesTheUnknownVariableOfAGuard) {
  const auto guard = [](const Symbols& /*egraph*/, const Match& match) { return match["?typo"] == 0; };
  EXPECT_THAT([&] { Simplified("(f x)", {Rewrite<Symbols>("r", "(f ?a)"_term, "?a"_term, guard)}); },
              ThrowsMessage<std::out_of_range>(HasSubstr("\"?typo\"")));
}

TEST(Rewrite, HoldsBothWaysAsOneRule) {
  const auto rules = RulesOf<ProvedSymbols>({"(f (g ?a) ?b) <=> (h ?b ?a)"});
  EXPECT_TRUE(Reaches(rules, "(f (g x) y)", "(h y x)"));
  ProvedSymbols egraph;
  Put(egraph, "(h y x)");
  EXPECT_THAT(egraph::Run(egraph, rules).fired, testing::ElementsAre(testing::Pair(rules[0].name, 1)));
  EXPECT_TRUE(egraph.proofs().Explain("(h y x)"_term, "(f (g x) y)"_term).value().at(0).is_backward);
}

TEST(Rewrite, SeesADeepChangeInEitherDirection) {
  const auto rules = RulesOf({"(h ?a) <=> (f (g (k ?a)))", "x => y", "y => (k z)"});
  EXPECT_TRUE(Reaches(rules, "(f (g x))", "(h z)"));
}

TEST(Rewrite, AGuardMayWaitForAFactElsewhere) {
  const auto is_even = [](const Symbols& egraph, const Match& match) {
    const std::optional<Id> fact = Lookup(egraph, "(even ?n)"_term, match);
    return fact && fact == Lookup(egraph, "yes"_term);
  };
  auto rules = RulesOf({"(even 4) => (even 2)", "(even 2) => yes"});
  rules.push_back(ParseRewrite<Symbols>("", "(mod ?n 2) => 0", is_even).value());
  rules.back().reads_anywhere = true;
  EXPECT_TRUE(Reaches(rules, "(k (mod 4 2) (even 4))", "(k 0 yes)"));
  EXPECT_FALSE(Reaches(rules, "(k (mod 3 2) (even 3) yes)", "(k 0 ?any yes)"));
}

TEST(Rewrite, CodeMayBeTheRightSide) {
  const auto join = [](ProvedSymbols& egraph, const Match& match) -> std::optional<Id> {
    const std::string a = ToText(CheapestTree(egraph, match["?a"]));
    const std::string b = ToText(CheapestTree(egraph, match["?b"]));
    return a[0] == '(' || b[0] == '(' ? std::nullopt : std::optional(egraph.Add(Symbol(a + b), {}));
  };
  const std::vector rules = {ComputedRewrite<ProvedSymbols>("join", "(cat ?a ?b)"_term, join)};
  EXPECT_TRUE(Reaches(rules, "(cat un (cat tw ist))", "untwist"));
  const auto nothing = [](Symbols& /*egraph*/, const Match& /*match*/) { return std::nullopt; };
  EXPECT_THAT(ErrorIn({"r", "(f ?a) => ?a", nullptr, nothing}), HasSubstr("one pattern, with no arrow"));
}

TEST(Rewrite, CodeMayRangeOverAllClasses) {
  const auto tag_all = [](Symbols& egraph, const Match& match) {
    for (const Id id : egraph.Classes()) Instantiate(egraph, "(tag ?a ?any)"_term, match, {{"?any", id}});
    return std::nullopt;
  };
  Symbols egraph;
  Put(egraph, "(f x)");
  const RunReport report =
      egraph::Run(egraph, {ComputedRewrite<Symbols>("", "(f ?a)"_term, tag_all)}, {.iterations = 1});
  EXPECT_EQ(report.fired[0].second, 1);
  EXPECT_NE(Lookup(egraph, "(tag x (f x))"_term), std::nullopt);
}

TEST(Rewrite, ANewVariableMayJoinTermsThatDidNotExist) {
  Symbols egraph;
  Put(egraph, "(square s)");
  egraph::Run(egraph, RulesOf({"?q = (square ?a) => ?side = (width ?a), ?side = (height ?a)"}));
  EXPECT_TRUE(AreEqual(egraph, "(width s)", "(height s)"));
  EXPECT_FALSE(AreEqual(egraph, "(width s)", "(square s)"));
}

TEST(Rewrite, AnEqualityPassesToAnInnerScope) {
  Symbols egraph;
  Put(egraph, "(all (inside loop main) (at i loop) (at j loop) (at k loop) (at k main))");
  Equate(egraph, "(at i main)"_term, "(at j main)"_term);
  Equate(egraph, "(at j loop)"_term, "(at k loop)"_term);
  egraph::Run(egraph, RulesOf({"?v = (at ?a ?outer) = (at ?b ?outer), ?i = (inside ?inner ?outer)"
                               " => ?w = (at ?a ?inner) = (at ?b ?inner)"}));
  EXPECT_TRUE(AreEqual(egraph, "(at i loop)", "(at k loop)"));
  EXPECT_FALSE(AreEqual(egraph, "(at i main)", "(at k main)"));
}

}  // namespace
}  // namespace untwist::egraph
