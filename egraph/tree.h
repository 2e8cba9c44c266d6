// The cheapest term of a class, where a subterm is paid for each time it occurs. To pay for it once, see
// extract/dag/dag.h.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "egraph/egraph.h"
#include "egraph/internal/unfold.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

// `cost(const NodeRef<Op>&)` is that of one node without its children, and is not negative. The e-graph is rebuilt.
template <typename G, typename Cost, typename Op = typename G::Operator>
Pattern<Op> CheapestTree(const G& egraph, Id root, const Cost& cost) {
  struct Candidate {
    NodeRef<Op> node;
    double cost;
    size_t missing;  // Children without a choice.
  };
  std::vector<Candidate> candidates;
  std::vector<std::vector<size_t>> users(egraph.id_count());
  std::priority_queue<std::pair<double, size_t>, std::vector<std::pair<double, size_t>>, std::greater<>> ready;
  for (const Id id : egraph.Classes()) {
    for (const NodeRef<Op>& node : egraph.Nodes(id)) {
      for (const Id child : node.children) users[child].push_back(candidates.size());
      candidates.push_back({node, static_cast<double>(cost(node)), node.children.size()});
      if (node.children.empty()) ready.emplace(candidates.back().cost, candidates.size() - 1);
    }
  }
  root = egraph.Find(root);
  std::vector<const Candidate*> chosen(egraph.id_count());
  while (chosen[root] == nullptr) {
    const Candidate& best = candidates[ready.top().second];
    ready.pop();
    if (chosen[best.node.eclass] != nullptr) continue;
    chosen[best.node.eclass] = &best;
    for (const size_t user : users[best.node.eclass]) {
      candidates[user].cost += best.cost;
      if (--candidates[user].missing == 0) ready.emplace(candidates[user].cost, user);
    }
  }
  return internal::Unfold<Op>(root, [&](Id id) { return chosen[id]->node; });
}

}  // namespace untwist::egraph
