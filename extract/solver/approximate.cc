#include "extract/solver/approximate.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "extract/solver/elimination.h"
#include "extract/solver/factor_graph.h"
#include "extract/solver/order.h"
#include "extract/solver/table.h"
#include "extract/solver/windows.h"
#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

// Larger tables in the core would slow every window and leave mini-buckets no room.
constexpr int64_t kCheapTable = 1024;
constexpr int64_t kFirstMiniBucket = 256;

struct Relaxation {
  double lower_bound = 0;
  std::vector<int> guess;
  int64_t work = 0;
};

// Runs mini-buckets with ever larger tables, while the next run is likely to fit the budget.
Relaxation Relax(const Problem& problem, const Budget& budget, const std::vector<int>& start) {
  constexpr int64_t kGrowth = 8;
  const Order order = MinFill(problem, {Elimination::kExact, budget.work / 2});
  Part ordered = FactorGraph(problem).Restrict(order.All(), start);
  Relaxation best{0, start, order.work};
  for (int64_t table = std::min(kFirstMiniBucket, budget.table);; table *= kGrowth) {
    const Elimination buckets(ordered.problem, start.size(), table);
    best.work += buckets.work();
    if (buckets.constant() >= best.lower_bound) {
      best.lower_bound = buckets.constant();
      buckets.Decode(ordered.values);
      ordered.Store(best.guess);
    }
    if (table > budget.table / kGrowth || best.work + kGrowth * buckets.work() > budget.work || budget.IsLate())
      return best;
  }
}

double ApproximateCore(const Problem& problem, Budget budget, std::vector<int>& values) {
  Relaxation relaxed = Relax(problem, budget.With(budget.work / 3), values);
  if (relaxed.lower_bound == kForbidden) return kForbidden;
  budget.work -= relaxed.work;
  if (relaxed.guess != values) {
    // Each start gets a short search, and the winner all that is left.
    const Budget trial = budget.With(budget.work / 4);
    budget.work -= ImproveByWindows(problem, relaxed.lower_bound, trial, values);
    budget.work -= ImproveByWindows(problem, relaxed.lower_bound, trial, relaxed.guess);
    if (Cheaper(CostOf(problem, relaxed.guess), CostOf(problem, values))) values = std::move(relaxed.guess);
  }
  ImproveByWindows(problem, relaxed.lower_bound, budget, values);
  return relaxed.lower_bound;
}

}  // namespace

double Approximate(const Problem& problem, const Budget& budget, std::vector<int>& values) {
  const Order order = MinFill(problem, {std::min(kCheapTable, budget.table), LinearWork(problem)});
  Part ordered = FactorGraph(problem).Restrict(order.All(), values);
  const Elimination cheap(std::move(ordered.problem), order.variables.size());
  Part core = cheap.Rest(ordered.values);
  const double lower_bound = cheap.constant() + ApproximateCore(core.problem, budget, core.values);
  core.Store(ordered.values);
  cheap.Decode(ordered.values);
  ordered.Store(values);
  return lower_bound;
}

}  // namespace untwist::internal::solver
