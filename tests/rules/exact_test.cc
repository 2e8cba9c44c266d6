#include <gtest/gtest.h>

#include <set>

#include "bench/graphs/random_graph.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/rules/examples.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(Exact, DropsEachRuleThatChangesTheArithmetic) {
  std::set<std::string> shown;
  for (const auto& [rule, is_exact, text] : kExamples) {
    EXPECT_TRUE(Fires(rule, text)) << rule;
    EXPECT_EQ(Fires(rule, text, {.rules = ExactRules}), is_exact) << rule;
    shown.insert(rule);
  }
  // These wait for a target that asks, and have tests of their own.
  shown.insert({"spell-out", "spell-out-exactly", "approximate", "fuse-attention", "fuse-rotary-embedding",
                "spell-out-attention", "narrow-indices"});
  LayoutCap cap;
  for (const Rule& rule : AllRules(cap)) EXPECT_TRUE(shown.contains(rule.name)) << rule.name << " has no example";
}

TEST(Exact, MovesThroughASumOnlyInItsOrder) {
  const Options exact = {.rules = ExactRules};
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; t = Transpose(x); y = ReduceSum(t, [1], keepdims=0)", exact), "ReduceSum");
  for (const char* text : {"x: f32[2,3]; t = Transpose(x); y = ReduceSum(t)",
                           "x: f32[2,3,4]; t = Transpose(x); y = ReduceSum(t, [0,2], keepdims=0)"}) {
    EXPECT_EQ(OptimizedOps(text), "ReduceSum");
    EXPECT_EQ(OptimizedOps(text, exact), "ReduceSum Transpose");
  }
}

TEST(Exact, RandomGraphsKeepEveryBit) {
  int improved = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    const std::string text = RandomGraph(seed);
    const Model model = ParseModel(text);
    const Optimized result = Optimize(model, {.costs = RandomCosts(seed, model), .rules = ExactRules}).value();
    const Feeds feeds = RandomFeeds(model.graph, 0);
    if (text.find("MatMul") == std::string::npos) {
      EXPECT_TRUE(RunModel(model, feeds).value() == RunModel(result.model, feeds).value()) << text;
    } else {
      // The kernel of a matrix product picks the order of its sums by the shapes.
      ExpectSameValues(model, result.model);
    }
    improved += result.report.kept_because.empty() ? 1 : 0;
  }
  EXPECT_GT(improved, 100);
}

}  // namespace
}  // namespace untwist::internal
