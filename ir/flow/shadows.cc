#include "ir/flow/shadows.h"

#include <algorithm>
#include <memory>

#include "ir/names.h"

namespace untwist::internal {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

// What a node of `inner`, an attribute of `owner`, computes under a name of `outer`.
Renaming ShadowsIn(const GraphPtr& inner, const Node& owner, const NameSet& outer, NamePool& names) {
  // The owner's results stay after it, and a name that is also captured was defined twice to begin with.
  NameSet exempt(owner.outputs.begin(), owner.outputs.end());
  for (const std::string& name : CapturesOf(inner)) exempt.insert(name);
  Renaming renaming;
  ForEachGraph(*inner, [&](const Graph& scope) {
    for (const Node& node : scope.nodes) {
      for (const std::string& name : node.outputs) {
        if (outer.contains(name) && exempt.insert(name).second) renaming[name] = names.NewName(name);
      }
    }
  });
  return renaming;
}

}  // namespace

bool RenameShadows(Graph& graph) {
  if (std::ranges::all_of(graph.nodes, [](const Node& node) { return SubgraphsOf(node).empty(); })) return true;
  NameSet outer;
  for (const Constant& constant : graph.constants) outer.insert(constant.name);
  for (const Node& node : graph.nodes) outer.insert(node.outputs.begin(), node.outputs.end());
  outer.erase("");
  NamePool names(graph);
  const auto rename = [&](GraphPtr& inner, const Node& owner) {
    const Renaming renaming = ShadowsIn(inner, owner, outer, names);
    if (renaming.empty()) return true;
    if (!CanRename(*inner)) return false;
    inner = std::make_shared<const Graph>(Renamed(*inner, renaming));
    return true;
  };
  bool renamed = true;
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      if (auto* inner = std::get_if<GraphPtr>(&attribute.value)) renamed &= rename(*inner, node);
      if (auto* list = std::get_if<std::vector<GraphPtr>>(&attribute.value)) {
        for (GraphPtr& inner : *list) renamed &= rename(inner, node);
      }
    }
  }
  return renamed;
}

}  // namespace untwist::internal
