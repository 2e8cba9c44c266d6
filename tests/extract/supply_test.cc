#include "extract/choose/supply.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace untwist::internal {
namespace {

SupplyProblem RandomProblem(std::mt19937& random) {
  SupplyProblem problem;
  const auto price = [&] { return random() % 6 == 0 ? kForbidden : static_cast<double>(random() % 10); };
  for (int count = 2 + static_cast<int>(random() % 6); std::ssize(problem.makers) < count;) {
    SupplyProblem::Maker& maker = problem.makers.emplace_back();
    maker.options.resize(1 + random() % 4);
    for (SupplyProblem::Option& option : maker.options) {
      option.cost = static_cast<double>(random() % 10);
      for (int good = 0; good < std::ssize(problem.goods); ++good) {
        if (random() % 3 == 0) option.needs.push_back(good);
      }
    }
    for (int goods = static_cast<int>(random() % 3); goods > 0; --goods) {
      SupplyProblem::Good& good = problem.goods.emplace_back();
      good.is_required = random() % 5 == 0;
      const int last = static_cast<int>(problem.makers.size()) - 1;
      for (int supplier = std::max(0, last - static_cast<int>(random() % 2)); supplier <= last; ++supplier) {
        good.offers.push_back({supplier, std::vector<double>(problem.makers[supplier].options.size())});
        std::ranges::generate(good.offers.back().prices, price);
      }
    }
  }
  return problem;
}

// By the definition: each option, and each good that is needed, once.
double CostOf(const SupplyProblem& problem, const std::vector<int>& options) {
  double cost = 0;
  std::set<int> needed;
  for (size_t maker = 0; maker < options.size(); ++maker) {
    const SupplyProblem::Option& option = problem.makers[maker].options[options[maker]];
    cost += option.cost;
    needed.insert(option.needs.begin(), option.needs.end());
  }
  for (int good = 0; good < std::ssize(problem.goods); ++good) {
    double best = kForbidden;
    for (const auto& [maker, prices] : problem.goods[good].offers) best = std::min(best, prices[options[maker]]);
    if (problem.goods[good].is_required || needed.contains(good)) cost += best;
  }
  return cost;
}

double BruteForce(const SupplyProblem& problem) {
  double best = kForbidden;
  std::vector<int> options(problem.makers.size());
  for (size_t carry = 0; carry < options.size();) {
    best = std::min(best, CostOf(problem, options));
    for (carry = 0; carry < options.size() && ++options[carry] == problem.makers[carry].options.size(); ++carry) {
      options[carry] = 0;
    }
  }
  return best;
}

TEST(Supply, EqualsBruteForce) {
  std::mt19937 random(1);
  int feasible = 0;
  for (int round = 0; round < 1000; ++round) {
    const SupplyProblem problem = RandomProblem(random);
    const Supply supply = SolveSupply(problem);
    ASSERT_EQ(supply.cost, BruteForce(problem)) << round;
    if (supply.cost == kForbidden) continue;
    ++feasible;
    ASSERT_EQ(CostOf(problem, supply.options), supply.cost);
    ASSERT_TRUE(supply.is_optimal);
    ASSERT_EQ(supply.lower_bound, supply.cost);
  }
  EXPECT_GT(feasible, 800);
}

}  // namespace
}  // namespace untwist::internal
