// Which factors touch which variables, and the smaller problems that this allows.
#pragma once

#include <cstddef>
#include <vector>

#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// Some of a problem's variables, renumbered from 0, with the factors that touch them and a value for each.
struct Part {
  Problem problem;
  std::vector<int> variables;  // Their numbers in the whole.
  std::vector<int> values;

  // Writes `values` to their places among those of the whole.
  void Store(std::vector<int>& whole) const;
};

// The connected parts of `problem`, which has no constant factor. A variable without a factor is in none.
std::vector<Part> Components(Problem problem, absl::Span<const int> values);

// After construction, each method takes time proportional to the factors of the variables concerned.
class FactorGraph {
 public:
  // `problem` must outlive this.
  explicit FactorGraph(const Problem& problem);

  // Indexes of factors, ascending.
  absl::Span<const int> FactorsOf(int variable) const;

  // The problem of choosing `variables`, in that order, while all others keep their `values`.
  Part Restrict(std::vector<int> variables, absl::Span<const int> values);

 private:
  const Problem& problem_;
  std::vector<size_t> starts_;  // By variable, into `factors_`.
  std::vector<int> factors_;
  std::vector<int> every_;     // 0, 1, 2 and so on, for the largest domain.
  std::vector<int> position_;  // By variable, within the set being built; -1 between calls.
};

}  // namespace untwist::internal::solver
