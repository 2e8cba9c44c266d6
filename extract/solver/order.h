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

// How the next variable is picked: by its fill, which is the pairs of values of neighbours that it joins and that were
// apart, plus a charge for its table.
struct Heuristic {
  double table_charge = 1.0 / 16;  // For each entry.
  bool is_per_value = false;       // Whether the sum is divided by the size of its domain.
};

// Weighted min-fill: of the variables whose table would fit the budget, takes the best by `heuristic`. When none fits,
// it sets aside the next of `fixable` that is left, as if that had a fixed value, and goes on. It stops when those run
// out too, or the work does.
Order MinFill(const Problem& problem, const Budget& budget, absl::Span<const int> fixable = {},
              const Heuristic& heuristic = {});

// The best order by several heuristics, for as long as trying another is cheap beside the elimination.
Order CheapestOrder(const Problem& problem, const Budget& budget);

}  // namespace untwist::internal::solver
