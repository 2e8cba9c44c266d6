// How much may still be spent on one graph. Every retry draws on it, in every round.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "extract/solver/deadline.h"

namespace untwist::internal {

using solver::Deadline;

// All but the deadline count work, not seconds, so that the same input gives the same result.
struct SearchBudget {
  // Past it, each stage takes the first answer that it can have in linear time, and nothing is tried again.
  const Deadline& deadline;

  size_t iterations = std::numeric_limits<size_t>::max();  // Of saturation.
  int further_rounds = 7;                                  // Each on the result of the last.
  int64_t trial_steps = 24'000;                            // Of the plans that are tried after an e-graph's first.
};

}  // namespace untwist::internal
