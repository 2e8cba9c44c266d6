#include "extract/solver/table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace untwist::internal::solver {
namespace {

struct Offset {
  uint32_t first;
  uint32_t second;
};
using Offsets = absl::InlinedVector<Offset, 64>;

// For each combination of values of `variables`, in row-major order, what it adds to an index into `a` and into `b`.
Offsets OffsetsOf(absl::Span<const int> variables, const Scope& a, const Scope& b, absl::Span<const int> domains) {
  size_t count = 1;
  for (const int variable : variables) count *= domains[variable];
  Offsets offsets(count);
  Offset* const all = offsets.data();
  size_t block = 1;
  for (size_t i = variables.size(); i-- > 0; block *= domains[variables[i]]) {
    const auto first = static_cast<uint32_t>(StrideOf(a, domains, variables[i]));
    const auto second = static_cast<uint32_t>(StrideOf(b, domains, variables[i]));
    for (size_t k = block, end = block * domains[variables[i]]; k < end; ++k) {
      all[k] = {all[k - block].first + first, all[k - block].second + second};
    }
  }
  return offsets;
}

bool Holds(const Scope& scope, int variable) { return std::ranges::find(scope, variable) != scope.end(); }

// As `Sum`, of two. It goes in blocks that stay in the cache while each value of `eliminated` is tried.
Factor Join(const FactorRef& a, const FactorRef& b, absl::Span<const int> domains, int eliminated) {
  constexpr size_t kLeastBlock = 64;
  Factor sum;
  for (const int variable : b.scope) {
    if (variable != eliminated && !Holds(a.scope, variable)) sum.scope.push_back(variable);
  }
  std::ranges::remove_copy(a.scope, std::back_inserter(sum.scope), eliminated);
  const absl::Span<const int> scope = sum.scope;
  size_t split = scope.size();
  for (size_t block = 1; split > 0 && block < kLeastBlock; --split) block *= domains[scope[split - 1]];
  const Offsets outer = OffsetsOf(scope.first(split), a.scope, b.scope, domains);
  const Offsets inner = OffsetsOf(scope.subspan(split), a.scope, b.scope, domains);
  const Offsets values = OffsetsOf({&eliminated, eliminated == kNoVariable ? 0U : 1U}, a.scope, b.scope, domains);
  const absl::Span<const Offset> within = inner;

  sum.costs.assign(outer.size() * within.size(), kForbidden);
  double* block = sum.costs.data();
  for (const Offset start : outer) {
    for (const Offset value : values) {
      const double* first = a.costs.data() + start.first + value.first;
      const double* second = b.costs.data() + start.second + value.second;
      for (size_t i = 0; i < within.size(); ++i) {
        block[i] = std::min(first[within[i].first] + second[within[i].second], block[i]);
      }
    }
    block += within.size();
  }
  return sum;
}

}  // namespace

size_t IndexOf(const Scope& scope, absl::Span<const int> domains, absl::Span<const int> values) {
  size_t index = 0;
  for (const int variable : scope) index = index * domains[variable] + values[variable];
  return index;
}

double CostOf(const Problem& problem, absl::Span<const int> values) {
  double cost = 0;
  for (const Factor& factor : problem.factors) cost += factor.costs[IndexOf(factor.scope, problem.domains, values)];
  return cost;
}

int64_t EntriesOf(const Problem& problem) {
  int64_t entries = 0;
  for (const Factor& factor : problem.factors) entries += factor.costs.size();
  return entries;
}

std::vector<double> Select(const Factor& factor, absl::Span<const int> domains,
                           absl::FunctionRef<absl::Span<const int>(int)> kept) {
  if (factor.scope.empty()) return factor.costs;
  absl::InlinedVector<size_t, 64> rows = {0};  // Where those of the last variable start.
  for (size_t i = 0; i + 1 < factor.scope.size(); ++i) {
    const absl::Span<const int> values = kept(factor.scope[i]);
    const size_t stride = StrideOf(factor.scope, domains, factor.scope[i]);
    for (const size_t row : std::exchange(rows, {})) {
      for (const int value : values) rows.push_back(row + value * stride);
    }
  }
  const absl::Span<const int> columns = kept(factor.scope.back());
  std::vector<double> costs(rows.size() * columns.size());
  double* next = costs.data();
  for (const size_t row : rows) {
    for (const int column : columns) *next++ = factor.costs[row + column];
  }
  return costs;
}

size_t StrideOf(const Scope& scope, absl::Span<const int> domains, int variable) {
  size_t stride = 1;
  for (size_t i = scope.size(); i-- > 0; stride *= domains[scope[i]]) {
    if (scope[i] == variable) return stride;
  }
  return 0;
}

std::vector<double> MinMarginal(const Factor& factor, absl::Span<const int> domains, int variable) {
  const size_t stride = StrideOf(factor.scope, domains, variable);
  std::vector<double> minima(domains[variable], kForbidden);
  for (auto entry = factor.costs.begin(); entry != factor.costs.end();) {
    for (double& minimum : minima) {
      for (size_t i = 0; i < stride; ++i) minimum = std::min(*entry++, minimum);
    }
  }
  return minima;
}

// The smallest goes into the one with which it makes the smallest table. Only the next few are tried, which keeps the
// bucket of a hub linear.
Factor Sum(std::vector<FactorRef> factors, absl::Span<const int> domains, int eliminated) {
  constexpr size_t kMostTried = 16;
  static constexpr double kZero[] = {0};
  const auto size_of = [](const FactorRef& factor) { return factor.costs.size(); };
  const auto insert_last = [&](auto last) {
    std::rotate(std::ranges::upper_bound(factors.begin(), last, size_of(*last), std::greater(), size_of), last,
                last + 1);
  };
  if (factors.size() > kMostTried) std::ranges::stable_sort(factors, std::greater(), size_of);
  for (auto factor = factors.begin(); factor != factors.end(); ++factor) insert_last(factor);
  std::vector<std::vector<double>> partial_sums;
  while (factors.size() > 2) {
    const FactorRef smallest = std::move(factors.back());
    factors.pop_back();
    const auto joint_size = [&](const FactorRef& other) {
      size_t entries = other.costs.size();
      for (const int variable : smallest.scope) entries *= Holds(other.scope, variable) ? 1 : domains[variable];
      return entries;
    };
    const auto tried = absl::MakeSpan(factors).last(std::min(factors.size(), kMostTried));
    FactorRef* const partner = std::ranges::min_element(tried, {}, joint_size);
    Factor sum = Join(*partner, smallest, domains, kNoVariable);
    *partner = {std::move(sum.scope), partial_sums.emplace_back(std::move(sum.costs))};
    insert_last(factors.begin() + (partner - factors.data()));
  }
  factors.resize(2, {{}, kZero});
  return Join(factors[0], factors[1], domains, eliminated);
}

}  // namespace untwist::internal::solver
