#include "extract/solver/approximate.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>

#include "extract/solver/elimination.h"
#include "extract/solver/factor_graph.h"
#include "extract/solver/order.h"
#include "extract/solver/table.h"
#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

// What has no larger table is eliminated exactly, once. Larger ones would slow every step.
constexpr int64_t kCheapTable = 1024;
constexpr int64_t kFirstMiniBucket = 2048;
constexpr int64_t kTableOfStep = 1 << 16;
constexpr int kMostFruitlessSteps = 3;

class Search {
 public:
  Search(const Problem& problem, const Budget& budget, std::vector<int>& values)
      : problem_(problem), graph_(problem), budget_(budget), values_(values), times_fixed_(values.size()) {}

  int64_t Run() {
    double cost = CostOf(problem_, values_);
    for (int fruitless = 0; fruitless < kMostFruitlessSteps && cost > 0 && Step(); ++fruitless) {
      const double before = std::exchange(cost, CostOf(problem_, values_));
      if (Cheaper(cost, before)) fruitless = -1;
    }
    return work_;
  }

 private:
  // Returns false if the budget has no room for it.
  bool Step() {
    if (work_ >= budget_.work || budget_.IsLate()) return false;
    Order order = MinFill(problem_, {std::min(kTableOfStep, budget_.table), budget_.work - work_}, Fixable());
    work_ += order.work + 2 * PassWork(problem_) + static_cast<int64_t>(order.elimination_work);
    for (const int variable : order.rest) ++times_fixed_[variable];
    Part free = graph_.Restrict(std::move(order.variables), values_);
    std::vector<int> in_turn(free.values.size());
    std::iota(in_turn.begin(), in_turn.end(), 0);
    Elimination(free.problem, std::move(in_turn)).Decode(free.values);
    free.Store(values_);
    return true;
  }

  // The order in which to fix variables. Those with many factors go first, which leaves each free one its small
  // neighbours, without which it could not move. Those that were fixed before go later, so each step is different.
  std::vector<int> Fixable() {
    std::vector<int64_t> scores(values_.size());
    for (const Factor& factor : problem_.factors) {
      for (const int variable : factor.scope) scores[variable] += std::ssize(factor.scope) - 1;
    }
    for (size_t i = 0; i < scores.size(); ++i) {
      scores[i] = scores[i] * static_cast<int64_t>(1024 + random_() % 2048) / (1 + times_fixed_[i]);
    }
    std::vector<int> variables(scores.size());
    std::iota(variables.begin(), variables.end(), 0);
    std::ranges::stable_sort(variables, [&](int a, int b) { return scores[a] > scores[b]; });
    return variables;
  }

  const Problem& problem_;
  FactorGraph graph_;
  Budget budget_;
  std::vector<int>& values_;
  std::vector<int> times_fixed_;
  std::minstd_rand random_;
  int64_t work_ = 0;
};

// The problem whose cost is the number of factors that forbid the values.
Problem Violations(Problem problem) {
  for (Factor& factor : problem.factors) {
    for (double& cost : factor.costs) cost = cost == kForbidden ? 1 : 0;
  }
  return problem;
}

// For mini-buckets, which have no limit on a variable's neighbours.
Order WideOrder(const Problem& problem, const Budget& budget) {
  return MinFill(problem, {Elimination::kExact, LinearWork(problem) + budget.work / 2});
}

}  // namespace

int64_t Improve(const Problem& problem, const Budget& budget, std::vector<int>& values) {
  const Budget for_cheap = {std::min(kCheapTable, budget.table), LinearWork(problem)};
  const Elimination cheap(problem, MinFill(problem, for_cheap).variables);
  Part core = cheap.Rest(values);

  // No step can turn a whole dense block round, so mini-buckets guess another start.
  const Order order = WideOrder(core.problem, budget);
  const Elimination buckets(core.problem, order.All(), std::min(kFirstMiniBucket, budget.table));
  std::vector<int> guess = core.values;
  buckets.Decode(guess);
  if (Cheaper(CostOf(core.problem, guess), CostOf(core.problem, core.values))) core.values = std::move(guess);

  int64_t work = order.work + buckets.work();
  if (CostOf(core.problem, core.values) == kForbidden) {
    work += Search(Violations(core.problem), budget, core.values).Run();
  }
  work += Search(core.problem, budget.With(budget.work - work), core.values).Run();
  core.Store(values);
  cheap.Decode(values);
  return work;
}

// The tables grow while the next run is likely to fit the budget.
double Relax(const Problem& problem, const Budget& budget) {
  constexpr int64_t kGrowth = 8;
  const Order order = WideOrder(problem, budget);
  double bound = 0;
  int64_t work = order.work;
  for (int64_t table = std::min(kFirstMiniBucket, budget.table);; table *= kGrowth) {
    const Elimination buckets(problem, order.All(), table);
    work += buckets.work();
    bound = std::max(bound, buckets.constant());
    if (table > budget.table / kGrowth || work + kGrowth * buckets.work() > budget.work || budget.IsLate())
      return bound;
  }
}

}  // namespace untwist::internal::solver
