#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "bench/graphs/random_graph.h"
#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(RandomGraphs, KeepTheirValues) {
  int improved = 0;
  for (uint32_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
    const std::string text = RandomGraph(seed, {.nodes = 4 + static_cast<int>(seed % 16), .symbolic = seed % 3 == 0});
    SCOPED_TRACE(text);
    const Report report =
        OptimizeChecked(ParseModel(text), {.costs = *CostModel::Named(seed % 2 ? "cpu" : "bytes")}).report;
    improved += report.after.cost < report.before.cost;
  }
  EXPECT_GT(improved, 400);
}

TEST(RandomGraphs, CostTheSameInAnyOrderOfRules) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const std::string text = RandomGraph(seed);
    const Report reference = OptimizeChecked(ParseModel(text)).report;
    std::mt19937 random(seed);
    const auto shuffled = [&](LayoutCap& cap) {
      std::vector<Rule> rules = AllRules(cap);
      std::shuffle(rules.begin(), rules.end(), random);
      return rules;
    };
    for (int order = 0; order < 3; ++order) {
      EXPECT_EQ(OptimizeChecked(ParseModel(text), {.rules = shuffled}).report.after.cost, reference.after.cost) << text;
    }
  }
}

}  // namespace
}  // namespace untwist::internal
