// Bucket elimination: removes variables one by one, leaving a factor that says what each would cost at best.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "extract/solver/factor_graph.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

class Elimination {
 public:
  static constexpr int64_t kExact = std::numeric_limits<int64_t>::max();

  // Eliminates the first `count` variables, in order. A variable whose factors would make a table of more than `table`
  // entries is eliminated from each of several groups of them apart (mini-buckets), which can only lower the cost.
  Elimination(Problem problem, int count, int64_t table = kExact);

  // The least cost of the problem is this plus that of Rest(), or with mini-buckets at least as much.
  double constant() const { return constant_; }

  // The problem on the variables that remain, given `values` for all.
  Part Rest(const std::vector<int>& values) const;

  // Gives the eliminated variables their best values, given those of the rest. Ties keep what is in `values`. With
  // mini-buckets this is only a guess, which may be infeasible.
  void Decode(std::vector<int>& values) const;

  int64_t work() const { return work_; }

 private:
  void Place(Factor factor);
  std::vector<std::vector<const Factor*>> Group(int variable, int64_t table) const;
  void Eliminate(int variable, int64_t table);

  std::vector<int> domains_;
  int count_;
  std::vector<std::vector<Factor>> buckets_;  // Each factor is in that of its smallest variable.
  double constant_ = 0;
  int64_t work_ = 0;
};

// Sets the `values` of the variables in `order` to the best, given the others, by eliminating them in that order.
void Optimize(const Problem& problem, std::vector<int> order, std::vector<int>& values);

}  // namespace untwist::internal::solver
