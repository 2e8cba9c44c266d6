// Problems that are too wide to solve exactly.
#pragma once

#include <vector>

#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// Improves `values` and returns a lower bound. It eliminates exactly what is cheap. On the rest, mini-buckets give the
// bound and a second start, and windows improve both starts. No factor may be a constant.
double Approximate(const Problem& problem, const Budget& budget, std::vector<int>& values);

}  // namespace untwist::internal::solver
