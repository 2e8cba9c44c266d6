// Simplifications that keep the cost of every feasible choice of values.
#pragma once

#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// A problem on the same variables, with fewer values each. A variable with one value is in no factor, and no factor is
// a constant.
struct Shrunk {
  Problem problem;
  double constant = 0;                 // What every choice costs on top.
  std::vector<std::vector<int>> kept;  // By variable: the original values that remain, ascending.

  // Translate values from and to those of the original. One that was dropped becomes 0.
  std::vector<int> FromOriginal(absl::Span<const int> values) const;
  std::vector<int> ToOriginal(absl::Span<const int> values) const;
};

// Drops the values that arc consistency rules out, then takes out of each factor the variables whose cost does not
// depend on the others. Returns nothing if that proves the problem infeasible.
std::optional<Shrunk> Shrink(Problem problem);

}  // namespace untwist::internal::solver
