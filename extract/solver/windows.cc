#include "extract/solver/windows.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <random>
#include <utility>

#include "extract/solver/elimination.h"
#include "extract/solver/factor_graph.h"
#include "extract/solver/order.h"
#include "extract/solver/shrink.h"
#include "extract/solver/table.h"
#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

class WindowSearch {
 public:
  WindowSearch(const Problem& problem, const Budget& budget, std::vector<int>& values)
      : problem_(problem), graph_(problem), budget_(budget), values_(values) {}

  int64_t Run(double lower_bound) {
    size_t size = 32;
    int64_t table = std::min<int64_t>(256, budget_.table);
    while (!exhausted() && Cheaper(lower_bound, CostOf(problem_, values_))) {
      if (Sweep(size, table)) continue;
      if (size >= values_.size() && table == budget_.table) break;
      size = std::min(4 * size, values_.size());
      table = table > budget_.table / 4 ? budget_.table : 4 * table;
    }
    return work_;
  }

 private:
  bool exhausted() const { return work_ >= budget_.work || budget_.IsLate(); }

  // Puts each variable in the inner half of some window. Returns whether any gained.
  bool Sweep(size_t size, int64_t table) {
    bool gained = false;
    std::vector<bool> covered(values_.size());
    for (int seed = 0; seed < values_.size() && !exhausted(); ++seed) {
      if (covered[seed]) continue;
      std::vector<int> window = graph_.Around(seed, size, random_());
      for (size_t i = 0; i < window.size() / 2; ++i) covered[window[i]] = true;
      gained |= Improve(graph_.Restrict(std::move(window), values_), table);
    }
    return gained;
  }

  bool Improve(Part window, int64_t table) {
    work_ += 1 + 2 * PassWork(window.problem);
    const double before = CostOf(window.problem, window.values);
    if (before == 0) return false;
    const std::optional<Shrunk> shrunk = Shrink(window.problem);
    if (!shrunk) return false;
    Order order = MinFill(shrunk->problem, {table, budget_.work - work_}, Fixable(shrunk->problem));
    work_ += order.work + 4 * PassWork(shrunk->problem);
    if (order.elimination_work > static_cast<double>(budget_.work - work_)) {
      work_ = std::max(work_, budget_.work);
      return false;
    }
    work_ += static_cast<int64_t>(order.elimination_work);
    std::vector<int> values = shrunk->FromOriginal(window.values);
    Optimize(shrunk->problem, std::move(order.variables), values);
    window.values = shrunk->ToOriginal(values);
    if (!Cheaper(CostOf(window.problem, window.values), before)) return false;
    window.Store(values_);
    return true;
  }

  // The order in which to fix variables of a window that is too wide. Those with many factors go first, which leaves
  // each free one its small neighbours, without which it could not move. Noise makes each window different.
  std::vector<int> Fixable(const Problem& window) {
    std::vector<int64_t> scores(window.domains.size());
    for (const Factor& factor : window.factors) {
      for (const int variable : factor.scope) scores[variable] += factor.scope.size() - 1;
    }
    for (int64_t& score : scores) score *= 64 + random_() % 128;
    std::vector<int> variables(scores.size());
    std::iota(variables.begin(), variables.end(), 0);
    std::stable_sort(variables.begin(), variables.end(), [&](int a, int b) { return scores[a] > scores[b]; });
    return variables;
  }

  const Problem& problem_;
  FactorGraph graph_;
  Budget budget_;
  std::vector<int>& values_;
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

}  // namespace

int64_t ImproveByWindows(const Problem& problem, double lower_bound, const Budget& budget, std::vector<int>& values) {
  int64_t work = 0;
  if (CostOf(problem, values) == kForbidden) work = WindowSearch(Violations(problem), budget, values).Run(0);
  return work + WindowSearch(problem, budget.With(budget.work - work), values).Run(lower_bound);
}

}  // namespace untwist::internal::solver
