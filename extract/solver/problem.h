// A min-sum problem: give each variable a value so that the factors' costs add up to the least.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "extract/solver/deadline.h"

namespace untwist::internal::solver {

inline constexpr double kForbidden = std::numeric_limits<double>::infinity();

using Scope = absl::InlinedVector<int, 4>;

// A cost for each combination of values of some variables.
struct Factor {
  Scope scope;                // Distinct variables. With none, the factor is a constant.
  std::vector<double> costs;  // Row-major, the last variable fastest. Each is at least 0, or kForbidden.
};

struct Problem {
  std::vector<int> domains;  // Variable i takes a value in [0, domains[i]), which is not empty.
  std::vector<Factor> factors;
};

// Counts of work, never seconds, so that the same problem gets the same answer.
struct Budget {
  // The entries of the largest table that may be built.
  int64_t table = int64_t{1} << 22;

  // Steps of about the cost of visiting one table entry. Work that is linear in the size of the problem comes on top.
  int64_t work = int64_t{1} << 26;

  // If given, no such work is left once it has passed.
  const Deadline* deadline = nullptr;

  bool IsLate() const { return deadline != nullptr && deadline->HasPassed(); }
  Budget With(int64_t other_work) const { return {table, other_work, deadline}; }
};

struct Solution {
  std::vector<int> values;
  double cost = 0;         // Of `values`; kForbidden if no feasible ones were found.
  double lower_bound = 0;  // No values cost less, up to rounding.
  bool optimal = false;    // Whether the bound meets the cost. With kForbidden, this proves that nothing is feasible.
  int64_t work = 0;        // What the search took, at most.
};

}  // namespace untwist::internal::solver
