#include "extract/target/quantized_units.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/string_view.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

constexpr int64_t kOutputTypeSince = 21;

bool CarriesQuantization(const Node& node) {
  constexpr absl::string_view kOps[] = {"Transpose", "Reshape", "Squeeze", "Unsqueeze", "Slice", "MaxPool"};
  return std::ranges::any_of(kOps, [&](absl::string_view op) { return node.Is(op); }) && !node.inputs.empty() &&
         !node.outputs.empty() && !node.outputs[0].empty();
}

// Whether every multiple of `scale` up to 255 is a normal number of its type, and so is rounded by far less than half
// a step.
bool SurvivesRoundTrip(const Tensor& scale) {
  if (scale.type() != DataType::kFloat32 && scale.type() != DataType::kFloat16) return false;
  const double size = std::abs(scale.To<double>()[0]);
  return scale.type() == DataType::kFloat32 ? size >= 0x1p-126 && size < 0x1p120 : size >= 0x1p-14 && size < 0x1p8;
}

}  // namespace

bool OpensUnits(const Node& node, const Inference& inference, int64_t opset) {
  if (opset < kOutputTypeSince || !node.Is("DequantizeLinear") || node.inputs.size() != 3 || node.outputs.size() != 1 ||
      node.outputs[0].empty() || std::ranges::any_of(node.inputs, &std::string::empty)) {
    return false;
  }
  const Value& operand = inference.values.at(node.inputs[0]);
  const std::optional<Tensor>& scale = inference.values.at(node.inputs[1]).tensor;
  return operand.type == DataType::kInt8 && !operand.tensor && inference.values.at(node.inputs[2]).tensor && scale &&
         scale->size() == 1 && scale->type() == inference.values.at(node.outputs[0]).type && SurvivesRoundTrip(*scale);
}

double PriceOfPair(DataType type, const Dim& elements, const CostModel& costs) {
  const auto writing = [&](DataType to) {
    return std::round(costs.node + costs.written_byte * costs.Bytes(to, elements));
  };
  return writing(DataType::kInt8) + writing(type);
}

std::vector<OpenUnit> FindOpenUnits(const Model& model, const Inference& inference) {
  absl::flat_hash_map<absl::string_view, const Node*> dequantized;  // By value: the node whose scale it has.
  absl::flat_hash_set<absl::string_view> quantized;
  const int64_t opset = model.opset();
  for (const Node& node : model.graph.nodes) {
    if (OpensUnits(node, inference, opset)) dequantized[node.outputs[0]] = &node;
    if (node.Is("QuantizeLinear") && !node.inputs.empty()) quantized.insert(node.inputs[0]);
  }
  std::vector<OpenUnit> units;
  if (dequantized.empty()) return units;
  for (const int index : inference.order) {
    const Node& node = model.graph.nodes[index];
    if (!CarriesQuantization(node) || !dequantized.contains(node.inputs[0]) || quantized.contains(node.outputs[0])) {
      continue;
    }
    units.push_back({index, dequantized.at(node.inputs[0])});
    dequantized[node.outputs[0]] = units.back().dequantize;
  }
  return units;
}

Model WithClosedUnits(const Model& model, const Inference& inference) {
  std::vector<const Node*> dequantizers(model.graph.nodes.size());
  for (const OpenUnit& unit : FindOpenUnits(model, inference)) dequantizers[unit.node] = unit.dequantize;
  NamePool names(model.graph);
  Model closed = model;
  std::vector<Node> nodes = std::exchange(closed.graph.nodes, {});
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node& node = closed.graph.nodes.emplace_back(std::move(nodes[index]));
    if (dequantizers[index] == nullptr) continue;
    const std::string& scale = dequantizers[index]->inputs[1];
    const std::string& zero = dequantizers[index]->inputs[2];
    const std::string result = node.outputs[0];
    const std::string moved = node.outputs[0] = names.NewName(result);
    const std::string integers = names.NewName(result);
    closed.graph.nodes.push_back({"QuantizeLinear", {moved, scale, zero}, {integers}});
    closed.graph.nodes.push_back({"DequantizeLinear", {integers, scale, zero}, {result}});
  }
  return closed;
}

}  // namespace untwist::internal
