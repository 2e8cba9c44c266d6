// The names of operators, and of values across nested graphs.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/graph.h"

namespace untwist::internal {

using Renaming = absl::flat_hash_map<std::string, std::string>;

// "Conv" or "com.example.Blur"
std::string OperatorOf(const Node& node);

// Calls `visit` on `graph` and on each graph inside it, outer ones first.
template <typename Visit>
void ForEachGraph(const Graph& graph, const Visit& visit) {
  visit(graph);
  for (const Node& node : graph.nodes) {
    for (const Graph* inner : SubgraphsOf(node)) ForEachGraph(*inner, visit);
  }
}

// The values that `graph` and the graphs inside it define, in order. A name may come more than once.
std::vector<std::string> DefinedNames(const Graph& graph);

// The values of enclosing graphs that `graph` reads, each once, in order of first use.
std::vector<std::string> CapturesOf(const GraphPtr& graph);

// Whether only what `Renamed` reaches can hold the name of a value.
bool CanRename(const Graph& graph);

// `graph` with those names replaced wherever they stand, at any depth.
Graph Renamed(Graph graph, const Renaming& renaming);

// Makes names that no scope of a graph has.
class NamePool {
 public:
  explicit NamePool(const Graph& graph);

  std::string NewName(const std::string& hint);

 private:
  absl::flat_hash_set<std::string> taken_;
  absl::flat_hash_map<std::string, int> suffixes_;
};

}  // namespace untwist::internal
