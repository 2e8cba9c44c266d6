#include "extract/solver/shrink.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <queue>
#include <utility>

#include "extract/solver/factor_graph.h"
#include "extract/solver/table.h"

namespace untwist::internal::solver {
namespace {

// Finds the values that have, in every factor, an allowed entry whose other values are possible too.
class ArcConsistency {
 public:
  explicit ArcConsistency(const Problem& problem)
      : problem_(problem), graph_(problem), starts_(problem.domains.size() + 1), idle_(problem.factors.size()) {
    for (size_t i = 0; i < problem.domains.size(); ++i) starts_[i + 1] = starts_[i] + problem.domains[i];
    possible_.assign(starts_.back(), true);
    supported_.assign(starts_.back(), false);
    for (size_t i = 0; i < problem.factors.size(); ++i) {
      const std::vector<double>& costs = problem.factors[i].costs;
      if (std::find(costs.begin(), costs.end(), kForbidden) != costs.end()) queue_.push(i);
    }
  }

  // Returns false if some factor has no entry left.
  bool Propagate() {
    for (; !queue_.empty(); queue_.pop()) {
      const Factor& factor = problem_.factors[queue_.front()];
      if (!MarkSupported(factor)) return false;
      for (const int variable : factor.scope) DropUnsupported(variable);
      idle_[queue_.front()] = true;
    }
    return true;
  }

  bool Possible(int variable, int value) const { return possible_[starts_[variable] + value]; }

 private:
  // Most factors are on two variables, and those need no tuple.
  bool MarkSupportedPairs(const Factor& factor) {
    const size_t first_row = starts_[factor.scope[0]];
    const size_t first_column = starts_[factor.scope[1]];
    const size_t columns = problem_.domains[factor.scope[1]];
    bool any = false;
    for (size_t row = 0; row * columns < factor.costs.size(); ++row) {
      if (possible_[first_row + row] == 0) continue;
      uint8_t in_row = 0;
      for (size_t column = 0; column < columns; ++column) {
        const uint8_t allowed = possible_[first_column + column] & (factor.costs[row * columns + column] != kForbidden);
        supported_[first_column + column] |= allowed;
        in_row |= allowed;
      }
      any |= (supported_[first_row + row] = in_row) != 0;
    }
    return any;
  }

  bool MarkSupported(const Factor& factor) {
    if (factor.scope.size() == 2) return MarkSupportedPairs(factor);
    bool any = false;
    tuple_.clear();
    for (const int variable : factor.scope) tuple_.push_back(starts_[variable]);
    for (const double cost : factor.costs) {
      if (cost != kForbidden && std::all_of(tuple_.begin(), tuple_.end(), [&](size_t i) { return possible_[i]; })) {
        any = true;
        for (const size_t i : tuple_) supported_[i] = true;
      }
      for (size_t i = tuple_.size(); i-- > 0 && ++tuple_[i] == starts_[factor.scope[i] + 1];) {
        tuple_[i] = starts_[factor.scope[i]];
      }
    }
    return any;
  }

  void DropUnsupported(int variable) {
    bool dropped = false;
    for (size_t i = starts_[variable]; i < starts_[variable + 1]; ++i) {
      dropped |= possible_[i] != supported_[i];
      possible_[i] = supported_[i];
      supported_[i] = false;
    }
    if (!dropped) return;
    for (const int index : graph_.FactorsOf(variable)) {
      if (idle_[index]) queue_.push(index);
      idle_[index] = false;
    }
  }

  const Problem& problem_;
  FactorGraph graph_;
  std::vector<size_t> starts_;  // By variable, into the next two.
  std::vector<uint8_t> possible_;
  std::vector<uint8_t> supported_;
  std::vector<size_t> tuple_;  // The entry being visited, as indexes into those two.
  std::queue<int> queue_;
  std::vector<bool> idle_;  // By factor: whether it forbids something and is not queued.
};

// A quick look: in a sum, the step from a variable's first value to its second is the same in the first entry as in the
// last.
bool MayBeSum(absl::Span<const double> costs, size_t stride, int domain) {
  const size_t last = costs.size() - 1 - (domain - 1) * stride;
  return costs[0] + costs[last + stride] == costs[stride] + costs[last];
}

// If the arc-consistent `factor` is the sum of one on `variable` alone and one on the rest, leaves the second in it and
// adds the first to `unary`.
bool Separate(Factor& factor, absl::Span<const int> domains, int variable, std::vector<double>& unary) {
  const size_t stride = StrideOf(factor.scope, domains, variable);
  if (!MayBeSum(factor.costs, stride, domains[variable])) return false;
  // Each value has an allowed entry, so a pair that forbids something is no sum.
  if (factor.scope.size() == 2 && std::ranges::find(factor.costs, kForbidden) != factor.costs.end()) return false;
  const std::vector<double> own = MinMarginal(factor, domains, variable);
  std::vector<double> rest;
  rest.reserve(factor.costs.size() / own.size());
  for (size_t block = 0; block < factor.costs.size(); block += stride * own.size()) {
    for (size_t first = block; first < block + stride; ++first) {
      const double cost = factor.costs[first] - own[0];
      for (size_t value = 1; value < own.size(); ++value) {
        if (factor.costs[first + value * stride] - own[value] != cost) return false;
      }
      rest.push_back(cost);
    }
  }
  unary.resize(own.size());
  for (size_t value = 0; value < own.size(); ++value) unary[value] += own[value];
  factor.scope.erase(std::ranges::find(factor.scope, variable));
  factor.costs = std::move(rest);
  return true;
}

// Adds the `factors`, which are on the values that remain, with at most one unary factor for each variable.
void AddSeparated(std::vector<Factor> factors, Shrunk& shrunk) {
  std::vector<std::vector<double>> unaries(shrunk.kept.size());
  for (Factor& factor : factors) {
    if (factor.scope.size() == 1 && unaries[factor.scope[0]].empty()) {
      unaries[factor.scope[0]] = std::move(factor.costs);
      continue;
    }
    for (size_t i = 0; i < factor.scope.size();) {
      if (!Separate(factor, shrunk.problem.domains, factor.scope[i], unaries[factor.scope[i]])) ++i;
    }
    if (factor.scope.empty()) {
      shrunk.constant += factor.costs[0];
    } else {
      shrunk.problem.factors.push_back(std::move(factor));
    }
  }
  for (int variable = 0; variable < unaries.size(); ++variable) {
    if (!unaries[variable].empty()) shrunk.problem.factors.push_back({{variable}, std::move(unaries[variable])});
  }
}

}  // namespace

std::vector<int> Shrunk::FromOriginal(absl::Span<const int> values) const {
  std::vector<int> result(kept.size());
  for (size_t i = 0; i < kept.size(); ++i) {
    result[i] = (std::find(kept[i].begin(), kept[i].end(), values[i]) - kept[i].begin()) % kept[i].size();
  }
  return result;
}

std::vector<int> Shrunk::ToOriginal(absl::Span<const int> values) const {
  std::vector<int> result(kept.size());
  for (size_t i = 0; i < kept.size(); ++i) result[i] = kept[i][values[i]];
  return result;
}

std::optional<Shrunk> Shrink(Problem problem) {
  ArcConsistency consistency(problem);
  if (!consistency.Propagate()) return std::nullopt;

  Shrunk shrunk;
  for (int variable = 0; variable < problem.domains.size(); ++variable) {
    std::vector<int>& kept = shrunk.kept.emplace_back(problem.domains[variable]);
    std::iota(kept.begin(), kept.end(), 0);
    std::erase_if(kept, [&](int value) { return !consistency.Possible(variable, value); });
    shrunk.problem.domains.push_back(kept.size());
  }
  const std::vector<int>& domains = shrunk.problem.domains;
  const auto kept = [&](int variable) { return absl::MakeConstSpan(shrunk.kept[variable]); };
  const auto is_fixed = [&](int variable) { return domains[variable] == 1; };
  for (Factor& factor : problem.factors) {
    const auto lost_values = [&](int variable) { return domains[variable] != problem.domains[variable]; };
    if (std::any_of(factor.scope.begin(), factor.scope.end(), lost_values)) {
      factor.costs = Select(factor, problem.domains, kept);
    }
    factor.scope.erase(std::remove_if(factor.scope.begin(), factor.scope.end(), is_fixed), factor.scope.end());
  }
  AddSeparated(std::move(problem.factors), shrunk);
  return shrunk;
}

}  // namespace untwist::internal::solver
