#include "extract/target/limits.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "ir/flow/body.h"
#include "ir/names.h"
#include "ir/ops/schema.h"

namespace untwist::internal {
namespace {

using Cause = std::optional<std::string>;

Cause OfOperator(const Target& target, const Node& node) {
  if (target.Allows(OperatorOf(node))) return std::nullopt;
  return absl::StrCat("the target does not allow ", Quoted(OperatorOf(node)));
}

Cause OfValue(const Target& target, DataType type, const Shape& shape) {
  if (target.forbidden_types.contains(type)) return absl::StrCat("the target does not allow ", NameOf(type));
  if (!target.max_rank && !target.has_fixed_sizes) return std::nullopt;
  if (shape == UnknownRank()) return "the target limits shapes, and one is unknown";
  if (target.max_rank && std::ssize(shape) > *target.max_rank) {
    return absl::StrCat("the target allows rank ", *target.max_rank, ", not ", shape.size());
  }
  if (target.has_fixed_sizes && !ToInts(shape)) return "the target allows only fixed sizes";
  return std::nullopt;
}

// ONNX prescribes the type of a list of axes or sizes, and converters read it as an attribute.
Cause OfOperand(const Target& target, const Node& node, int position, DataType type, const Shape& shape) {
  if (position == 0 && node.Is("GroupNormalization") && std::ssize(shape) == target.max_rank) {
    return absl::StrCat("the target allows rank ", shape.size(), ", and the groups are one axis more");
  }
  const Schema* schema = SchemaOf(node);
  const bool is_list =
      schema != nullptr && std::ranges::count(schema->operands, position, &OperandSchema::position) > 0;
  return is_list ? std::nullopt : OfValue(target, type, shape);
}

Cause OfNode(const Target& target, const Node& node, const Inference& inference) {
  Cause cause = OfOperator(target, node);
  if (node.Is("Constant")) return cause;  // Its readers answer for its value.
  for (int i = 0; !cause && i < std::ssize(node.inputs); ++i) {
    if (node.inputs[i].empty()) continue;
    const Value& value = inference.values.at(node.inputs[i]);
    cause = OfOperand(target, node, i, value.type, ShapeOf(value));
  }
  for (const std::string& name : node.outputs) {
    if (cause || name.empty()) continue;
    cause = OfValue(target, inference.values.at(name).type, ShapeOf(inference.values.at(name)));
  }
  return cause;
}

void Note(Cause cause, const Node& node, std::vector<Breach>& breaches) {
  if (cause) breaches.push_back({*std::move(cause), OperatorOf(node), node.outputs.empty() ? "" : node.outputs[0]});
}

// For nodes whose values we cannot tell.
void AddUninferred(const Target& target, const std::vector<Node>& nodes, std::vector<Breach>& breaches) {
  for (const Node& node : nodes) {
    const Cause cause = OfOperator(target, node);
    Note(cause ? cause : OfValue(target, DataType::kUndefined, UnknownRank()), node, breaches);
    for (const Graph* graph : SubgraphsOf(node)) AddUninferred(target, graph->nodes, breaches);
  }
}

void AddNodes(const Target& target, const Model& model, const Inference& inference, std::vector<Breach>& breaches) {
  const auto lends_all = [](const std::string& /*name*/, const Tensor& /*tensor*/) { return true; };
  for (const Node& node : model.graph.nodes) {
    Note(OfNode(target, node, inference), node, breaches);
    for (const Attribute& attribute : node.attributes) {
      const auto* graph = std::get_if<GraphPtr>(&attribute.value);
      if (graph == nullptr) continue;
      if (const absl::StatusOr<Body> body = Detach(model, inference, node, *graph, lends_all); body.ok()) {
        AddNodes(target, body->model, body->inference, breaches);
      } else {
        AddUninferred(target, (*graph)->nodes, breaches);
      }
    }
  }
}

}  // namespace

std::optional<std::string> BreachOf(const Target& target, const Spelling& spelling, absl::Span<const DataType> types) {
  if (!target.HasLimits()) return std::nullopt;
  Cause cause = OfOperator(target, spelling.node);
  std::vector<bool> is_seen(types.size());
  for (int i = 0; !cause && i < std::ssize(spelling.operands); ++i) {
    const auto* port = std::get_if<Spelling::Port>(&spelling.operands[i]);
    if (port == nullptr) continue;
    cause = OfOperand(target, spelling.node, i, types[port->index], spelling.shapes[port->index]);
    is_seen[port->index] = true;
  }
  for (size_t port = 0; !cause && port < types.size(); ++port) {
    const bool is_left_out = types[port] == DataType::kUndefined;
    if (!is_seen[port] && !is_left_out) cause = OfValue(target, types[port], spelling.shapes[port]);
  }
  return cause;
}

std::vector<Breach> BreachesOfInterface(const Target& target, const Model& model, const Inference& inference) {
  std::vector<Breach> breaches;
  for (const std::vector<Declaration>* side : {&model.graph.inputs, &model.graph.outputs}) {
    for (const Declaration& declared : *side) {
      const Value& value = inference.values.at(declared.name);
      // Before IR version 4, constants are listed as inputs.
      if (side == &model.graph.inputs && value.tensor) continue;
      if (Cause cause = OfValue(target, value.type, ShapeOf(value))) breaches.push_back({*cause, "", declared.name});
    }
    if (!breaches.empty()) break;
  }
  return breaches;
}

std::vector<Breach> BreachesOfNodes(const Target& target, const Model& model, const Inference& inference) {
  std::vector<Breach> breaches;
  if (!target.HasLimits()) return breaches;
  AddNodes(target, model, inference, breaches);
  for (const Function& function : model.functions) AddUninferred(target, function.nodes, breaches);
  return breaches;
}

}  // namespace untwist::internal
