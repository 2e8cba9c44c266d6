#include "ir/flow/splicer.h"

#include <algorithm>
#include <utility>

#include "ir/declared.h"
#include "ir/schedule.h"

namespace untwist::internal {
namespace {

absl::flat_hash_set<std::string> ResultsOf(const Graph& graph) {
  absl::flat_hash_set<std::string> results;
  for (const Node& node : graph.nodes) results.insert(node.outputs.begin(), node.outputs.end());
  return results;
}

}  // namespace

Splicer::Splicer(const Model& model, NamePool& names) : model_(model), names_(names) {
  for (const Node& node : model.graph.nodes) node_names_.insert(node.name);
  model_.graph.nodes.clear();
}

void Splicer::AddWithList(Node node, absl::string_view name, const Ints& list) {
  if (opset() < 13) {
    node.Set(name, list);
  } else {
    node.inputs.push_back(AddConstant(Tensor::FromInts(list), std::string(name)));
  }
  Add(std::move(node));
}

std::string Splicer::AddConstant(Tensor tensor, const std::string& hint) {
  Store({NewName(hint), std::move(tensor)});
  return model_.graph.constants.back().name;
}

void Splicer::Store(Constant constant) {
  if (model_.ir_version < 4) {
    std::vector<DeclaredDim> shape;
    for (const int64_t dim : constant.tensor.dims()) shape.push_back({dim});
    model_.graph.inputs.push_back({constant.name, constant.tensor.type(), std::move(shape)});
  }
  model_.graph.constants.push_back(std::move(constant));
}

void Splicer::AddStack(const Names& parts, int64_t axis, const std::string& output) {
  Node concat = {"Concat", {}, {output}, {{"axis", axis}}};
  for (const std::string& part : parts) {
    concat.inputs.push_back(NewName(part));
    AddWithList({"Unsqueeze", {part}, {concat.inputs.back()}}, "axes", {axis});
  }
  Add(std::move(concat));
}

bool Splicer::CanSplice(const Graph& graph) const {
  if (!CanRename(graph) || !ScheduleOf(graph, /*nested=*/true).ok()) return false;
  const Names defined = DefinedNames(graph);
  absl::flat_hash_map<absl::string_view, int> definitions;
  for (const std::string& name : defined) ++definitions[name];
  if (std::ranges::any_of(graph.inputs, [&](const Declaration& input) { return definitions[input.name] != 1; })) {
    return false;
  }
  // An output that is not a node's own takes an Identity, which is for tensors only in older opsets.
  absl::flat_hash_set<std::string> results = ResultsOf(graph);
  return opset() >= 16 || std::ranges::all_of(graph.outputs, [&](const Declaration& output) {
           return results.erase(output.name) > 0 || output.type != DataType::kUndefined;
         });
}

Names Splicer::Splice(const GraphPtr& graph, const Names& inputs, const Names& outputs) {
  Renaming renaming;
  for (const std::string& name : CapturesOf(graph)) renaming[name] = name;
  for (size_t i = 0; i < inputs.size(); ++i) renaming[graph->inputs[i].name] = inputs[i];
  const absl::flat_hash_set<std::string> results = ResultsOf(*graph);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = graph->outputs[i].name;
    if (!outputs[i].empty() && results.contains(name)) renaming.try_emplace(name, outputs[i]);
  }
  absl::flat_hash_set<std::string> added;
  for (const std::string& name : DefinedNames(*graph)) {
    if (!renaming.contains(name)) added.insert(renaming[name] = NewName(name));
  }

  Graph copy = Renamed(*graph, renaming);
  for (Constant& constant : copy.constants) Store(std::move(constant));
  for (Node& node : copy.nodes) {
    if (!node_names_.insert(node.name).second) node.name.clear();
    Add(std::move(node));
  }
  // What a Loop's body declares may hold of one iteration only, and inference uses no size that any body declares.
  for (Declaration& declared : copy.value_info) {
    OpenUnprovedSizes(declared);
    if (inputs.empty() && added.contains(declared.name)) model_.graph.value_info.push_back(std::move(declared));
  }
  Names names;
  for (const Declaration& output : copy.outputs) names.push_back(output.name);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].empty() || outputs[i] == names[i]) continue;
    Add({"Identity", {names[i]}, {outputs[i]}});
    names[i] = outputs[i];
  }
  return names;
}

}  // namespace untwist::internal
