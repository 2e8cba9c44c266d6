#include "extract/emit/interface.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace untwist::internal {
namespace {

// Before this IR version every constant is listed as an input.
constexpr int kConstantsAreNoInputsSince = 4;

Declaration Declare(const Constant& constant) {
  Declaration declaration = {constant.name, constant.tensor.type(), std::vector<DeclaredDim>()};
  for (const int64_t dim : constant.tensor.dims()) declaration.shape->push_back({dim});
  return declaration;
}

bool IsStale(const Declaration& declared, const Value& value) {
  if (declared.type != value.type && value.type != DataType::kUndefined) return true;
  if (!declared.shape || !value.shape) return false;
  return !std::ranges::equal(*declared.shape, *value.shape, [](const DeclaredDim& claim, const Dim& dim) {
    const auto* size = std::get_if<int64_t>(&claim.size);
    return size == nullptr || dim == *size;
  });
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
  absl::flat_hash_set<std::string> defined;
  for (const Declaration& input : graph.inputs) defined.insert(input.name);
  for (const Constant& constant : body.constants) defined.insert(constant.name);
  for (const Node& node : body.nodes) defined.insert(node.outputs.begin(), node.outputs.end());
  std::erase_if(graph.value_info, [&](const Declaration& declared) {
    const auto value = inference.values.find(declared.name);
    return !defined.contains(declared.name) || value == inference.values.end() || IsStale(declared, value->second);
  });
  graph.constants.insert(graph.constants.end(), body.constants.begin(), body.constants.end());
  graph.nodes = std::move(body.nodes);
  return result;
}

}  // namespace untwist::internal
