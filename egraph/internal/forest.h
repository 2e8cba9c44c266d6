// The unions of a congruence closure, as trees: between two equal terms there is one path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/id.h"

namespace untwist::egraph::internal {

class Forest {
 public:
  static constexpr int64_t kCongruence = -1;

  struct Edge {
    Id from = kNoId;
    Id to = kNoId;
    int64_t equation = kCongruence;
  };

  // The edges close no cycle.
  Forest(size_t terms, std::vector<Edge> edges)
      : edges_(std::move(edges)), up_(terms), depths_(terms), roots_(terms, kNoId) {
    std::vector<std::vector<Edge>> into(terms);
    for (const Edge& edge : edges_) {
      into[edge.to].push_back(edge);
      into[edge.from].push_back({edge.to, edge.from, edge.equation});
    }
    for (Id root = 0; root < terms; ++root) {
      if (roots_[root] == kNoId) Hang(root, into);
    }
  }

  // In the order given. Between the children of a congruence, the paths have only earlier edges.
  absl::Span<const Edge> edges() const { return edges_; }

  Id root(Id term) const { return roots_[term]; }
  bool Connects(Id a, Id b) const { return roots_[a] == roots_[b]; }

  // The end of an edge that is further from the root. No other edge has the same.
  Id LowerEnd(const Edge& edge) const { return depths_[edge.from] > depths_[edge.to] ? edge.from : edge.to; }

  std::vector<Edge> Path(Id from, Id to) const {
    std::vector<Edge> path;
    std::vector<Edge> end;
    while (from != to) {
      if (depths_[from] >= depths_[to]) {
        path.push_back(up_[from]);
        from = up_[from].to;
      } else {
        end.push_back({up_[to].to, to, up_[to].equation});
        to = up_[to].to;
      }
    }
    path.insert(path.end(), end.rbegin(), end.rend());
    return path;
  }

 private:
  void Hang(Id root, const std::vector<std::vector<Edge>>& into) {
    roots_[root] = root;
    for (std::vector<Id> open = {root}; !open.empty();) {
      const Id parent = open.back();
      open.pop_back();
      for (const Edge& edge : into[parent]) {
        if (std::exchange(roots_[edge.from], root) == root) continue;
        up_[edge.from] = edge;
        depths_[edge.from] = depths_[parent] + 1;
        open.push_back(edge.from);
      }
    }
  }

  std::vector<Edge> edges_;
  std::vector<Edge> up_;
  std::vector<uint32_t> depths_;
  std::vector<Id> roots_;
};

// The one node of a term, in an e-graph without unions.
template <typename Op>
NodeRef<Op> TopOf(const EGraph<Op>& terms, Id term) {
  return *terms.Nodes(term).begin();
}

// The log of an e-graph that keeps its unions as edges.
struct EdgeLog {
  static constexpr bool kRecords = true;

  template <typename Op>
  void Added(const Op& /*op*/, absl::Span<const Id> /*children*/) {}

  void Joined(Id a, Id b, bool by_congruence, bool /*by_analysis*/) {
    edges.push_back({a, b, by_congruence ? Forest::kCongruence : equation});
  }

  std::vector<Forest::Edge> edges;
  int64_t equation = 0;
};

// Closes `equations` under congruence, in their order. `terms` has no unions.
template <typename Op>
Forest Close(const EGraph<Op>& terms, absl::Span<const std::pair<Id, Id>> equations) {
  EGraph<Op, NoAnalysis, EdgeLog> closure;
  for (Id id = 0; id < terms.id_count(); ++id) {
    const NodeRef<Op> node = TopOf(terms, id);
    closure.Add(node.op, node.children);
  }
  for (const auto& [a, b] : equations) {
    closure.Union(a, b);
    closure.Rebuild();
    ++closure.proofs().equation;
  }
  return Forest(terms.id_count(), std::move(closure.proofs().edges));
}

}  // namespace untwist::egraph::internal
