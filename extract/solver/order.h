// The order in which to eliminate variables.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

struct Order {
  std::vector<int> variables;   // Those that can be eliminated, in order.
  std::vector<int> rest;        // The others: those with the smallest tables first, and any set aside last.
  int64_t work = 0;             // What finding the order took.
  double elimination_work = 0;  // About what eliminating `variables` will take.

  // `variables`, then `rest`.
  std::vector<int> All() const;
};

// Weighted min-fill: of the variables whose table would fit the budget, takes the one that joins the fewest pairs of
// values of neighbours that were apart, with a small charge for its table. When none fits, it sets aside the next of
// `fixable` that is left, as if that had a fixed value, and goes on. It stops when those run out too, or the work does.
Order MinFill(const Problem& problem, const Budget& budget, absl::Span<const int> fixable = {});

}  // namespace untwist::internal::solver
