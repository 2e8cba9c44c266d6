#include "frontend/edit/node_names.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/names.h"
#include "ir/supplied.h"

namespace untwist::internal {
namespace {

class NodeNamer {
 public:
  void Reserve(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      is_given_.try_emplace(node.name, false);
      for (const Graph* inner : SubgraphsOf(node)) Reserve(inner->nodes);
    }
  }

  // The nodes of a graph come before those inside it.
  void Name(std::vector<Node>& nodes) {
    for (Node& node : nodes) {
      if (!node.name.empty() && !std::exchange(is_given_[node.name], true)) continue;
      if (node.name.empty()) MarkSupplied(node.extras);
      node.name = NewName(node.name.empty() ? node.op : node.name);
    }
    const auto name_inside = [&](GraphPtr& inner) {
      Graph graph = *inner;
      Name(graph.nodes);
      inner = std::make_shared<const Graph>(std::move(graph));
    };
    for (Node& node : nodes) {
      for (Attribute& attribute : node.attributes) {
        if (auto* one = std::get_if<GraphPtr>(&attribute.value)) name_inside(*one);
        if (auto* many = std::get_if<std::vector<GraphPtr>>(&attribute.value))
          std::ranges::for_each(*many, name_inside);
      }
    }
  }

 private:
  std::string NewName(const std::string& hint) {
    int& suffix = suffixes_[hint];
    while (true) {
      std::string name = absl::StrCat(hint, "_", ++suffix);
      if (is_given_.try_emplace(name, true).second) return name;
    }
  }

  absl::flat_hash_map<std::string, bool> is_given_;  // Also holds the names that are only reserved.
  absl::flat_hash_map<std::string, int> suffixes_;
};

}  // namespace

Model WithNamedNodes(Model model, const Graph& original) {
  NodeNamer namer;
  namer.Reserve(original.nodes);
  namer.Reserve(model.graph.nodes);
  for (const Function& function : model.functions) namer.Reserve(function.nodes);
  namer.Name(model.graph.nodes);
  for (Function& function : model.functions) namer.Name(function.nodes);
  return model;
}

}  // namespace untwist::internal
