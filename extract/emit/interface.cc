#include "extract/emit/interface.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ir/declared.h"
#include "ir/ops/op.h"

namespace untwist::internal {
namespace {

// Before this IR version every constant is listed as an input.
constexpr int kConstantsAreNoInputsSince = 4;

Declaration Declare(const Constant& constant) {
  Declaration declaration = {constant.name, constant.tensor.type(), std::vector<DeclaredDim>()};
  for (const int64_t dim : constant.tensor.dims()) declaration.shape->push_back({dim});
  return declaration;
}

// Whether `declared` is worth keeping. The type and rank of what we cannot derive are, even where its sizes are not.
bool Refresh(Declaration& declared, const Value& value, const Node* producer, int64_t opset) {
  if (Contradicts(declared, value) || (declared.type == DataType::kUndefined && value.type != declared.type))
    return false;
  if (!value.shape || !OpenUnprovedSizes(declared, value)) return true;
  return producer != nullptr && (FindOp(*producer, opset) == nullptr || producer->conduct != nullptr);
}

}  // namespace

Model WithBody(const Model& model, const Inference& inference, Graph body) {
  Model result = model;
  Graph& graph = result.graph;
  const auto is_constant = [&](const auto& entity) { return inference.values.at(entity.name).tensor.has_value(); };
  std::erase_if(graph.constants, is_constant);
  if (model.ir_version < kConstantsAreNoInputsSince) {
    std::erase_if(graph.inputs, is_constant);
    for (const Constant& constant : body.constants) graph.inputs.push_back(Declare(constant));
  }
  absl::flat_hash_map<absl::string_view, const Node*> producers;
  for (const Declaration& input : graph.inputs) producers[input.name] = nullptr;
  for (const Constant& constant : body.constants) producers[constant.name] = nullptr;
  for (const Node& node : body.nodes) {
    for (const std::string& name : node.outputs) producers[name] = &node;
  }
  for (Declaration& declared : std::exchange(graph.value_info, {})) {
    const auto producer = producers.find(declared.name);
    const auto value = inference.values.find(declared.name);
    if (producer == producers.end() || value == inference.values.end()) continue;
    if (Refresh(declared, value->second, producer->second, model.opset()))
      graph.value_info.push_back(std::move(declared));
  }
  graph.constants.insert(graph.constants.end(), body.constants.begin(), body.constants.end());
  graph.nodes = std::move(body.nodes);
  return result;
}

}  // namespace untwist::internal
