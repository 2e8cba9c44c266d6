// Housekeeping, which has nothing to do with layouts.
#include <algorithm>
#include <utility>

#include "bench/passes/greedy/edits.h"
#include "bench/passes/greedy/passes.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

bool IsNoOp(const Draft& draft, const Node& node) {
  if (node.inputs.empty() || node.inputs[0].empty()) return false;
  const Value operand = draft.value(node.inputs[0]);
  const Value result = draft.value(node.outputs[0]);
  if (operand.type != result.type || operand.shape != result.shape) return false;
  // A Cast within a float8 type saturates infinity.
  if (node.op == "Cast" || node.op == "CastLike") return BitsOf(result.type) > 8 || !IsFloat(result.type);
  if (node.op == "Identity" || node.op == "Expand" || node.op == "Tile" || IsReshape(&node)) return true;
  if (node.op == "Concat" || node.op == "Split") return node.outputs.size() == 1;
  if (node.op == "Transpose") return std::ranges::is_sorted(*PermOf(draft, &node));
  if (node.op != "Slice" && node.op != "Pad" && node.op != "Dropout") return false;
  const std::optional<NodeUse::Bound> bound = NodeUse(node, draft.inference(), draft.opset()).Movable();
  return bound && std::ranges::all_of(bound->operation.signature->axes,
                                      [](const Axis& axis) { return axis.kind == Axis::Kind::kFree; });
}

void FoldTarget(Draft& draft, const Node& node) {
  if (node.op != "Reshape" || draft.Stored(node.inputs[1])) return;
  if (const std::optional<std::string> result = Reshaped(draft, node.inputs[0], draft.shape(node.outputs[0]))) {
    draft.Replace(node.outputs[0], *result);
  }
}

}  // namespace

void DropNoOps(Draft& draft) {
  draft.Sweep([&](const Node& node) {
    if (IsNoOp(draft, node)) draft.Replace(node.outputs[0], node.inputs[0]);
  });
}

void FoldShapes(Draft& draft) {
  draft.Sweep([&](const Node& node) { FoldTarget(draft, node); });
  absl::flat_hash_map<std::pair<Shape, std::vector<Dim>>, std::string> computed;
  for (const Node* node : draft.Nodes()) {
    if (node->outputs.size() != 1 || draft.Producer(node->outputs[0]) == nullptr) continue;
    const std::string& name = node->outputs[0];
    const Value value = draft.value(name);
    const auto varies = [&](const std::string& input) { return !input.empty() && !draft.value(input).tensor; };
    const bool is_sizes = value.type == DataType::kInt64 && ContentsOf(value);
    if (value.tensor && (is_sizes || std::ranges::any_of(node->inputs, varies))) {
      draft.Replace(name, draft.Store(*value.tensor));
    } else if (is_sizes && value.symbolic && std::ranges::none_of(*value.symbolic, &Dim::is_unknown)) {
      draft.Replace(name, computed.try_emplace({*value.shape, *value.symbolic}, name).first->second);
    }
  }
  draft.Prune();
}

void MergeDuplicates(Draft& draft) {
  absl::flat_hash_map<Tensor, std::string> constants;
  absl::flat_hash_map<std::pair<Operation, std::vector<std::string>>, const Node*> operations;
  for (const Node* node : draft.Nodes()) {
    if (node->outputs.empty()) continue;
    if (const std::optional<Tensor> tensor = draft.Stored(node->outputs[0])) {
      draft.Replace(node->outputs[0], constants.try_emplace(*tensor, node->outputs[0]).first->second);
      continue;
    }
    Operation operation = NodeUse(*node, draft.inference(), draft.opset()).Fixed().operation;
    if (operation.distinct) continue;
    // Two equal nodes may name a size that cannot be expressed by two symbols.
    operation.spelling.shapes.clear();
    const Node* first = operations.try_emplace({std::move(operation), node->inputs}, node).first->second;
    for (size_t i = 0; i < node->outputs.size(); ++i) draft.Replace(node->outputs[i], first->outputs[i]);
  }
  draft.Prune();
}

}  // namespace untwist::internal
