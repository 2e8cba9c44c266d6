// Appends nodes and constants to a graph, under names that clash with none of the input's.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/graph.h"
#include "ir/infer.h"

namespace untwist::internal {

class GraphBuilder {
 public:
  // Starts empty. `input` and `inference` must outlive this.
  GraphBuilder(const Graph& input, const Inference& inference);

  // A name that nothing has or had, like `hint`.
  std::string NewName(const std::string& hint);

  // Takes the name of one of the input's values, for a tensor that is the same. False if it is taken already.
  bool Claim(const std::string& name);

  // Whether a subgraph defines the name too, so that it must not be defined any earlier than it was.
  bool IsShadowed(const std::string& name) const { return inner_names_.contains(name); }

  void AddNode(Node node) { graph_.nodes.push_back(std::move(node)); }

  // Puts `nodes` in the place of the one that has the outputs of the last of them.
  void Replace(const std::vector<Node>& nodes);

  // The name of a constant that holds `tensor`. Equal ones are stored once. It is called `name`, which must be claimed
  // or new; without one, as the input called such a constant, or else after `hint`.
  std::string AddConstant(const Tensor& tensor, const std::string& hint, const std::string& name = "");

  Graph Finish() && { return std::move(graph_); }

 private:
  void NoteInnerNames(const Node& node);

  const Inference& inference_;
  Graph graph_;
  absl::flat_hash_set<std::string> taken_;
  absl::flat_hash_set<std::string> inner_names_;
  absl::flat_hash_map<std::string, int> suffixes_;
  absl::flat_hash_map<Tensor, std::string> stored_;
  absl::flat_hash_map<Tensor, std::string> input_names_;
  absl::flat_hash_map<std::string, const Constant*> input_constants_;
};

}  // namespace untwist::internal
