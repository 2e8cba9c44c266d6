#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "bench/graphs/networks.h"
#include "bench/graphs/random_graph.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"
#include "tests/support/seeds.h"

namespace untwist::internal {
namespace {

TEST(RandomGraphs, KeepTheirValues) {
  int improved = 0;
  for (uint32_t seed = 0; seed < Scaled(600) && !HasFailure(); ++seed) {
    const std::string text = RandomGraph(seed, {.nodes = 4 + static_cast<int>(seed % 16), .symbolic = seed % 3 == 0});
    SCOPED_TRACE(text);
    const Report report =
        OptimizeChecked(ParseModel(text), {.costs = *CostModel::Named(seed % 2 ? "cpu" : "bytes")}).report;
    improved += report.after.cost < report.before.cost;
  }
  EXPECT_GT(improved, Scaled(400));
}

// Random graphs, and networks for the rules about weights.
std::vector<std::string> Graphs() {
  std::vector<std::string> texts = {ChannelsLastResNet(2, 4, 3, "N"), Attention(1, 3, 8, "N"), SwinWindows(2, 8, 4),
                                    ChannelShuffle(2, 8, 3)};
  for (uint32_t seed = 0; seed < Scaled(300); ++seed) {
    texts.push_back(RandomGraph(seed + 1000, {.nodes = 4 + static_cast<int>(seed % 16), .symbolic = seed % 3 == 0}));
  }
  return texts;
}

TEST(RandomGraphs, HaveOneValueInEachClass) {
  int compared = 0;
  for (const std::string& text : Graphs()) {
    SCOPED_TRACE(text);
    compared += ExpectEqualClasses(ParseModel(text));
  }
  EXPECT_GT(compared, Scaled(10'000));
}

TEST(RandomGraphs, KeepTheirValuesUnderRandomCosts) {
  int improved = 0;
  uint32_t seed = 0;
  for (const std::string& text : Graphs()) {
    SCOPED_TRACE(text);
    const Model model = ParseModel(text);
    improved += OptimizeChecked(model, {.costs = RandomCosts(seed++, model)}).report.kept_because.empty() ? 1 : 0;
  }
  EXPECT_GT(improved, Scaled(200));
}

TEST(RandomGraphs, CostTheSameInAnyOrderOfRules) {
  for (uint32_t seed = 0; seed < Scaled(100); ++seed) {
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
