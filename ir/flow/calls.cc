#include "ir/flow/calls.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "ir/callees.h"
#include "ir/flow/splicer.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

// Each call is a copy, so larger functions stay.
constexpr size_t kMaxNodes = 256;

bool IsElementwiseNode(const Node& node, int64_t opset) {
  const Op* op = FindOp(node, opset);
  return op != nullptr && (IsElementwise(*op) || node.Is("Constant") || node.Is("Identity"));
}

// What `call` computes, or null unless that is elementwise.
GraphPtr ElementwiseBody(const Function& function, const Node& call, int64_t opset) {
  if (StandardVersion(function.opsets) != opset || function.nodes.size() > kMaxNodes) return nullptr;
  auto body = std::make_shared<const Graph>(BodyOfCall(function, call));
  const auto is_input = [&](const std::string& name) { return std::ranges::count(function.inputs, name) > 0; };
  const auto is_elementwise = [&](const Node& node) { return IsElementwiseNode(node, opset); };
  if (std::ranges::any_of(function.outputs, is_input) || !std::ranges::all_of(body->nodes, is_elementwise))
    return nullptr;
  return CapturesOf(body).empty() ? body : nullptr;
}

void DropUncalled(std::set<Callees::Key> candidates, Model& model) {
  const auto spare = [&](const Graph& graph) {
    for (const Node& node : graph.nodes) candidates.erase(Callees::KeyOf(node));
  };
  ForEachGraph(model.graph, spare);
  for (const Function& function : model.functions) {
    Graph body = {.nodes = function.nodes};
    body.nodes.push_back({.attributes = function.defaults});
    ForEachGraph(body, spare);
  }
  std::erase_if(model.functions,
                [&](const Function& function) { return candidates.contains(Callees::KeyOf(function)); });
}

}  // namespace

std::optional<Model> InlineElementwiseCalls(const Model& model) {
  if (model.functions.empty()) return std::nullopt;
  const Callees callees(model);
  Splicer out(model);
  std::set<Callees::Key> inlined;
  for (const Node& node : model.graph.nodes) {
    const Function* function = callees.Find(node);
    const GraphPtr body = function != nullptr ? ElementwiseBody(*function, node, model.opset()) : nullptr;
    if (body == nullptr || !out.CanSplice(*body)) {
      out.Add(node);
      continue;
    }
    Names inputs = node.inputs;
    inputs.resize(body->inputs.size());
    out.Splice(body, inputs, node.outputs);
    inlined.insert(Callees::KeyOf(node));
  }
  if (inlined.empty()) return std::nullopt;
  Model result = std::move(out).Finish();
  DropUncalled(std::move(inlined), result);
  return result;
}

}  // namespace untwist::internal
