#include "extract/solver/factor_graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "extract/solver/table.h"

namespace untwist::internal::solver {

void Part::Store(std::vector<int>& whole) const {
  for (size_t i = 0; i < variables.size(); ++i) whole[variables[i]] = values[i];
}

FactorGraph::FactorGraph(const Problem& problem)
    : problem_(problem), starts_(problem.domains.size() + 1), position_(problem.domains.size(), -1) {
  for (const Factor& factor : problem.factors) {
    for (const int variable : factor.scope) ++starts_[variable];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  factors_.resize(starts_.back());
  for (int i = problem.factors.size(); i-- > 0;) {
    for (const int variable : problem.factors[i].scope) factors_[--starts_[variable]] = i;
  }
}

absl::Span<const int> FactorGraph::FactorsOf(int variable) const {
  return {factors_.data() + starts_[variable], starts_[variable + 1] - starts_[variable]};
}

std::vector<int> FactorGraph::Around(int seed, size_t count, size_t turn) {
  std::vector<int> found = {seed};
  position_[seed] = 0;
  for (size_t next = 0; next < found.size(); ++next) {
    const absl::Span<const int> factors = FactorsOf(found[next]);
    for (size_t i = 0; i < factors.size() && found.size() < count; ++i) {
      for (const int variable : problem_.factors[factors[(i + turn) % factors.size()]].scope) {
        if (position_[variable] >= 0 || found.size() == count) continue;
        position_[variable] = found.size();
        found.push_back(variable);
      }
    }
  }
  for (const int variable : found) position_[variable] = -1;
  return found;
}

Part FactorGraph::Restrict(std::vector<int> variables, absl::Span<const int> values) {
  Part part;
  for (const int variable : variables) {
    position_[variable] = part.values.size();
    part.values.push_back(values[variable]);
    part.problem.domains.push_back(problem_.domains[variable]);
  }
  const auto is_free = [&](int variable) { return position_[variable] >= 0; };
  const auto keep = [&](int variable, int value) { return is_free(variable) || value == values[variable]; };
  for (const int variable : variables) {
    for (const int index : FactorsOf(variable)) {
      const Factor& factor = problem_.factors[index];
      if (*std::find_if(factor.scope.begin(), factor.scope.end(), is_free) != variable) continue;
      Factor& copy = part.problem.factors.emplace_back();
      copy.scope.reserve(factor.scope.size());
      for (const int other : factor.scope) {
        if (is_free(other)) copy.scope.push_back(position_[other]);
      }
      copy.costs = copy.scope.size() == factor.scope.size() ? factor.costs : Select(factor, problem_.domains, keep);
    }
  }
  for (const int variable : variables) position_[variable] = -1;
  part.variables = std::move(variables);
  return part;
}

}  // namespace untwist::internal::solver
