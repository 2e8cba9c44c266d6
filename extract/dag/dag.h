// Extraction for any e-graph: the cheapest acyclic choice of nodes, where a shared node is paid for once.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "egraph/id.h"

namespace untwist::dag {

using egraph::Id;

struct Node {
  Id eclass;
  std::vector<Id> children;  // Classes.
  double cost = 1;
};

// Memory grows with the highest id of a class.
struct Problem {
  std::vector<Node> nodes;
  std::vector<Id> roots;
};

// At the first of these, the best choice so far is the answer. There is always one, however low they are.
struct Limits {
  // In visits to a node or an edge, of which one core makes some 40 million a second. Unlike time, it repeats exactly.
  int64_t work = 300'000'000;
  std::optional<absl::Duration> time = std::nullopt;
  const std::atomic<bool>* interrupt = nullptr;
};

struct Choice {
  // Indices of `Problem::nodes`: one for each class that the roots need, after those for its children.
  std::vector<uint32_t> nodes;
  double cost = 0;
  double lower_bound = 0;

  // Whether it is proved that no choice is cheaper by more than a billionth.
  bool is_optimal = false;
};

// Fails if a cost is negative or not finite, or if a root has no finite term.
absl::StatusOr<Choice> Extract(const Problem& problem, const Limits& limits = {});

// The problem of a rebuilt e-graph, where `cost(const NodeRef&)` prices one node. The second of the pair has the
// NodeRef of each of the problem's nodes.
template <typename G, typename Cost>
auto ProblemOf(const G& egraph, absl::Span<const Id> roots, const Cost& cost) {
  std::pair<Problem, std::vector<typename decltype(egraph.Nodes(0))::value_type>> result;
  for (const Id root : roots) result.first.roots.push_back(egraph.Find(root));
  for (const Id id : egraph.Classes()) {
    for (const auto& node : egraph.Nodes(id)) {
      result.first.nodes.push_back({id, {node.children.begin(), node.children.end()}, static_cast<double>(cost(node))});
      result.second.push_back(node);
    }
  }
  return result;
}

}  // namespace untwist::dag
