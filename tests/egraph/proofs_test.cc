#include "egraph/proofs.h"

#include <map>
#include <random>
#include <string>
#include <vector>

#include "egraph/apply.h"
#include "egraph/flat.h"
#include "egraph/tree.h"
#include "gtest/gtest.h"
#include "tests/egraph/arithmetic.h"

namespace untwist::egraph {
namespace {

using Proved = EGraph<Token, NoAnalysis, Proofs<Token>>;

// A term for the replay, which shares no code with the e-graph.
struct Tree {
  std::optional<Token> op;
  int var;
  std::vector<Tree> children;

  bool operator==(const Tree&) const = default;
};

Tree TreeOf(const Pattern<Token>& pattern) {
  std::vector<Tree> trees;
  for (const auto& part : pattern.parts()) {
    Tree tree = {part.op, part.var};
    for (const uint32_t child : part.children) tree.children.push_back(trees[child]);
    trees.push_back(tree);
  }
  return trees.back();
}

bool Matches(const Tree& pattern, const Tree& term, std::map<int, Tree>& vars) {
  if (!pattern.op) return vars.try_emplace(pattern.var, term).first->second == term;
  bool matches = pattern.op == term.op && pattern.children.size() == term.children.size();
  for (size_t i = 0; matches && i < term.children.size(); ++i)
    matches = Matches(pattern.children[i], term.children[i], vars);
  return matches;
}

using Sides = std::map<std::string, std::pair<Tree, Tree>>;

Tree Replay(Tree term, const std::vector<Step<Token>>& steps, const Sides& rules) {
  for (const Step<Token>& step : steps) {
    Tree* place = &term;
    for (const uint32_t child : step.path) place = &place->children.at(child);
    EXPECT_EQ(*place, TreeOf(step.from));
    *place = TreeOf(step.to);
    const auto& [left, right] = rules.at(step.reason);
    std::map<int, Tree> vars;
    EXPECT_TRUE(Matches(left, TreeOf(step.is_backward ? step.to : step.from), vars));
    EXPECT_TRUE(Matches(right, TreeOf(step.is_backward ? step.from : step.to), vars));
  }
  return term;
}

TEST(Proofs, EveryEqualityReplays) {
  size_t steps_seen = 0;
  size_t brief_steps_seen = 0;
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Proved egraph;
    std::vector<Pattern<Token>> terms;
    for (int i = 0; i < 6; ++i) terms.emplace_back(RandomPattern(random, 3, 0)).Instantiate(egraph);
    std::vector<Rule<Proved>> rules;
    Sides sides;
    for (const std::string name : {"a", "b", "c"}) {
      const Pattern<Token> left = Node(kG, {Var(0), RandomPattern(random, 1, 2)});
      const Pattern<Token> right = RandomPattern(random, 2, 1);
      rules.push_back(Rewrite<Proved>(name, left, right));
      sides[name] = {TreeOf(left), TreeOf(right)};
    }
    Saturate(egraph, rules, {.iterations = 3});
    terms.push_back(CheapestTree(egraph, terms[0].Instantiate(egraph), [](const auto&) { return 1; }));
    for (size_t i = 1; i < terms.size(); ++i) {
      const auto steps = egraph.proofs().Explain(terms[0], terms[i]);
      ASSERT_EQ(steps.ok(), terms[0].Instantiate(egraph) == terms[i].Instantiate(egraph));
      if (!steps.ok()) continue;
      ASSERT_EQ(Replay(TreeOf(terms[0]), *steps, sides), TreeOf(terms[i]));
      steps_seen += steps->size();
      const std::vector<Step<Token>> brief = egraph.proofs().ExplainBriefly(terms[0], terms[i]).value();
      ASSERT_EQ(Replay(TreeOf(terms[0]), brief, sides), TreeOf(terms[i]));
      ASSERT_EQ(TreeOf(Flatten(terms[0], brief).back()), TreeOf(terms[i]));
      ASSERT_LE(brief.size(), steps->size());
      brief_steps_seen += brief.size();
    }
  }
  EXPECT_GT(steps_seen, 300);
  EXPECT_LT(brief_steps_seen, steps_seen);
}

TEST(Proofs, NamesRulesAnalysesAndGivenUnions) {
  using G = EGraph<Token, Folding, Proofs<Token>>;
  G egraph;
  const Pattern<Token> start = Term("(* x1 (+ x0 -1))");
  start.Instantiate(egraph);
  egraph.proofs().SetReason("given");
  egraph.Union(Term("x0").Instantiate(egraph), Term("2").Instantiate(egraph));
  Saturate(egraph, {RuleFrom<G>("(* ?a 1) => ?a")});
  std::string text;
  const auto steps = egraph.proofs().Explain(start, Term("x1"));
  for (const Step<Token>& step : steps.value()) absl::StrAppend(&text, step.reason, ": ", ToText(step.to), "; ");
  EXPECT_EQ(text, "analysis: 1; (* ?a 1) => ?a: x1; ");
  EXPECT_EQ(egraph.proofs().Explain(Term("(f x0)"), Term("(f 2)")).value().at(0).reason, "given");
  EXPECT_TRUE(absl::IsResourceExhausted(egraph.proofs().Explain(start, Term("x1"), 1).status()));
}

TEST(Proofs, PassesBetweenTermsThatWereEqualWhenStated) {
  Proved egraph;
  Equate(egraph, Term("x0"), Term("x1"), "inner");
  Equate(egraph, Term("7"), Term("(f x0)"), "first");
  Equate(egraph, Term("8"), Term("(f x1)"), "second");
  EXPECT_EQ(ToText(Term("7"), egraph.proofs().Explain(Term("7"), Term("8")).value()),
            "7\n= (f x0) by first\n= (f x1) by inner\n= 8 by second, backward\n");
}

TEST(Proofs, ABriefExplanationTakesALaterShortcut) {
  Proved egraph;
  const auto explained = [&] {
    return ToText(Term("(f x0)"), egraph.proofs().ExplainBriefly(Term("(f x0)"), Term("(f x3)")).value());
  };
  Equate(egraph, Term("x0"), Term("x1"), "a");
  Equate(egraph, Term("x2"), Term("x1"), "b");
  Equate(egraph, Term("x2"), Term("x3"));
  EXPECT_EQ(explained(), "(f x0)\n= (f x1) by a\n= (f x2) by b, backward\n= (f x3)\n");
  Equate(egraph, Term("(f x0)"), Term("7"), "c");
  Equate(egraph, Term("7"), Term("(f x3)"), "d");
  EXPECT_EQ(explained(), "(f x0)\n= 7 by c\n= (f x3) by d\n");
  Saturate(egraph, {RuleFrom<Proved>("x0 => x3")});
  EXPECT_EQ(explained(), "(f x0)\n= (f x3) by x0 => x3\n");
  EXPECT_EQ(egraph.proofs().Explain(Term("(f x0)"), Term("(f x3)")).value().size(), 3);
}

TEST(CheapestTree, AvoidsCyclesAndDearNodes) {
  Plain egraph;
  const Id root = Term("(g (* x0 2) (+ x1 0))").Instantiate(egraph);
  Saturate(egraph, {RuleFrom("(* ?a 2) => (+ ?a ?a)"), RuleFrom("(+ ?a 0) => ?a")});
  const auto cost = [](const NodeRef<Token>& node) { return node.op == kTimes ? 4 : node.op == kPlus ? 0 : 1; };
  EXPECT_EQ(ToText(CheapestTree(egraph, root, cost)), "(g (+ x0 x0) x1)");
}

}  // namespace
}  // namespace untwist::egraph
