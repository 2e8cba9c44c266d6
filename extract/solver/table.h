// Arithmetic on the tables of factors. `domains` and `values` are indexed by variable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// A factor whose costs lie elsewhere.
struct FactorRef {
  FactorRef(const Factor& factor) : scope(factor.scope), costs(factor.costs) {}  // NOLINT(google-explicit-constructor)
  FactorRef(Scope scope, absl::Span<const double> costs) : scope(std::move(scope)), costs(costs) {}

  Scope scope;
  absl::Span<const double> costs;
};

// Whether `cost` is below `other` by more than rounding explains.
inline bool Cheaper(double cost, double other) { return cost < other * (1 - 1e-13); }

// The entry of a table over `scope` that `values` pick.
size_t IndexOf(const Scope& scope, absl::Span<const int> domains, absl::Span<const int> values);

double CostOf(const Problem& problem, absl::Span<const int> values);

// The number of entries in all tables.
int64_t EntriesOf(const Problem& problem);

// The entries, in order, at the values that `kept` lists for each variable of the scope.
std::vector<double> Select(const Factor& factor, absl::Span<const int> domains,
                           absl::FunctionRef<absl::Span<const int>(int)> kept);

// The distance in the table between successive values of `variable`; 0 if it is not in the scope.
size_t StrideOf(const Scope& scope, absl::Span<const int> domains, int variable);

// For each value of `variable`, which is in the scope, the least entry that has it.
std::vector<double> MinMarginal(const Factor& factor, absl::Span<const int> domains, int variable);

inline constexpr int kNoVariable = -1;

// The sum of `factors`, with `eliminated` at its best value. That sum is never built: they are added up in two halves,
// whose tables are mostly far smaller.
Factor Sum(std::vector<FactorRef> factors, absl::Span<const int> domains, int eliminated = kNoVariable);

}  // namespace untwist::internal::solver
