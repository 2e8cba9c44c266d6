// Local search whose steps are exact solutions of parts of the problem.
#pragma once

#include <cstdint>
#include <vector>

#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// Improves `values` by solving overlapping windows of connected variables while the others stay fixed. The windows grow
// whenever they stop gaining, until the budget ends or the cost meets `lower_bound`. Infeasible values are repaired
// first, as far as windows can. Returns the work done.
int64_t ImproveByWindows(const Problem& problem, double lower_bound, const Budget& budget, std::vector<int>& values);

}  // namespace untwist::internal::solver
