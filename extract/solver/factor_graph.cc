#include "extract/solver/factor_graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "extract/solver/table.h"

namespace untwist::internal::solver {

void Part::Store(std::vector<int>& whole) const {
  for (size_t i = 0; i < variables.size(); ++i) whole[variables[i]] = values[i];
}

std::vector<Part> Components(Problem problem, absl::Span<const int> values) {
  const FactorGraph graph(problem);
  std::vector<Part> parts;
  std::vector<int> places(values.size(), -1);  // By variable, in its part.
  std::vector<bool> is_taken(problem.factors.size());
  const auto place_of = [&](int variable) {
    Part& part = parts.back();
    if (places[variable] >= 0) return places[variable];
    part.variables.push_back(variable);
    part.values.push_back(values[variable]);
    part.problem.domains.push_back(problem.domains[variable]);
    return places[variable] = static_cast<int>(part.variables.size()) - 1;
  };
  for (int seed = 0; seed < std::ssize(values); ++seed) {
    if (places[seed] >= 0 || graph.FactorsOf(seed).empty()) continue;
    Part& part = parts.emplace_back();
    for (size_t next = place_of(seed); next < part.variables.size(); ++next) {
      for (const int index : graph.FactorsOf(part.variables[next])) {
        if (is_taken[index]) continue;
        is_taken[index] = true;
        Scope& scope = part.problem.factors.emplace_back(std::move(problem.factors[index])).scope;
        std::ranges::transform(scope, scope.begin(), place_of);
      }
    }
  }
  return parts;
}

FactorGraph::FactorGraph(const Problem& problem)
    : problem_(problem), starts_(problem.domains.size() + 1), position_(problem.domains.size(), -1) {
  for (const Factor& factor : problem.factors) {
    for (const int variable : factor.scope) ++starts_[variable];
  }
  for (const int domain : problem.domains) {
    while (std::ssize(every_) < domain) every_.push_back(static_cast<int>(every_.size()));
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

Part FactorGraph::Restrict(std::vector<int> variables, absl::Span<const int> values) {
  Part part;
  for (const int variable : variables) {
    position_[variable] = part.values.size();
    part.values.push_back(values[variable]);
    part.problem.domains.push_back(problem_.domains[variable]);
  }
  const auto is_free = [&](int variable) { return position_[variable] >= 0; };
  const auto kept = [&](int variable) {
    return is_free(variable) ? absl::MakeConstSpan(every_).first(problem_.domains[variable])
                             : values.subspan(variable, 1);
  };
  for (const int variable : variables) {
    for (const int index : FactorsOf(variable)) {
      const Factor& factor = problem_.factors[index];
      if (*std::find_if(factor.scope.begin(), factor.scope.end(), is_free) != variable) continue;
      Factor& copy = part.problem.factors.emplace_back();
      for (const int other : factor.scope) {
        if (is_free(other)) copy.scope.push_back(position_[other]);
      }
      copy.costs = copy.scope.size() == factor.scope.size() ? factor.costs : Select(factor, problem_.domains, kept);
    }
  }
  for (const int variable : variables) position_[variable] = -1;
  part.variables = std::move(variables);
  return part;
}

}  // namespace untwist::internal::solver
