// A supply problem as variables and pairwise factors.
#pragma once

#include <vector>

#include "extract/choose/supply.h"
#include "extract/solver/problem.h"

namespace untwist::internal {

// How the users of a good pay for it. Only kOnce is exact, and only it needs a variable for the good.
enum class Payment {
  kOnce,
  kEachAShare,  // Never more than once in all.
  kEachInFull,  // Never less.
};

struct Encoding {
  solver::Problem problem;  // Its first variables are the makers.
  std::vector<int> start;
};

// `payments` is by good, and counts only for those with one offer. `options` is by maker, and gives the start.
Encoding Encode(const SupplyProblem& supply, const std::vector<Payment>& payments, const std::vector<int>& options);

// Whether the good gets a variable when it is paid for once. `users` counts the makers that may need it.
bool IsShared(const SupplyProblem::Good& good, int users);

}  // namespace untwist::internal
