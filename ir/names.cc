#include "ir/names.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ir/attributes.h"

namespace untwist::internal {

std::string OperatorOf(const Node& node) {
  return node.IsStandard() ? node.op : absl::StrCat(node.domain, ".", node.op);
}

std::vector<std::string> DefinedNames(const Graph& graph) {
  std::vector<std::string> names;
  ForEachGraph(graph, [&](const Graph& scope) {
    for (const Declaration& input : scope.inputs) names.push_back(input.name);
    for (const Constant& constant : scope.constants) names.push_back(constant.name);
    for (const SparseConstant& constant : scope.sparse_constants) names.push_back(constant.name);
    for (const Node& node : scope.nodes) names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  });
  std::erase(names, "");
  return names;
}

std::vector<std::string> CapturesOf(const GraphPtr& graph) { return CapturesOf(Node{.attributes = {{"", graph}}}); }

Graph Renamed(Graph graph, const Renaming& renaming) {
  const auto rename = [&](std::string& name) {
    if (const auto found = renaming.find(name); found != renaming.end()) name = found->second;
  };
  for (std::vector<Declaration>* declarations : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (Declaration& declaration : *declarations) rename(declaration.name);
  }
  for (Constant& constant : graph.constants) rename(constant.name);
  for (Node& node : graph.nodes) {
    std::ranges::for_each(node.inputs, rename);
    std::ranges::for_each(node.outputs, rename);
    for (Attribute& attribute : node.attributes) {
      for (GraphPtr& inner : SubgraphsIn(attribute)) inner = std::make_shared<const Graph>(Renamed(*inner, renaming));
    }
  }
  return graph;
}

bool CanRename(const Graph& graph) {
  bool can = true;
  ForEachGraph(graph, [&](const Graph& scope) {
    can &= scope.sparse_constants.empty() && scope.annotations.empty() && scope.extras.unknown.empty();
    for (const Node& node : scope.nodes) can &= node.extras.unknown.empty();
  });
  return can;
}

NamePool::NamePool(const Graph& graph) {
  for (std::string& name : DefinedNames(graph)) taken_.insert(std::move(name));
  ForEachGraph(graph, [&](const Graph& scope) {
    for (const Declaration& declaration : scope.value_info) taken_.insert(declaration.name);
  });
}

std::string NamePool::NewName(const std::string& hint) {
  int& suffix = suffixes_[hint];
  while (true) {
    std::string name = absl::StrCat(hint, "_", ++suffix);
    if (taken_.insert(name).second) return name;
  }
}

}  // namespace untwist::internal
