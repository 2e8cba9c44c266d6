#include "ir/flow/rewrite_bodies.h"

#include <algorithm>
#include <utility>

#include "ir/flow/body.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

constexpr int64_t kTinyBytes = 256;

// For each value, how many nodes, subgraphs and outputs read it.
absl::flat_hash_map<std::string, int> CountReaders(const Graph& graph) {
  absl::flat_hash_map<std::string, int> readers;
  for (const Declaration& output : graph.outputs) ++readers[output.name];
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.inputs) ++readers[name];
    for (const Attribute& attribute : node.attributes) {
      for (const std::string& name : CapturesOf(Node{.attributes = {attribute}})) ++readers[name];
    }
  }
  return readers;
}

}  // namespace

std::optional<Model> RewriteBodies(const Model& model, const Inference& inference,
                                   absl::FunctionRef<std::optional<Model>(const Model& body)> rewrite) {
  const std::vector<Node>& nodes = model.graph.nodes;
  if (std::ranges::all_of(nodes, [](const Node& node) { return SubgraphsOf(node).empty(); })) return std::nullopt;
  const absl::flat_hash_map<std::string, int> readers = CountReaders(model.graph);
  const auto is_lent = [&](const std::string& name, const Tensor& tensor) {
    return tensor.StoredBytes() <= kTinyBytes || readers.at(name) == 1;
  };
  NamePool names(model.graph);
  std::optional<Model> result;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (size_t j = 0; inference.live[i] && j < nodes[i].attributes.size(); ++j) {
      const auto* graph = std::get_if<GraphPtr>(&nodes[i].attributes[j].value);
      if (graph == nullptr) continue;
      const absl::StatusOr<Body> body = Detach(model, inference, nodes[i], *graph, is_lent);
      std::optional<Model> rewritten = body.ok() ? rewrite(body->model) : std::nullopt;
      GraphPtr attached = rewritten ? Attach(model, *graph, std::move(rewritten->graph), names) : nullptr;
      if (attached == nullptr) continue;
      if (!result) result = model;
      result->graph.nodes[i].attributes[j].value = std::move(attached);
    }
  }
  return result;
}

}  // namespace untwist::internal
