#include <gtest/gtest.h>

#include <atomic>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/graphs/networks.h"
#include "bench/graphs/random_graph.h"
#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"
#include "tests/support/seeds.h"

namespace untwist::internal {
namespace {

using egraph::StopReason;

Options Skipping(const std::string& name, Options options = {}) {
  options.rules = [name](LayoutCap& cap) {
    std::vector<Rule> rules = AllRules(cap);
    std::erase_if(rules, [&](const Rule& rule) { return rule.name == name; });
    return rules;
  };
  return options;
}

std::string SeededGraph(uint32_t seed) {
  const int size = static_cast<int>(seed);
  return RandomGraph(seed + 5000, {.nodes = 4 + size % 12, .symbolic = seed % 3 == 0, .scale = 1 + size % 4 * 3});
}

Options SeededOptions(uint32_t seed) { return {.costs = *CostModel::Named(seed % 2 == 0 ? "cpu" : "bytes")}; }

TEST(Bound, SkippingARuleNeverGetsBelowIt) {
  int proved = 0;
  for (uint32_t seed = 0; seed < Scaled(150) && !HasFailure(); ++seed) {
    SCOPED_TRACE(SeededGraph(seed));
    const Model model = ParseModel(SeededGraph(seed));
    const Report report = Optimize(model, SeededOptions(seed))->report;
    proved += report.is_optimal ? 1 : 0;
    for (const auto& [rule, count] : report.run.fired) {
      if (count == 0) continue;
      EXPECT_GE(Optimize(model, Skipping(rule, SeededOptions(seed)))->report.after.cost, report.lower_bound) << rule;
    }
  }
  EXPECT_GT(proved, Scaled(150) / 10);
}

TEST(Bound, ASecondRunNeverGetsBelowIt) {
  for (uint32_t seed = 0; seed < Scaled(300) && !HasFailure(); ++seed) {
    SCOPED_TRACE(SeededGraph(seed));
    const Optimized first = *Optimize(ParseModel(SeededGraph(seed)), SeededOptions(seed));
    EXPECT_GE(Optimize(first.model, SeededOptions(seed))->report.after.cost, first.report.lower_bound);
    EXPECT_EQ(first.report.is_optimal, first.report.lower_bound >= 0.999 * first.report.after.cost);
  }
}

TEST(Bound, IsTightOnNetworks) {
  for (const std::string& text : {ChannelsLastResNet(3, 64, 28, "1"), Attention(2, 128, 256, "1")}) {
    const Report report = Optimize(ParseModel(text))->report;
    EXPECT_LE(report.lower_bound, report.after.cost);
    EXPECT_GE(report.lower_bound, 0.99 * report.after.cost);
  }
}

// Two swaps of neighbouring axes are far cheaper than the one Transpose of single elements that they compose to.
TEST(Bound, AllowsForAViewOfAView) {
  const Model model = ParseModel("x: f32[32,48,40]; a = Transpose(x, perm=[0,2,1]); y = Transpose(a, perm=[1,2,0])");
  const Report report = OptimizeChecked(model).report;
  EXPECT_EQ(report.after.operators.at("Transpose"), 2);
  EXPECT_EQ(report.lower_bound, report.after.cost);
}

TEST(Bound, AllowsForComputingTwice) {
  constexpr absl::string_view kInputs = "x: f32[64,96]; t = Transpose(x); a = Relu(x); ";
  const Report once = OptimizeChecked(ParseModel(absl::StrCat(kInputs, "b = Transpose(a); return t, a, b"))).report;
  const Report twice = OptimizeChecked(ParseModel(absl::StrCat(kInputs, "b = Relu(t); return t, a, b"))).report;
  EXPECT_LE(once.lower_bound, twice.after.cost);
  EXPECT_EQ(once.is_optimal, once.after.cost == twice.after.cost);
}

// The whole is a Concat of its parts and each part a Slice of the whole, but one of them needs a product.
TEST(Bound, LetsNoCycleSupplyItself) {
  const Model model = ParseModel(R"(
    x: f32[16,128]; w: f32[128,128] = random
    m = MatMul(x, w); p, q = Split(m, axis=1); c = Concat(p, q, axis=1); return c, p, q)");
  const Report report = OptimizeChecked(model).report;
  EXPECT_GT(report.lower_bound, 0.99 * report.after.cost);
}

TEST(Limits, ALargeGraphTriesOnePlaceForTheAxesThatAPortLacks) {
  const auto moves = [](int length) {
    std::string text =
        "v0: f32[4]; x: f32[2,3,4,5]; z: f32[5,3]; t = Transpose(z); r = Reshape(t, [3,1,5]); y = Add(x, r)";
    for (int i = 0; i < length; ++i) absl::StrAppend(&text, "; v", i + 1, " = Sin(v", i, ")");
    const auto motion = [](LayoutCap& cap) { return std::vector{MoveViews(cap)}; };
    const Model model = ParseModel(absl::StrCat(text, "; return y, v", length));
    return Optimize(model, {.max_iterations = 1, .rules = motion})->report.run.fired.at(0).second;
  };
  EXPECT_LT(moves(200), moves(1));
}

TEST(Limits, IterationsCountOverAllRounds) {
  const Model model = ParseModel(SwinWindows(1, 8, 4));
  int rounds = 0;
  const Report whole = Optimize(model, {.inspect = [&](const Search& /*search*/) { ++rounds; }})->report;
  ASSERT_GT(rounds, 1);
  for (const size_t most : {size_t{0}, size_t{2}, whole.run.iterations - 1, whole.run.iterations}) {
    const Optimized result = *Optimize(model, {.max_iterations = most});
    EXPECT_EQ(result.report.run.iterations, most);
    EXPECT_EQ(result.report.run.stop,
              most < whole.run.iterations ? StopReason::kIterationLimit : StopReason::kSaturated);
    EXPECT_LE(result.report.lower_bound, result.report.after.cost);
    ExpectSameValues(model, result.model);
  }
}

TEST(Limits, AnInterruptAfterSaturationStillGivesARightGraph) {
  int gained = 0;
  for (uint32_t seed = 0; seed < Scaled(100) && !HasFailure(); ++seed) {
    SCOPED_TRACE(RandomGraph(seed));
    const Model model = ParseModel(RandomGraph(seed));
    std::atomic<bool> interrupt = false;
    int choices = 0;
    Options options = {.interrupt = &interrupt};
    options.solve_layouts = [&](const SupplyProblem& problem) {
      ++choices;
      interrupt = true;
      return SolveSupply(problem, solver::Deadline(std::nullopt, &interrupt));
    };
    const Optimized result = *Optimize(model, options);
    EXPECT_EQ(choices, 1);
    EXPECT_EQ(result.report.run.stop, StopReason::kInterrupted);
    EXPECT_EQ(result.report.lower_bound, 0);
    ExpectSameValues(model, result.model);
    gained += result.report.kept_because.empty() ? 1 : 0;
  }
  EXPECT_GT(gained, Scaled(100) / 2);
}

}  // namespace
}  // namespace untwist::internal
