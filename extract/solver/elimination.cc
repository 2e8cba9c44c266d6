#include "extract/solver/elimination.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>

#include "extract/solver/work.h"

namespace untwist::internal::solver {
namespace {

// A smaller table is computed faster than it is looked up.
constexpr double kWorthRemembering = 2048;

// Adds those of `other` that `scope` lacks, and returns by what factor that grows its table.
double Widen(Scope& scope, const Scope& other, absl::Span<const int> domains) {
  double growth = 1;
  for (const int variable : other) {
    if (std::ranges::find(scope, variable) != scope.end()) continue;
    scope.push_back(variable);
    growth *= domains[variable];
  }
  return growth;
}

}  // namespace

Elimination::Elimination(const Problem& problem, std::vector<int> order, int64_t table)
    : domains_(problem.domains),
      order_(std::move(order)),
      ranks_(domains_.size(), order_.size()),
      buckets_(order_.size() + 1),
      work_(PassWork(problem)) {
  for (size_t rank = 0; rank < order_.size(); ++rank) ranks_[order_[rank]] = rank;
  for (const Factor& factor : problem.factors) Place(factor);
  for (size_t rank = 0; rank < order_.size(); ++rank) {
    work_ += kBucketedFactorWork * std::ssize(buckets_[rank]);
    const std::vector<Bucket> groups = table == kExact ? std::vector<Bucket>() : Group(buckets_[rank], table);
    groups.size() > 1 ? EliminateApart(groups, order_[rank]) : Eliminate(buckets_[rank], order_[rank]);
  }
}

void Elimination::Place(FactorRef factor) {
  if (factor.scope.empty()) {
    constant_ += factor.costs[0];
    return;
  }
  size_t rank = order_.size();
  for (const int variable : factor.scope) rank = std::min(rank, ranks_[variable]);
  buckets_[rank].reserve(4);
  buckets_[rank].push_back(std::move(factor));
}

void Elimination::Send(Message message) {
  constant_ += message.least;
  Place(std::move(message.factor));
}

Elimination::Message Elimination::Keep(Factor factor) {
  const double least = std::reduce(factor.costs.begin(), factor.costs.end(), kForbidden,
                                   [](double a, double b) { return std::min(a, b); });
  if (least != 0 && least != kForbidden) {
    for (double& cost : factor.costs) cost -= least;
  }
  return {{std::move(factor.scope), tables_.emplace_back(std::move(factor.costs))}, least};
}

size_t Elimination::NumberOf(absl::Span<const double> costs) {
  const auto [found, is_new] = numbers_at_.try_emplace(costs.data());
  if (is_new) {
    const absl::string_view bytes(reinterpret_cast<const char*>(costs.data()), costs.size() * sizeof(double));
    found->second = numbers_.try_emplace(bytes, numbers_.size()).first->second;
  }
  return found->second;
}

void Elimination::Eliminate(const Bucket& bucket, int variable) {
  Scope met = {variable};
  double entries = domains_[variable];
  for (const FactorRef& factor : bucket) entries *= Widen(met, factor.scope, domains_);
  work_ += kEliminationWork * static_cast<int64_t>(entries);
  if (entries < kWorthRemembering) return Send(Keep(Sum(bucket, domains_, variable)));

  Bucket local = bucket;
  std::ranges::stable_sort(local, {}, [&](const FactorRef& factor) { return NumberOf(factor.costs); });
  met = {variable};
  std::vector<size_t> key;
  for (FactorRef& factor : local) {
    Widen(met, factor.scope, domains_);
    key.insert(key.end(), {NumberOf(factor.costs), factor.scope.size()});
    for (int& other : factor.scope) {
      key.push_back(domains_[other]);
      key.push_back(other = static_cast<int>(std::ranges::find(met, other) - met.begin()));
    }
  }
  auto found = messages_.find(key);
  if (found == messages_.end()) {
    std::vector<int> domains;
    for (const int other : met) domains.push_back(domains_[other]);
    found = messages_.emplace(std::move(key), Keep(Sum(std::move(local), domains, 0))).first;
  }
  Message message = found->second;
  for (int& other : message.factor.scope) other = met[other];
  Send(std::move(message));
}

// First fit, the largest factors first. Only the latest groups are tried, which keeps a large bucket linear.
std::vector<Elimination::Bucket> Elimination::Group(const Bucket& bucket, int64_t table) const {
  constexpr size_t kOpenGroups = 16;
  Bucket sorted = bucket;
  std::ranges::stable_sort(sorted, std::greater(), [](const FactorRef& factor) { return factor.costs.size(); });
  std::vector<Bucket> groups;
  std::vector<Scope> scopes;
  for (FactorRef& factor : sorted) {
    const auto fits = [&](const Scope& scope) {
      Scope joint = factor.scope;
      return static_cast<double>(factor.costs.size()) * Widen(joint, scope, domains_) <= static_cast<double>(table);
    };
    const size_t index =
        std::find_if(scopes.end() - std::min(scopes.size(), kOpenGroups), scopes.end(), fits) - scopes.begin();
    groups.resize(std::max(groups.size(), index + 1));
    scopes.resize(groups.size());
    Widen(scopes[index], factor.scope, domains_);
    groups[index].push_back(std::move(factor));
  }
  return groups;
}

// Each group gets a bias by value of `variable`, so that all agree on what each value costs at best. The biases cancel,
// and groups that agree lose less by choosing a value apart.
void Elimination::EliminateApart(const std::vector<Bucket>& groups, int variable) {
  std::vector<Factor> sums;
  std::vector<std::vector<double>> biases;
  std::vector<double> totals(domains_[variable]);
  for (const Bucket& group : groups) {
    const Factor& sum = sums.emplace_back(Sum(group, domains_));
    work_ += 3 * kEliminationWork * std::ssize(sum.costs);
    std::ranges::transform(totals, biases.emplace_back(MinMarginal(sum, domains_, variable)), totals.begin(),
                           std::plus());
  }
  const auto to_mean = [&](double total, double own) {
    return total == kForbidden ? kForbidden : total / static_cast<double>(groups.size()) - own;
  };
  for (size_t i = 0; i < sums.size(); ++i) {
    std::ranges::transform(totals, biases[i], biases[i].begin(), to_mean);
    Send(Keep(Sum({sums[i], {{variable}, biases[i]}}, domains_, variable)));
  }
}

Part Elimination::Rest(const std::vector<int>& values) const {
  Part rest;
  std::vector<int> places(domains_.size());
  for (int variable = 0; variable < std::ssize(domains_); ++variable) {
    if (ranks_[variable] < order_.size()) continue;
    places[variable] = static_cast<int>(rest.variables.size());
    rest.variables.push_back(variable);
    rest.values.push_back(values[variable]);
    rest.problem.domains.push_back(domains_[variable]);
  }
  for (const FactorRef& factor : buckets_.back()) {
    rest.problem.factors.push_back({factor.scope, {factor.costs.begin(), factor.costs.end()}});
    for (int& variable : rest.problem.factors.back().scope) variable = places[variable];
  }
  return rest;
}

void Elimination::Decode(std::vector<int>& values) const {
  std::vector<double> costs;
  for (size_t rank = order_.size(); rank-- > 0;) {
    const int variable = order_[rank];
    int best = std::exchange(values[variable], 0);
    costs.assign(domains_[variable], 0);
    for (const FactorRef& factor : buckets_[rank]) {
      const size_t first = IndexOf(factor.scope, domains_, values);
      const size_t stride = StrideOf(factor.scope, domains_, variable);
      for (size_t value = 0; value < costs.size(); ++value) costs[value] += factor.costs[first + value * stride];
    }
    for (int value = 0; value < domains_[variable]; ++value) {
      if (Cheaper(costs[value], costs[best])) best = value;
    }
    values[variable] = best;
  }
}

}  // namespace untwist::internal::solver
