#include "frontend/edit/unshare.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

using Constants = absl::flat_hash_map<std::string, Constant>;

Constants ConstantsOf(const Graph& graph, bool inputs_are_constant) {
  Constants constants;
  for (const Constant& constant : graph.constants) constants.emplace(constant.name, constant);
  for (const Declaration& input : graph.inputs) {
    if (!inputs_are_constant) constants.erase(input.name);
  }
  return constants;
}

}  // namespace

void UnshareConstants(const Graph& input, Model& result) {
  Graph& graph = result.graph;
  const bool inputs_are_constant = result.ir_version < 4;
  const Constants before = ConstantsOf(input, inputs_are_constant);
  const Constants now = ConstantsOf(graph, inputs_are_constant);
  const std::vector<std::string> defined = DefinedNames(graph);
  const absl::flat_hash_set<std::string> taken(defined.begin(), defined.end());
  absl::flat_hash_map<std::string, const Node*> originals;
  for (const Node& node : input.nodes) {
    if (!node.outputs.empty()) originals[node.outputs[0]] = &node;
  }

  absl::flat_hash_set<std::string> restored;
  for (Node& node : graph.nodes) {
    const Node* original = node.outputs.empty() ? nullptr : originals[node.outputs[0]];
    for (size_t i = 0; original != nullptr && i < std::min(node.inputs.size(), original->inputs.size()); ++i) {
      const auto own = before.find(original->inputs[i]);
      const auto shared = now.find(node.inputs[i]);
      if (own == before.end() || shared == now.end() || taken.contains(own->first)) continue;
      if (own->second.tensor != shared->second.tensor) continue;
      node.inputs[i] = own->first;
      if (!restored.insert(own->first).second) continue;
      graph.constants.push_back(own->second);
      const auto listed = std::ranges::find(input.inputs, own->first, &Declaration::name);
      if (listed != input.inputs.end()) graph.inputs.push_back(*listed);
    }
  }
}

}  // namespace untwist::internal
