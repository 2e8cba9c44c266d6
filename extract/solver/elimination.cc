#include "extract/solver/elimination.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "extract/solver/table.h"
#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

// From these sizes, of a variable's domain and of its table, it is faster to eliminate it value by value.
constexpr int kManyValues = 6;
constexpr double kLargeSum = 8192;

bool HasLargeSum(const std::vector<const Factor*>& factors, absl::Span<const int> domains) {
  double entries = 1;
  for (const int variable : UnionOfScopes(factors)) entries *= domains[variable];
  return entries >= kLargeSum;
}

// Adds up the factors that have one scope. The hub of a star gets a factor from every leaf.
void MergeEqualScopes(std::vector<Factor>& factors) {
  std::stable_sort(factors.begin(), factors.end(), [](const Factor& a, const Factor& b) {
    return a.costs.size() != b.costs.size() ? a.costs.size() > b.costs.size() : a.scope < b.scope;
  });
  Factor* first = nullptr;
  for (Factor& factor : factors) {
    if (first == nullptr || first->scope != factor.scope) {
      first = &factor;
      continue;
    }
    for (size_t i = 0; i < factor.costs.size(); ++i) first->costs[i] += factor.costs[i];
    factor.costs.clear();
  }
  std::erase_if(factors, [](const Factor& factor) { return factor.costs.empty(); });
}

// What to add to each of `tables`, by value of `variable`, so that all agree on what each value costs at best. The
// additions cancel, and tables that agree lose less by choosing a value apart.
std::vector<std::vector<double>> MatchingBiases(const std::vector<Factor>& tables, absl::Span<const int> domains,
                                                int variable) {
  if (tables.size() == 1) return {std::vector<double>(domains[variable])};
  std::vector<std::vector<double>> biases;
  biases.reserve(tables.size());
  for (const Factor& table : tables) biases.push_back(MinMarginal(table, domains, variable));
  for (int value = 0; value < domains[variable]; ++value) {
    double total = 0;
    for (const std::vector<double>& bias : biases) total += bias[value];
    for (std::vector<double>& bias : biases) {
      bias[value] = total == kForbidden ? kForbidden : total / static_cast<double>(biases.size()) - bias[value];
    }
  }
  return biases;
}

}  // namespace

Elimination::Elimination(Problem problem, int count, int64_t table) : count_(count), work_(PassWork(problem)) {
  domains_ = std::move(problem.domains);
  buckets_.resize(domains_.size());
  for (Factor& factor : problem.factors) Place(std::move(factor));
  for (int variable = 0; variable < domains_.size(); ++variable) {
    MergeEqualScopes(buckets_[variable]);
    if (variable < count) Eliminate(variable, table);
  }
}

void Elimination::Place(Factor factor) {
  if (factor.scope.empty()) {
    constant_ += factor.costs[0];
  } else {
    std::vector<Factor>& bucket = buckets_[*std::min_element(factor.scope.begin(), factor.scope.end())];
    bucket.push_back(std::move(factor));
  }
}

// First fit, the largest factors first. Only the latest groups are tried, which keeps a large bucket linear.
std::vector<std::vector<const Factor*>> Elimination::Group(int variable, int64_t table) const {
  constexpr size_t kOpenGroups = 16;
  std::vector<std::vector<const Factor*>> groups;
  std::vector<std::vector<int>> scopes;
  for (const Factor& factor : buckets_[variable]) {
    const auto fits = [&](const std::vector<int>& scope) {
      double entries = factor.costs.size();
      for (const int other : scope) {
        if (StrideOf(factor, domains_, other) == 0) entries *= domains_[other];
      }
      return table == kExact || entries <= static_cast<double>(table);
    };
    const size_t index =
        std::find_if(scopes.end() - std::min(scopes.size(), kOpenGroups), scopes.end(), fits) - scopes.begin();
    groups.resize(std::max(groups.size(), index + 1));
    scopes.resize(groups.size());
    groups[index].push_back(&factor);
    for (const int other : factor.scope) {
      if (std::count(scopes[index].begin(), scopes[index].end(), other) == 0) scopes[index].push_back(other);
    }
  }
  return groups;
}

void Elimination::Eliminate(int variable, int64_t table) {
  work_ += kBucketedFactorWork * buckets_[variable].size();
  std::vector<std::vector<const Factor*>> groups = Group(variable, table);
  if (table == kExact && groups.size() == 1 && domains_[variable] >= kManyValues && HasLargeSum(groups[0], domains_)) {
    Factor least = MinimizeByValue(groups[0], domains_, variable);
    work_ += kEliminationWork * least.costs.size() * domains_[variable];
    return Place(std::move(least));
  }
  std::vector<Factor> sums;
  for (std::vector<const Factor*>& group : groups) {
    sums.push_back(Sum(std::move(group), domains_));
    work_ += kEliminationWork * sums.back().costs.size();
  }
  const std::vector<std::vector<double>> biases = MatchingBiases(sums, domains_, variable);
  for (size_t i = 0; i < sums.size(); ++i) Place(MinimizeFirst(sums[i], biases[i]));
}

Part Elimination::Rest(const std::vector<int>& values) const {
  Part rest;
  for (int variable = count_; variable < domains_.size(); ++variable) {
    rest.variables.push_back(variable);
    rest.values.push_back(values[variable]);
    rest.problem.domains.push_back(domains_[variable]);
    for (const Factor& factor : buckets_[variable]) {
      for (int& other : rest.problem.factors.emplace_back(factor).scope) other -= count_;
    }
  }
  return rest;
}

void Elimination::Decode(std::vector<int>& values) const {
  for (int variable = count_; variable-- > 0;) {
    const auto cost_of = [&](int value) {
      values[variable] = value;
      double cost = 0;
      for (const Factor& factor : buckets_[variable]) cost += CostOf(factor, domains_, values);
      return cost;
    };
    int best = values[variable];
    double least = cost_of(best);
    for (int value = 0; value < domains_[variable]; ++value) {
      if (const double cost = cost_of(value); Cheaper(cost, least)) {
        best = value;
        least = cost;
      }
    }
    values[variable] = best;
  }
}

void Optimize(const Problem& problem, std::vector<int> order, std::vector<int>& values) {
  Part part = FactorGraph(problem).Restrict(std::move(order), values);
  Elimination(std::move(part.problem), part.variables.size()).Decode(part.values);
  part.Store(values);
}

}  // namespace untwist::internal::solver
