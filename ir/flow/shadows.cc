#include "ir/flow/shadows.h"

#include <algorithm>
#include <memory>

#include "ir/attributes.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

// New names for the results in `inner`, an attribute of `owner`, whose names are also in `outer`.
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
  bool renamed = true;
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      for (GraphPtr& inner : SubgraphsIn(attribute)) {
        const Renaming renaming = ShadowsIn(inner, node, outer, names);
        if (renaming.empty()) continue;
        if (CanRename(*inner)) {
          inner = std::make_shared<const Graph>(Renamed(*inner, renaming));
        } else {
          renamed = false;
        }
      }
    }
  }
  return renamed;
}

}  // namespace untwist::internal
