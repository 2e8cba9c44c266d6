#include "ir/callees.h"

#include "ir/attributes.h"

namespace untwist::internal {

Callees::Callees(const Model& model) {
  for (const Function& function : model.functions) {
    if (IsStandardDomain(function.domain)) continue;
    const auto [entry, is_new] = functions_.try_emplace(KeyOf(function), &function);
    if (!is_new || !function.extras.unknown.empty() || HasTwoStandardVersions(function.opsets)) entry->second = nullptr;
  }
}

const Function* Callees::Find(const Node& call) const {
  const auto found = functions_.find(KeyOf(call));
  if (found == functions_.end() || found->second == nullptr || !call.extras.unknown.empty()) return nullptr;
  const Function& function = *found->second;
  const bool fits = call.inputs.size() <= function.inputs.size() && call.outputs.size() <= function.outputs.size();
  return fits ? &function : nullptr;
}

Graph BodyOfCall(const Function& function, const Node& call) {
  Graph body;
  for (const std::string& name : function.inputs) body.inputs.push_back({name});
  for (const std::string& name : function.outputs) body.outputs.push_back({name});
  for (const Node& node : function.nodes) body.nodes.push_back(WithArguments(node, function, call));
  return body;
}

}  // namespace untwist::internal
