// The entry point of the min-sum solver.
#pragma once

#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// What to do with a part of the problem that is too wide to solve exactly within the budget.
enum class IfWide {
  kLeave,    // It keeps its start, and adds nothing to the lower bound.
  kImprove,  // Its values get as good as local search makes them.
  kBound,    // Its lower bound gets as high as mini-buckets make it.
};

// The optimum of each part that is narrow enough. `start` has a value for each variable and need not be feasible. The
// result is never worse, and ties favour `start`.
Solution Solve(Problem problem, absl::Span<const int> start, const Budget& budget = {},
               IfWide if_wide = IfWide::kImprove);

}  // namespace untwist::internal::solver
