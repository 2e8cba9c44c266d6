// The cheapest term of a class, where a subterm is paid for each time it occurs. To pay for it once, see
// extract/dag/term.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <queue>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/internal/unfold.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

// The cost by which the smallest term is the cheapest.
struct OnePerNode {
  template <typename Op>
  double operator()(const NodeRef<Op>& /*node*/) const {
    return 1;
  }
};

// `cost(const NodeRef<Op>&)` is that of one node without its children, and is not negative. Or, for a cost that is no
// sum, `cost(const NodeRef<Op>&, absl::Span<const double> children)` is that of a whole term: no less than any child's,
// and no less for dearer children. `total`, if given, gets the cost of the result.
//
// The e-graph is rebuilt. Throws std::invalid_argument if pruning has left the class no finite term.
template <typename G, typename Cost = OnePerNode, typename Op = typename G::Operator>
Pattern<Op> CheapestTree(const G& egraph, Id root, const Cost& cost = {}, double* total = nullptr) {
  constexpr bool kIsSum = std::is_invocable_v<const Cost&, const NodeRef<Op>&>;
  struct Candidate {
    NodeRef<Op> node;
    double cost;
    size_t missing;  // Children without a choice.
  };
  std::vector<Candidate> candidates;
  candidates.reserve(egraph.node_count());
  std::vector<uint32_t> first_user(egraph.id_count() + 1);
  for (const Id id : egraph.Classes()) {
    for (const NodeRef<Op>& node : egraph.Nodes(id)) {
      for (const Id child : node.children) ++first_user[child];
      candidates.push_back({node, 0, node.children.size()});
      if constexpr (kIsSum) candidates.back().cost = static_cast<double>(cost(node));
    }
  }
  std::partial_sum(first_user.begin(), first_user.end(), first_user.begin());
  std::vector<uint32_t> users(first_user.back());
  for (uint32_t index = 0; index < candidates.size(); ++index) {
    for (const Id child : candidates[index].node.children) users[--first_user[child]] = index;
  }

  using Offer = std::pair<double, uint32_t>;  // A cost, and the candidate that has it.
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> ready;
  std::vector<Offer> best(egraph.id_count(), {0, kNoId});
  std::vector<bool> is_chosen(egraph.id_count());
  std::vector<double> child_costs;
  const auto offer = [&](uint32_t index) {
    Candidate& candidate = candidates[index];
    if (is_chosen[candidate.node.eclass]) return;
    if constexpr (!kIsSum) {
      child_costs.clear();
      for (const Id child : candidate.node.children) child_costs.push_back(best[child].first);
      candidate.cost = static_cast<double>(cost(candidate.node, absl::Span<const double>(child_costs)));
    }
    Offer& known = best[candidate.node.eclass];
    if (known.second == kNoId || Offer(candidate.cost, index) < known) ready.push(known = {candidate.cost, index});
  };
  for (uint32_t index = 0; index < candidates.size(); ++index) {
    if (candidates[index].missing == 0) offer(index);
  }
  root = egraph.Find(root);
  while (!is_chosen[root]) {
    if (ready.empty()) throw std::invalid_argument("the class has no term without a cycle");
    const Id id = candidates[ready.top().second].node.eclass;
    ready.pop();
    if (is_chosen[id]) continue;
    is_chosen[id] = true;
    for (uint32_t i = first_user[id]; i < first_user[id + 1]; ++i) {
      candidates[users[i]].cost += best[id].first;
      if (--candidates[users[i]].missing == 0) offer(users[i]);
    }
  }
  if (total != nullptr) *total = best[root].first;
  return internal::Unfold<Op>(root, [&](Id id) { return candidates[best[id].second].node; });
}

}  // namespace untwist::egraph
