// The cheapest term of a class, where a shared subterm is paid for once.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "egraph/egraph.h"
#include "egraph/internal/unfold.h"
#include "egraph/pattern.h"
#include "egraph/tree.h"
#include "extract/dag/dag.h"

namespace untwist::dag {

template <typename Op>
struct Cheapest {
  egraph::Pattern<Op> term;  // A shared subterm is one part.
  double cost = 0;
  double lower_bound = 0;
  bool is_optimal = false;  // It is, unless a limit was reached.
};

// `cost(const NodeRef<Op>&)` prices one node of the rebuilt e-graph. It fails where Extract() does. For several roots,
// call that on ProblemOf().
template <typename G, typename Cost = egraph::OnePerNode, typename Op = typename G::Operator>
absl::StatusOr<Cheapest<Op>> CheapestTerm(const G& graph, Id root, const Cost& cost = {}, const Limits& limits = {}) {
  const auto problem = ProblemOf(graph, {root}, cost);
  const absl::StatusOr<Choice> choice = Extract(problem.first, limits);
  if (!choice.ok()) return choice.status();
  std::vector<uint32_t> chosen(graph.id_count());
  for (const uint32_t index : choice->nodes) chosen[problem.first.nodes[index].eclass] = index;
  const auto node_of = [&](Id id) { return problem.second[chosen[id]]; };
  return Cheapest<Op>{egraph::internal::Unfold<Op>(graph.Find(root), node_of), choice->cost, choice->lower_bound,
                      choice->is_optimal};
}

}  // namespace untwist::dag
