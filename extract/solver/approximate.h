// Problems that are too wide to solve exactly. No factor may be a constant.
#pragma once

#include <cstdint>
#include <vector>

#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// Improves `values` by local search, until that stops gaining or the budget ends. Each step fixes just enough variables
// to solve exactly for all others, so every layer of a network moves at once. Infeasible values are repaired first, as
// far as such steps can. Returns the work done.
int64_t Improve(const Problem& problem, const Budget& budget, std::vector<int>& values);

// A cost that no values are below, from mini-buckets.
double Relax(const Problem& problem, const Budget& budget);

}  // namespace untwist::internal::solver
