// Which node of a graph feeds which.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/infer.h"

namespace untwist::internal {

inline constexpr int kNoNode = -1;

// Nodes are given by their indices. A node also reads what its subgraphs capture.
class Wiring {
 public:
  Wiring(const Graph& graph, const Inference& inference);

  // kNoNode for an input or a stored constant.
  int WriterOf(const std::string& value) const;

  const std::vector<int>& SourcesOf(int node) const { return sources_[node]; }  // In the order of its operands.
  const std::vector<int>& ReadersOf(int node) const { return readers_[node]; }  // In an order in which they can run.

  // Whether `node` is computed from the value. False, too, if that would take long to find out.
  bool DependsOn(int node, const std::string& value) const;

 private:
  absl::flat_hash_map<std::string, int> writers_;
  std::vector<std::vector<std::string>> reads_;
  std::vector<std::vector<int>> sources_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> places_;  // In the running order.
};

// The operands that `node` is given, and then what it captures.
std::vector<std::string> ReadsOf(const Node& node);

// Empty if it has none.
std::string FirstResultOf(const Node& node);

}  // namespace untwist::internal
