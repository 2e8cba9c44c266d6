// An e-graph in the JSON that `untwist extract` reads, as do egraph-serialize and extraction-gym.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "egraph/tree.h"
#include "extract/dag/dag.h"

namespace untwist::dag {

// `operators` is by node. Every class has a node. Without roots, there is no `root_eclasses`. A cost that is not finite
// is null.
std::string ToJson(const Problem& problem, absl::Span<const std::string> operators);

// A rebuilt e-graph whose operators have ToText(). `cost(const NodeRef&)` prices one node.
template <typename G, typename Cost = egraph::OnePerNode, typename = typename G::Operator>
std::string ToJson(const G& graph, absl::Span<const Id> roots = {}, const Cost& cost = {}) {
  const auto [problem, nodes] = ProblemOf(graph, roots, cost);
  std::vector<std::string> operators;
  for (const auto& node : nodes) operators.push_back(node.op.ToText());
  return ToJson(problem, operators);
}

}  // namespace untwist::dag
