#include "examples/calculus/calculus.h"

#include "egraph/tree.h"
#include "gtest/gtest.h"
#include "tests/egraph/goals.h"

namespace untwist::egraph {
namespace {

bool Gives(const char* start, const char* goal, size_t nodes = 5000) {
  return Reaches(calculus::Rules(), start, goal, nodes);
}

TEST(Calculus, Simplifies) {
  EXPECT_TRUE(Gives("(+ (+ y y) y)", "(* 3 y)"));
  EXPECT_TRUE(Gives("(- (+ 5 y) (* (/ 6 6) y))", "5"));
  EXPECT_TRUE(Gives("(* (^ e a) (^ e b))", "(^ e (+ b a))"));
  EXPECT_TRUE(Gives("(* (+ y 2) (- y 2))", "(+ (^ y 2) -4)"));
  EXPECT_FALSE(Gives("(- a b)", "(- b a)", 500));
  EXPECT_FALSE(Gives("(/ 0 0)", "1", 500));
}

TEST(Calculus, Differentiates) {
  EXPECT_TRUE(Gives("(d t t)", "1"));
  EXPECT_TRUE(Gives("(d t (+ u (* k t)))", "k"));
  EXPECT_TRUE(Gives("(d t (ln (* 5 t)))", "(/ 5 (* 5 t))"));
  EXPECT_TRUE(Gives("(d t (sin (^ t 2)))", "(* (* 2 t) (cos (^ t 2)))"));
  EXPECT_TRUE(Gives("(d t (- (^ t 4) (* 3 t)))", "(+ (* 4 (^ t 3)) -3)"));
}

TEST(Calculus, Integrates) {
  EXPECT_TRUE(Gives("(int t (+ 2 (cos t)))", "(+ (* 2 t) (sin t))"));
  EXPECT_TRUE(Gives("(int t (* (cos t) t))", "(- (* t (sin t)) (- 1 (cos t)))"));
}

TEST(Calculus, PruningLetsANumberSaturate) {
  calculus::EGraph egraph;
  const Id root = Put(egraph, "(* (+ 1 2) (d t (* 4 t)))");
  egraph::Run(egraph, calculus::Rules(), {.nodes = 2000, .iterations = 6});
  EXPECT_EQ(ToText(CheapestTree(egraph, root, calculus::Cost)), "12");
  for (const NodeRef<Symbol>& node : egraph.Nodes(root)) EXPECT_EQ(node.op.text(), "12");

  calculus::EGraph numbers;
  Put(numbers, "(* (+ 1 2) 0)");
  EXPECT_EQ(egraph::Run(numbers, calculus::Rules(), {.iterations = 5}).stop, StopReason::kSaturated);
  EXPECT_EQ(numbers.node_count(), numbers.class_count());
}

}  // namespace
}  // namespace untwist::egraph
