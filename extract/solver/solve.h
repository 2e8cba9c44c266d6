// The entry point of the min-sum solver.
#pragma once

#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// The optimum, if the problem is narrow enough for the budget, and otherwise the best found, with a lower bound.
// `start` has a value for each variable and need not be feasible. The result is never worse, and ties favour `start`.
Solution Solve(const Problem& problem, absl::Span<const int> start, const Budget& budget = {});

}  // namespace untwist::internal::solver
