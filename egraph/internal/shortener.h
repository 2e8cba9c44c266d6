// Short paths between equal terms, over all equations and congruences and not only those of the forest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/internal/forest.h"

namespace untwist::egraph::internal {

// An equation is one step, and a congruence as many as the best known paths between its children. Those are searched
// for in their turn, as far as the work allows, and are otherwise the forest's. To follow them ends, since each such
// pair is nearer than the one above it, or else smaller.
template <typename Op>
class Shortener {
 public:
  using Edge = Forest::Edge;

  // `terms` and `forest` must outlive this.
  Shortener(const EGraph<Op>& terms, absl::Span<const std::pair<Id, Id>> equations, const Forest& forest)
      : terms_(terms), forest_(forest), steps_up_(terms.id_count()), equations_(terms.id_count()) {
    for (const Edge& edge : forest.edges()) steps_up_[forest.LowerEnd(edge)] = StepsOf(edge, /*bound=*/0, /*depth=*/0);
    for (size_t i = 0; i < equations.size(); ++i) {
      const auto [a, b] = equations[i];
      equations_[a].push_back({a, b, static_cast<int64_t>(i)});
      equations_[b].push_back({b, a, static_cast<int64_t>(i)});
    }
    for (Id term = 0; term < terms.id_count(); ++term) congruent_[KeyOf(term)].push_back(term);
    work_left_ = 2 * half_of_work_;
  }

  // A first search, which takes the children's paths as they are known, is cheap and narrows the second.
  std::vector<Edge> Path(Id from, Id to) {
    if (from == to) return {};
    for (const int depth : {1, kMostDepth}) Improve(from, to, RouteOf(from, to).steps, depth);
    return RouteOf(from, to).edges;
  }

 private:
  static constexpr int64_t kLeastWork = 200'000;
  static constexpr int64_t kWorkPerTerm = 100;
  static constexpr int kMostDepth = 8;

  struct Route {
    double steps = 0;
    std::vector<Edge> edges;
    double searched = 0;  // The highest bound of a search for it from above.
  };

  Route InForest(Id from, Id to) {
    Route route = {0, forest_.Path(from, to)};
    for (const Edge& edge : route.edges) route.steps += steps_up_[forest_.LowerEnd(edge)];
    work_left_ -= std::ssize(route.edges);
    return route;
  }

  // The best known. Valid until the next call.
  Route& RouteOf(Id from, Id to) {
    const auto [known, is_new] = routes_.try_emplace({from, to});
    if (is_new) known->second = InForest(from, to);
    return known->second;
  }

  void Improve(Id from, Id to, double bound, int depth) {
    std::optional<Route> found = Search(from, to, bound, depth);
    Route& route = RouteOf(from, to);
    if (found && found->steps < route.steps) route = {found->steps, std::move(found->edges), route.searched};
  }

  // Dijkstra's search, for fewer steps than `bound`. A congruence waits at the least that it could cost, and is priced
  // only when its turn comes.
  std::optional<Route> Search(Id from, Id to, double bound, int depth) {
    struct Offer {
      double steps;
      bool is_priced;
      Edge edge;
      bool operator<(const Offer& other) const { return Key() > other.Key(); }
      auto Key() const { return std::tuple(steps, !is_priced, edge.to, edge.from, edge.equation); }
    };
    absl::flat_hash_map<Id, Offer> reached;
    std::priority_queue<Offer> open;
    const auto offer = [&](const Offer& next) {
      --work_left_;
      if (next.steps + (next.edge.to == to ? 0 : 1) >= bound || reached.contains(next.edge.to)) return;
      open.push(next);
      if (next.is_priced && next.edge.to == to) bound = next.steps;
    };
    for (offer({0, true, {from, from}}); !reached.contains(to);) {
      if (open.empty() || work_left_ < 0) return std::nullopt;
      const Offer next = open.top();
      const Id term = next.edge.to;
      open.pop();
      if (reached.contains(term)) continue;
      if (!next.is_priced) {
        const double so_far = reached.at(next.edge.from).steps;
        offer({so_far + StepsOf(next.edge, bound - so_far - (term == to ? 0 : 1), depth - 1), true, next.edge});
        continue;
      }
      reached.emplace(term, next);
      for (const Edge& edge : equations_[term]) offer({next.steps + 1, true, edge});
      for (const Id other : congruent_.at(KeyOf(term))) offer({next.steps + 1, false, {term, other}});
    }
    Route route = {reached.at(to).steps, {}};
    for (Id term = to; term != from; term = route.edges.back().from) route.edges.push_back(reached.at(term).edge);
    std::reverse(route.edges.begin(), route.edges.end());
    return route;
  }

  // It looks only for fewer steps than `bound`. Half of the work is kept for the searches whose paths are wanted.
  double StepsOf(const Edge& edge, double bound, int depth) {
    if (edge.equation != Forest::kCongruence) return 1;
    const absl::Span<const Id> before = TopOf(terms_, edge.from).children;
    const absl::Span<const Id> after = TopOf(terms_, edge.to).children;
    double steps = 0;
    for (size_t i = 0; i < before.size(); ++i) {
      if (before[i] == after[i]) continue;
      Route& route = RouteOf(before[i], after[i]);
      const double wanted = std::min(route.steps, bound - steps);
      if (depth > 0 && work_left_ > half_of_work_ && wanted > std::max(route.searched, 1.0)) {
        route.searched = wanted;
        Improve(before[i], after[i], wanted, depth);
      }
      steps += RouteOf(before[i], after[i]).steps;
    }
    return steps;
  }

  std::pair<Op, std::vector<Id>> KeyOf(Id term) const {
    const NodeRef<Op> top = TopOf(terms_, term);
    std::vector<Id> roots;
    for (const Id child : top.children) roots.push_back(forest_.root(child));
    return {top.op, std::move(roots)};
  }

  const EGraph<Op>& terms_;
  const Forest& forest_;
  std::vector<double> steps_up_;              // By term: those of the forest's edge above it.
  std::vector<std::vector<Edge>> equations_;  // By the term that they lead from.
  absl::flat_hash_map<std::pair<Op, std::vector<Id>>, std::vector<Id>> congruent_;
  absl::flat_hash_map<std::pair<Id, Id>, Route> routes_;
  int64_t half_of_work_ = (kLeastWork + kWorkPerTerm * static_cast<int64_t>(terms_.id_count())) / 2;
  int64_t work_left_ = 0;
};

}  // namespace untwist::egraph::internal
