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
constexpr int64_t kExactAllowance = 4;

// Solves `part` if that fits the budget, from which it takes what it spends beyond linear work. `work` gets all.
bool SolveExactly(Part& part, Budget& budget, int64_t& work) {
  const int64_t linear = LinearWork(part.problem);
  Order order = CheapestOrder(part.problem, budget.With(linear + (budget.IsLate() ? 0 : budget.work / 16)));
  const bool fits = order.rest.empty() && order.elimination_work - linear <= (budget.IsLate() ? 0 : budget.work);
  const int64_t spent = order.work + (fits ? static_cast<int64_t>(order.elimination_work) : 0);
  work += spent;
  budget.work -= std::clamp<int64_t>(spent - linear, 0, budget.work);
  if (fits) Optimize(part.problem, std::move(order.variables), part.values);
  return fits;
}

struct Bound {
  double cost = 0;
  bool met = true;  // By the values found, in every component.
  int64_t work = 0;
};

// Solves each connected component on its own. Exact solutions may take most of the work, and the wide components share
// what is left.
Bound SolveComponents(const Problem& problem, const Budget& budget, std::vector<int>& values) {
  Bound bound;
  const int64_t reserve = budget.work / 8;
  Budget exact = budget.With(kExactAllowance * (budget.work - reserve));
  std::vector<Part> wide;
  FactorGraph graph(problem);
  std::vector<bool> seen(values.size());
  for (int seed = 0; seed < values.size(); ++seed) {
    if (seen[seed] || graph.FactorsOf(seed).empty()) continue;
    Part part = graph.Restrict(graph.Around(seed, values.size()), values);
    for (const int variable : part.variables) seen[variable] = true;
    if (SolveExactly(part, exact, bound.work)) {
      bound.cost += CostOf(part.problem, part.values);
      part.Store(values);
    } else {
      wide.push_back(std::move(part));
    }
  }
  for (Part& part : wide) {
    const int64_t share =
        budget.IsLate() ? 0 : (reserve + exact.work / kExactAllowance) / static_cast<int64_t>(wide.size());
    const double least = Approximate(part.problem, budget.With(share), part.values);
    bound.cost += least;
    bound.work += share;
    bound.met &= !Cheaper(least, CostOf(part.problem, part.values));
    part.Store(values);
  }
  return bound;
}

}  // namespace

Solution Solve(const Problem& problem, absl::Span<const int> start, const Budget& budget) {
  Solution best{{start.begin(), start.end()}, CostOf(problem, start), kForbidden, true};
  const std::optional<Shrunk> shrunk = Shrink(problem);
  if (!shrunk) return best;

  std::vector<int> values = shrunk->FromOriginal(start);
  const Bound bound = SolveComponents(shrunk->problem, budget, values);
  values = shrunk->ToOriginal(values);
  if (const double cost = CostOf(problem, values); cost < best.cost) {
    best.values = std::move(values);
    best.cost = cost;
  }
  best.work = bound.work;
  best.optimal = bound.met || bound.cost == kForbidden;
  best.lower_bound = best.optimal ? best.cost : std::min(best.cost, shrunk->constant + bound.cost);
  return best;
}

}  // namespace untwist::internal::solver
