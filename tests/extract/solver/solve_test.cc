#include "extract/solver/solve.h"

#include <algorithm>
#include <cstddef>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace untwist::internal::solver {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

double Evaluate(const Problem& problem, const std::vector<int>& values) {
  double total = 0;
  for (const Factor& factor : problem.factors) {
    size_t index = 0;
    for (const int variable : factor.scope) index = index * problem.domains[variable] + values[variable];
    total += factor.costs.at(index);
  }
  return total;
}

double BruteForce(const Problem& problem) {
  std::vector<int> values(problem.domains.size());
  double least = kForbidden;
  while (true) {
    least = std::min(least, Evaluate(problem, values));
    size_t i = 0;
    while (i < values.size() && ++values[i] == problem.domains[i]) values[i++] = 0;
    if (i == values.size()) return least;
  }
}

// Small integer costs, so that sums are exact and ties are common.
Problem RandomProblem(std::mt19937& random) {
  Problem problem;
  problem.domains.resize(1 + random() % 8);
  for (int& domain : problem.domains) domain = 1 + (1 + random() % 6) / 2;
  const unsigned forbidden_percent = random() % 3 * 12;
  const unsigned levels = 1 + random() % 9;
  problem.factors.resize(random() % 20);
  for (Factor& factor : problem.factors) {
    size_t entries = 1;
    for (int tries = random() % 20 == 0 ? 0 : 1 + random() % 3; tries > 0; --tries) {
      const int variable = random() % problem.domains.size();
      if (std::count(factor.scope.begin(), factor.scope.end(), variable) != 0) continue;
      factor.scope.push_back(variable);
      entries *= problem.domains[variable];
    }
    factor.costs.resize(entries);
    for (double& cost : factor.costs) cost = random() % 100 < forbidden_percent ? kForbidden : random() % levels;
  }
  return problem;
}

std::vector<int> RandomValues(std::mt19937& random, const Problem& problem) {
  std::vector<int> values = problem.domains;
  for (int& value : values) value = random() % value;
  return values;
}

TEST(Solve, EqualsBruteForce) {
  int infeasible = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Problem problem = RandomProblem(random);
    const Solution solution = Solve(problem, RandomValues(random, problem));
    ASSERT_EQ(solution.cost, BruteForce(problem));
    ASSERT_EQ(solution.cost, Evaluate(problem, solution.values));
    ASSERT_EQ(solution.lower_bound, solution.cost);
    ASSERT_TRUE(solution.optimal);
    infeasible += solution.cost == kForbidden;
  }
  EXPECT_GT(infeasible, 50);
  EXPECT_LT(infeasible, 500);
}

TEST(Solve, BracketsTheOptimumOnATinyBudget) {
  int unproved = 0;
  for (int seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Problem problem = RandomProblem(random);
    const std::vector<int> start = RandomValues(random, problem);
    const double optimum = BruteForce(problem);
    for (const Budget budget : {Budget{1, 0}, Budget{4, 100'000}, Budget{9, 0}, Budget{18, 200'000}}) {
      ASSERT_LE(Solve(problem, start, budget, IfWide::kBound).lower_bound, optimum + 1e-9);
      const Solution solution = Solve(problem, start, budget);
      ASSERT_EQ(solution.cost, Evaluate(problem, solution.values));
      ASSERT_LE(solution.lower_bound, optimum + 1e-9);
      ASSERT_LE(solution.cost, Evaluate(problem, start));
      ASSERT_TRUE(!solution.optimal || solution.cost == optimum);
      unproved += !solution.optimal;
    }
  }
  EXPECT_GT(unproved, 300);
}

TEST(Solve, SolvesTheEmptyProblem) {
  const Solution solution = Solve({}, {});
  EXPECT_EQ(solution.cost, 0);
  EXPECT_TRUE(solution.optimal);
}

TEST(Solve, TiesKeepTheStartWhileOtherVariablesImprove) {
  const Problem problem{{2, 2, 3, 2}, {{{0, 1}, {1, 5, 5, 1}}, {{3}, {0, 1}}}};
  EXPECT_THAT(Solve(problem, {1, 1, 2, 1}).values, ElementsAre(1, 1, 2, 0));
  EXPECT_THAT(Solve(problem, {0, 0, 1, 1}).values, ElementsAre(0, 0, 1, 0));
}

Factor Equal(int a, int b) { return {{a, b}, {0, kForbidden, kForbidden, 0}}; }

TEST(Solve, ShrinksWideProblemsThatAreForcedOrSeparable) {
  constexpr int kSize = 40;
  Problem forced{std::vector<int>(kSize, 2), {{{0}, {kForbidden, 3}}}};
  Problem separable{std::vector<int>(kSize, 2), {}};
  for (int a = 0; a < kSize; ++a) {
    for (int b = 0; b < a; ++b) {
      forced.factors.push_back(Equal(a, b));
      separable.factors.push_back({{a, b}, {3, 1, 2, 0}});
    }
  }
  for (const Problem& problem : {forced, separable}) {
    const Solution solution = Solve(problem, std::vector<int>(kSize), {.table = 2, .work = 0});
    EXPECT_THAT(solution.values, Each(1));
    EXPECT_TRUE(solution.optimal);
  }
}

// Three variables of 13 values make a bucket that is worth remembering. Two layers are equal, the third has
// one cheaper entry, and the fourth has one table transposed.
TEST(Solve, TellsRepeatedLayersFromThoseThatOnlyLookAlike) {
  constexpr int kValues = 13;
  for (int seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Problem layer{std::vector<int>(3, kValues), {{{0, 1}}, {{1, 2}}, {{2, 0}}}};
    for (Factor& factor : layer.factors) {
      while (factor.costs.size() < size_t{kValues} * kValues) factor.costs.push_back(50 + random() % 100);
    }
    std::vector<Problem> layers(4, layer);
    layers[2].factors[seed % 3].costs[random() % (kValues * kValues)] = 0;
    std::ranges::reverse(layers[3].factors[seed % 3].scope);

    // A hub that costs the layers nothing joins them into one component.
    Problem whole{{2}, {}};
    double optimum = 0;
    for (const Problem& part : layers) {
      optimum += BruteForce(part);
      const int first = whole.domains.size();
      whole.domains.insert(whole.domains.end(), 3, kValues);
      for (Factor factor : part.factors) {
        for (int& variable : factor.scope) variable += first;
        whole.factors.push_back(factor);
      }
      whole.factors.push_back({{first, 0}, std::vector<double>(size_t{2} * kValues)});
      whole.factors.back().costs[1] = 1;
    }
    EXPECT_EQ(Solve(whole, std::vector<int>(whole.domains.size())).cost, optimum) << seed;
  }
}

TEST(Solve, SizeAloneNeedsNoBudget) {
  constexpr int kSize = 20'000;
  Problem chain{std::vector<int>(kSize, 2), {{{kSize - 1}, {2, 1}}}};
  Problem star = chain;
  Problem two_hubs = chain;
  for (int i = 2; i < kSize; ++i) {
    chain.factors.push_back(Equal(i - 1, i));
    star.factors.push_back(Equal(1, i));
    two_hubs.factors.insert(two_hubs.factors.end(), {Equal(0, i), Equal(1, i)});
  }
  for (const Problem* problem : {&chain, &star, &two_hubs}) {
    const Solution solution = Solve(*problem, std::vector<int>(kSize), {.work = 0});
    EXPECT_EQ(solution.cost, 1);
    EXPECT_TRUE(solution.optimal);
  }
}

// Each layer picks a layout, and needs every earlier layer's result in it. A result costs 10 for each layout that is
// wanted and not produced. Layer i is variable 3i, and its wanted flags follow.
Problem DenseBlock(int layers) {
  Problem problem;
  for (int i = 0; i < layers; ++i) {
    problem.domains.insert(problem.domains.end(), {2, 2, 2});
    problem.factors.push_back({{3 * i}, {i % 3 == 0 ? 0.0 : 4.0, i % 3 == 0 ? 3.0 : 0.0}});
    problem.factors.push_back({{3 * i, 3 * i + 1}, {0, 0, 0, 10}});
    problem.factors.push_back({{3 * i, 3 * i + 2}, {0, 10, 0, 0}});
    for (int earlier = 0; earlier < i; ++earlier) {
      problem.factors.push_back({{3 * i, 3 * earlier + 1}, {kForbidden, 0, 0, 0}});
      problem.factors.push_back({{3 * i, 3 * earlier + 2}, {0, 0, kForbidden, 0}});
    }
  }
  return problem;
}

TEST(Solve, FindsTheOptimumOfADenseBlockPastTheTableBudget) {
  const Problem problem = DenseBlock(15);
  std::vector<int> feasible(problem.domains.size());
  for (size_t i = 1; i < feasible.size(); i += 3) feasible[i] = 1;
  const Solution exact = Solve(problem, feasible);
  ASSERT_TRUE(exact.optimal);
  EXPECT_EQ(exact.cost, 15);
  for (const std::vector<int>& start : {feasible, std::vector<int>(feasible.size())}) {
    const Solution solution = Solve(problem, start, {.table = 32, .work = 4'000'000});
    EXPECT_EQ(solution.cost, exact.cost);
  }
  const double bound = Solve(problem, feasible, {.table = 32, .work = 4'000'000}, IfWide::kBound).lower_bound;
  EXPECT_GT(bound, 0);
  EXPECT_LE(bound, exact.cost);
}

}  // namespace
}  // namespace untwist::internal::solver
