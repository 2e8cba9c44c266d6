#include "ir/graph.h"

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace untwist::internal {

const Attribute* Node::Find(absl::string_view attribute) const {
  for (const Attribute& candidate : attributes) {
    if (candidate.name == attribute) return &candidate;
  }
  return nullptr;
}

void Node::Set(absl::string_view attribute, Attribute::Value value) {
  Erase(attribute);
  attributes.push_back({std::string(attribute), std::move(value)});
}

void Node::Erase(absl::string_view attribute) {
  std::erase_if(attributes, [&](const Attribute& candidate) { return candidate.name == attribute; });
}

std::vector<const Graph*> SubgraphsOf(const Node& node) {
  std::vector<const Graph*> graphs;
  for (const Attribute& attribute : node.attributes) {
    if (const auto* one = std::get_if<GraphPtr>(&attribute.value)) graphs.push_back(one->get());
    if (const auto* many = std::get_if<std::vector<GraphPtr>>(&attribute.value)) {
      for (const GraphPtr& graph : *many) graphs.push_back(graph.get());
    }
  }
  return graphs;
}

std::vector<std::string> CapturesOf(const Node& node) {
  std::vector<std::string> captures;
  absl::flat_hash_set<std::string> seen;
  for (const Graph* graph : SubgraphsOf(node)) {
    absl::flat_hash_set<absl::string_view> local = {""};
    for (const Declaration& input : graph->inputs) local.insert(input.name);
    for (const Constant& constant : graph->constants) local.insert(constant.name);
    for (const SparseConstant& constant : graph->sparse_constants) local.insert(constant.name);
    for (const Node& inner : graph->nodes) local.insert(inner.outputs.begin(), inner.outputs.end());
    const auto read = [&](const std::string& name) {
      if (!local.contains(name) && seen.insert(name).second) captures.push_back(name);
    };
    for (const Node& inner : graph->nodes) {
      for (const std::string& name : inner.inputs) read(name);
      for (const std::string& name : CapturesOf(inner)) read(name);
    }
    for (const Declaration& output : graph->outputs) read(output.name);
  }
  return captures;
}

std::string DescribeNode(const Node& node, size_t index) {
  return absl::StrCat("node ", index, node.name.empty() ? "" : absl::StrCat(" ", Quoted(node.name)), " (",
                      absl::Utf8SafeCHexEscape(node.op), ")");
}

std::string Quoted(absl::string_view text) { return absl::StrCat("\"", absl::Utf8SafeCHexEscape(text), "\""); }

}  // namespace untwist::internal
