// Arithmetic on the tables of factors. `domains` and `values` are indexed by variable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "extract/solver/problem.h"

namespace untwist::internal::solver {

// Whether `cost` is below `other` by more than rounding explains.
inline bool Cheaper(double cost, double other) { return cost < other * (1 - 1e-13); }

double CostOf(const Factor& factor, absl::Span<const int> domains, absl::Span<const int> values);
double CostOf(const Problem& problem, absl::Span<const int> values);

// The number of entries in all tables.
int64_t EntriesOf(const Problem& problem);

// The entries, in order, for which `keep(variable, value)` holds for the whole scope.
std::vector<double> Select(const Factor& factor, absl::Span<const int> domains, absl::FunctionRef<bool(int, int)> keep);

// The distance in the table between successive values of `variable`; 0 if it is not in the scope.
size_t StrideOf(const Factor& factor, absl::Span<const int> domains, int variable);

// For each value of `variable`, which is in the scope, the least entry that has it.
std::vector<double> MinMarginal(const Factor& factor, absl::Span<const int> domains, int variable);

// Ascending.
std::vector<int> UnionOfScopes(const std::vector<const Factor*>& factors);

// The sum of `factors`, none a constant, over the ascending union of their scopes.
Factor Sum(std::vector<const Factor*> factors, absl::Span<const int> domains);

// Removes the first variable of the scope, by giving it its best value after adding `bias[value]`.
Factor MinimizeFirst(const Factor& factor, absl::Span<const double> bias);

// As `Sum` and then `MinimizeFirst`, where `variable` is the first and is in every factor. It never builds the sum, and
// is faster where a value of `variable` leaves most factors constant, as an option does that needs few of many goods.
Factor MinimizeByValue(const std::vector<const Factor*>& factors, absl::Span<const int> domains, int variable);

}  // namespace untwist::internal::solver
