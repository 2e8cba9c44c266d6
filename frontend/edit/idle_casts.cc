#include "frontend/edit/idle_casts.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/names.h"

namespace untwist::internal {
namespace {

// `scopes` ends with that of `graph`, after those of the graphs around it.
Graph WithoutIdleCastsIn(Graph graph, std::vector<const InferredScope*> scopes) {
  const auto type_of = [&](const std::string& name) {
    for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
      if (const auto found = (*scope)->values.find(name); found != (*scope)->values.end()) return found->second.type;
    }
    return DataType::kUndefined;
  };
  absl::flat_hash_set<std::string> outputs;
  for (const Declaration& output : graph.outputs) outputs.insert(output.name);
  absl::flat_hash_set<std::string> results;
  const bool can_rename = CanRename(graph);
  Renaming renaming;
  const auto last_name = [&](std::string name) {
    for (auto found = renaming.find(name); found != renaming.end(); found = renaming.find(name)) name = found->second;
    return name;
  };

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  for (int index = 0; index < std::ssize(nodes); ++index) {
    Node& node = nodes[index];
    for (Attribute& attribute : node.attributes) {
      const InferredScope* body = scopes.back()->BodyOf(index, attribute.name);
      if (body == nullptr) continue;
      std::vector<const InferredScope*> inner = scopes;
      inner.push_back(body);
      attribute.value =
          std::make_shared<const Graph>(WithoutIdleCastsIn(*std::get<GraphPtr>(attribute.value), std::move(inner)));
    }
    const bool is_cast = (node.Is("Cast") || node.Is("CastLike")) && !node.inputs.empty() && node.outputs.size() == 1;
    if (can_rename && is_cast && IsFloat(type_of(node.inputs[0])) &&
        type_of(node.inputs[0]) == type_of(node.outputs[0])) {
      const std::string operand = last_name(node.inputs[0]);
      if (!outputs.contains(node.outputs[0])) {
        renaming[node.outputs[0]] = operand;
        continue;
      }
      if (results.contains(operand) && !outputs.contains(operand)) {
        renaming[operand] = node.outputs[0];
        continue;
      }
    }
    results.insert(node.outputs.begin(), node.outputs.end());
    graph.nodes.push_back(std::move(node));
  }
  if (renaming.empty()) return graph;
  std::erase_if(graph.value_info, [&](const Declaration& declared) { return renaming.contains(declared.name); });
  for (auto& [name, next] : renaming) next = last_name(next);
  return Renamed(std::move(graph), renaming);
}

}  // namespace

Graph WithoutIdleCasts(Graph graph, const InferredScope& scope) {
  return WithoutIdleCastsIn(std::move(graph), {&scope});
}

}  // namespace untwist::internal
