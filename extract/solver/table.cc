#include "extract/solver/table.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

namespace untwist::internal::solver {
namespace {

// For each combination of values of `variables`, in row-major order, what it contributes to an index into `factor`.
std::vector<size_t> Offsets(const Factor& factor, absl::Span<const int> domains, absl::Span<const int> variables) {
  std::vector<size_t> offsets = {0};
  for (size_t i = variables.size(); i-- > 0;) {
    const size_t stride = StrideOf(factor, domains, variables[i]);
    const size_t block = offsets.size();
    offsets.resize(block * domains[variables[i]]);
    for (size_t k = block; k < offsets.size(); ++k) offsets[k] = offsets[k - block] + stride;
  }
  return offsets;
}

// Combines each entry of `sum` with the matching one of `factor`, whose scope it must contain.
template <typename Combine>
void CombineInto(Factor& sum, const Factor& factor, absl::Span<const int> domains, Combine combine) {
  const absl::Span<const int> scope = sum.scope;
  const std::vector<size_t> inner = Offsets(factor, domains, scope.subspan(scope.size() / 2));
  double* entry = sum.costs.data();
  for (const size_t outer : Offsets(factor, domains, scope.first(scope.size() / 2))) {
    for (const size_t offset : inner) {
      *entry = combine(*entry, factor.costs[outer + offset]);
      ++entry;
    }
  }
}

// Appends a variable on which the costs do not depend.
void Extend(Factor& factor, int variable, size_t domain) {
  factor.scope.push_back(variable);
  const size_t size = factor.costs.size();
  factor.costs.resize(size * domain);
  for (size_t i = size; i-- > 0;) std::fill_n(&factor.costs[i * domain], domain, double{factor.costs[i]});
}

int LastVariable(const Factor& factor) { return *std::max_element(factor.scope.begin(), factor.scope.end()); }

// The sum of `factors` where `variable` has `value`, over the variables of those that are then no constants.
Factor SumAt(const std::vector<const Factor*>& factors, absl::Span<const int> domains, int variable, int value) {
  double constant = 0;
  std::vector<Factor> slices;
  for (const Factor* factor : factors) {
    Factor slice = {factor->scope};
    std::erase(slice.scope, variable);
    const size_t stride = StrideOf(*factor, domains, variable);
    for (size_t first = value * stride; first < factor->costs.size(); first += stride * domains[variable]) {
      slice.costs.insert(slice.costs.end(), factor->costs.data() + first, factor->costs.data() + first + stride);
    }
    if (std::ranges::adjacent_find(slice.costs, std::not_equal_to()) == slice.costs.end()) {
      constant += slice.costs[0];
    } else {
      slices.push_back(std::move(slice));
    }
  }
  std::vector<const Factor*> varying;
  varying.reserve(slices.size());
  for (const Factor& slice : slices) varying.push_back(&slice);
  Factor sum = Sum(std::move(varying), domains);
  for (double& cost : sum.costs) cost += constant;
  return sum;
}

}  // namespace

double CostOf(const Factor& factor, absl::Span<const int> domains, absl::Span<const int> values) {
  size_t index = 0;
  for (const int variable : factor.scope) index = index * domains[variable] + values[variable];
  return factor.costs[index];
}

double CostOf(const Problem& problem, absl::Span<const int> values) {
  double cost = 0;
  for (const Factor& factor : problem.factors) cost += CostOf(factor, problem.domains, values);
  return cost;
}

int64_t EntriesOf(const Problem& problem) {
  int64_t entries = 0;
  for (const Factor& factor : problem.factors) entries += factor.costs.size();
  return entries;
}

std::vector<double> Select(const Factor& factor, absl::Span<const int> domains,
                           absl::FunctionRef<bool(int, int)> keep) {
  std::vector<size_t> indexes = {0};
  std::vector<size_t> longer;
  for (const int variable : factor.scope) {
    longer.clear();
    longer.reserve(indexes.size() * domains[variable]);
    for (const size_t index : indexes) {
      for (int value = 0; value < domains[variable]; ++value) {
        if (keep(variable, value)) longer.push_back(index * domains[variable] + value);
      }
    }
    std::swap(indexes, longer);
  }
  std::vector<double> costs(indexes.size());
  for (size_t i = 0; i < costs.size(); ++i) costs[i] = factor.costs[indexes[i]];
  return costs;
}

size_t StrideOf(const Factor& factor, absl::Span<const int> domains, int variable) {
  size_t stride = 1;
  for (size_t i = factor.scope.size(); i-- > 0; stride *= domains[factor.scope[i]]) {
    if (factor.scope[i] == variable) return stride;
  }
  return 0;
}

std::vector<double> MinMarginal(const Factor& factor, absl::Span<const int> domains, int variable) {
  const size_t stride = StrideOf(factor, domains, variable);
  std::vector<double> minima(domains[variable], kForbidden);
  for (auto run = factor.costs.begin(); run != factor.costs.end();) {
    for (double& minimum : minima) {
      minimum = std::min(minimum, *std::min_element(run, run + stride));
      run += stride;
    }
  }
  return minima;
}

std::vector<int> UnionOfScopes(const std::vector<const Factor*>& factors) {
  std::vector<int> scope;
  for (const Factor* factor : factors) scope.insert(scope.end(), factor->scope.begin(), factor->scope.end());
  std::sort(scope.begin(), scope.end());
  scope.erase(std::unique(scope.begin(), scope.end()), scope.end());
  return scope;
}

Factor Sum(std::vector<const Factor*> factors, absl::Span<const int> domains) {
  const std::vector<int> scope = UnionOfScopes(factors);

  // The table grows a variable at a time and takes each factor as early as it can, while it is still small.
  std::stable_sort(factors.begin(), factors.end(),
                   [](const Factor* a, const Factor* b) { return LastVariable(*a) < LastVariable(*b); });
  Factor sum{{}, {0}};
  auto next = factors.begin();
  for (const int variable : scope) {
    Extend(sum, variable, domains[variable]);
    for (; next != factors.end() && LastVariable(**next) == variable; ++next)
      CombineInto(sum, **next, domains, std::plus());
  }
  return sum;
}

Factor MinimizeFirst(const Factor& factor, absl::Span<const double> bias) {
  Factor result{{factor.scope.begin() + 1, factor.scope.end()},
                std::vector<double>(factor.costs.size() / bias.size(), kForbidden)};
  const double* entry = factor.costs.data();
  for (const double extra : bias) {
    for (double& minimum : result.costs) minimum = std::min(minimum, *entry++ + extra);
  }
  return result;
}

Factor MinimizeByValue(const std::vector<const Factor*>& factors, absl::Span<const int> domains, int variable) {
  const auto least = [](double a, double b) { return std::min(a, b); };
  std::map<std::vector<int>, Factor> by_scope;
  for (int value = 0; value < domains[variable]; ++value) {
    Factor sum = SumAt(factors, domains, variable, value);
    if (const auto found = by_scope.find(sum.scope); found != by_scope.end()) {
      std::ranges::transform(found->second.costs, sum.costs, found->second.costs.begin(), least);
    } else {
      Factor& first = by_scope[sum.scope];
      first = std::move(sum);
    }
  }
  Factor result = {UnionOfScopes(factors)};
  std::erase(result.scope, variable);
  size_t entries = 1;
  for (const int other : result.scope) entries *= domains[other];
  result.costs.assign(entries, kForbidden);
  for (const auto& [scope, minima] : by_scope) CombineInto(result, minima, domains, least);
  return result;
}

}  // namespace untwist::internal::solver
