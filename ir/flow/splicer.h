// Rebuilds the main graph of a model node by node, with other graphs spliced in.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "ir/model.h"
#include "ir/names.h"

namespace untwist::internal {

using Names = std::vector<std::string>;

class Splicer {
 public:
  // Starts with all of `model` but its nodes. `names` is of its graph, or of one around that, and must outlive this.
  Splicer(const Model& model, NamePool& names);

  int64_t opset() const { return model_.opset(); }
  std::string NewName(const std::string& hint) { return names_.NewName(hint); }

  void Add(Node node) { model_.graph.nodes.push_back(std::move(node)); }

  // Adds `node` with a list that is the attribute `name` before opset 13, and its last input since.
  void AddWithList(Node node, absl::string_view name, const Ints& list);

  // Returns the constant's new name.
  std::string AddConstant(Tensor tensor, const std::string& hint);

  // Defines `output` as `parts` along a new axis.
  void AddStack(const Names& parts, int64_t axis, const std::string& output);

  // Whether `Splice` may be called on `graph`.
  bool CanSplice(const Graph& graph) const;

  // Adds the contents of `graph` under new names, reading `inputs` for its inputs, and returns the names of its
  // outputs. They are those of `outputs`, where these are not empty.
  Names Splice(const GraphPtr& graph, const Names& inputs, const Names& outputs);

  Model Finish() && { return std::move(model_); }

 private:
  void Store(Constant constant);

  Model model_;
  NamePool& names_;
  absl::flat_hash_set<std::string> node_names_;
};

}  // namespace untwist::internal
