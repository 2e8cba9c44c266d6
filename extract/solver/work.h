// What each kind of step costs, in the unit of Budget::work. They follow the steps' relative times.
#pragma once

#include <cstdint>

#include "extract/solver/problem.h"
#include "extract/solver/table.h"

namespace untwist::internal::solver {

inline constexpr int64_t kEliminationWork = 4;  // For each entry of the table of an eliminated variable.
inline constexpr int64_t kBucketedFactorWork = 150;
inline constexpr int64_t kLookupWork = 3;
inline constexpr int64_t kEdgeWork = 30;
inline constexpr int64_t kHeapWork = 15;

// One pass that copies or rewrites each factor.
inline int64_t PassWork(const Problem& problem) { return 60 * problem.factors.size() + 2 * EntriesOf(problem); }

// What a step may spend on a problem whatever the budget, so that size alone never makes a problem hard.
inline int64_t LinearWork(const Problem& problem) { return 32 * PassWork(problem); }

// The default budget, grown with the problem so that a large one is solved as well as its parts would be.
inline Budget BudgetFor(const Problem& problem, const Deadline* deadline = nullptr) {
  Budget budget = {.deadline = deadline};
  budget.work += LinearWork(problem);
  return budget;
}

}  // namespace untwist::internal::solver
