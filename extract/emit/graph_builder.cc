#include "extract/emit/graph_builder.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace untwist::internal {

GraphBuilder::GraphBuilder(const Graph& input, const Inference& inference) : inference_(inference) {
  const auto note = [&](const std::string& name) {
    const auto found = inference.values.find(name);
    if (found != inference.values.end() && found->second.tensor) input_names_.try_emplace(*found->second.tensor, name);
  };
  for (const Constant& constant : input.constants) {
    input_constants_[constant.name] = &constant;
    note(constant.name);
  }
  for (const Node& node : input.nodes) {
    NoteInnerNames(node);
    for (const std::string& output : node.outputs) note(output);
  }
}

void GraphBuilder::NoteInnerNames(const Node& node) {
  for (const Graph* graph : SubgraphsOf(node)) {
    for (const Declaration& input : graph->inputs) inner_names_.insert(input.name);
    for (const Constant& constant : graph->constants) inner_names_.insert(constant.name);
    for (const SparseConstant& constant : graph->sparse_constants) inner_names_.insert(constant.name);
    for (const Node& inner : graph->nodes) {
      inner_names_.insert(inner.outputs.begin(), inner.outputs.end());
      NoteInnerNames(inner);
    }
  }
}

std::string GraphBuilder::NewName(const std::string& hint) {
  int& suffix = suffixes_[hint];
  while (true) {
    std::string name = absl::StrCat(hint, "_", ++suffix);
    if (!inference_.values.contains(name) && !IsShadowed(name) && Claim(name)) return name;
  }
}

bool GraphBuilder::Claim(const std::string& name) { return taken_.insert(name).second; }

void GraphBuilder::Replace(const std::vector<Node>& nodes) {
  const auto old = std::ranges::find(graph_.nodes, nodes.back().outputs, &Node::outputs);
  graph_.nodes.insert(graph_.nodes.erase(old), nodes.begin(), nodes.end());
}

std::string GraphBuilder::AddConstant(const Tensor& tensor, const std::string& hint, const std::string& name) {
  const auto [stored, is_new] = stored_.try_emplace(tensor, name);
  if (!is_new) return stored->second;
  if (name.empty()) {
    const auto known = input_names_.find(tensor);
    const bool reuses = known != input_names_.end() && !IsShadowed(known->second) && Claim(known->second);
    stored->second = reuses ? known->second : NewName(hint);
  }
  const auto original = input_constants_.find(stored->second);
  graph_.constants.push_back(original != input_constants_.end() ? *original->second : Constant{stored->second, tensor});
  return stored->second;
}

}  // namespace untwist::internal
