#include "extract/solver/solve.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "extract/solver/approximate.h"
#include "extract/solver/elimination.h"
#include "extract/solver/factor_graph.h"
#include "extract/solver/order.h"
#include "extract/solver/shrink.h"
#include "extract/solver/table.h"
#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

// An exact solution is a tight bound too, and so may take this many times the work of an approximate one.
constexpr int64_t kExactAllowance = 2;

// Solves `part` if that fits the budget, from which it takes what it spends beyond linear work. `work` gets all.
bool SolveExactly(Part& part, Budget& budget, int64_t& work) {
  const int64_t linear = LinearWork(part.problem);
  Order order = CheapestOrder(part.problem, budget.With(linear + (budget.IsLate() ? 0 : budget.work / 16)));
  const bool fits = order.rest.empty() && order.elimination_work - linear <= (budget.IsLate() ? 0 : budget.work);
  const int64_t spent = order.work + (fits ? static_cast<int64_t>(order.elimination_work) : 0);
  work += spent;
  budget.work -= std::clamp<int64_t>(spent - linear, 0, budget.work);
  if (fits) Elimination(part.problem, std::move(order.variables)).Decode(part.values);
  return fits;
}

struct Bound {
  double cost = 0;
  double cost_of_values = 0;
  bool met = true;  // By the values found, in every component.
  int64_t work = 0;
};

// Solves each connected component on its own. The wide ones share the budget, whatever the exact ones took.
Bound SolveComponents(Problem problem, const Budget& budget, IfWide if_wide, std::vector<int>& values) {
  Bound bound;
  Budget exact = budget.With(kExactAllowance * budget.work);
  std::vector<Part> wide;
  for (Part& part : Components(std::move(problem), values)) {
    if (SolveExactly(part, exact, bound.work)) {
      bound.cost += CostOf(part.problem, part.values);
      part.Store(values);
    } else {
      wide.push_back(std::move(part));
    }
  }
  bound.cost_of_values = bound.cost;
  bound.met = wide.empty();
  for (Part& part : wide) {
    const Budget share = budget.With(budget.IsLate() ? 0 : budget.work / std::ssize(wide));
    if (if_wide == IfWide::kBound) bound.cost += Relax(part.problem, share);
    if (if_wide == IfWide::kImprove) bound.work += Improve(part.problem, share, part.values);
    bound.cost_of_values += CostOf(part.problem, part.values);
    part.Store(values);
  }
  return bound;
}

}  // namespace

Solution Solve(Problem problem, absl::Span<const int> start, const Budget& budget, IfWide if_wide) {
  Solution best{{start.begin(), start.end()}, CostOf(problem, start), kForbidden, true};
  std::optional<Shrunk> shrunk = Shrink(std::move(problem));
  if (!shrunk) return best;

  std::vector<int> values = shrunk->FromOriginal(start);
  const Bound bound = SolveComponents(std::move(shrunk->problem), budget, if_wide, values);
  if (const double cost = shrunk->constant + bound.cost_of_values; Cheaper(cost, best.cost)) {
    best.values = shrunk->ToOriginal(values);
    best.cost = cost;
  }
  best.work = bound.work;
  best.optimal = bound.met || bound.cost == kForbidden;
  best.lower_bound = best.optimal ? best.cost : std::min(best.cost, shrunk->constant + bound.cost);
  return best;
}

}  // namespace untwist::internal::solver
