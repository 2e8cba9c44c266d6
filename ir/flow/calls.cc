#include "ir/flow/calls.h"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <tuple>
#include <utility>

#include "ir/attributes.h"
#include "ir/flow/splicer.h"
#include "ir/ops/families.h"

namespace untwist::internal {
namespace {

// Each call is a copy, so larger functions stay.
constexpr size_t kMaxNodes = 256;

using Key = std::tuple<std::string, std::string, std::string>;

Key CalleeKey(const Node& call) { return {call.domain, call.op, call.overload}; }
Key CalleeKey(const Function& function) { return {function.domain, function.name, function.overload}; }

bool IsElementwise(const Node& node, int64_t opset) {
  const Op* op = FindOp(node, opset);
  if (op == nullptr) return false;
  for (const absl::Span<const Op> family : {UnaryOps(), BinaryOps(), MixedOps(), CastOps()}) {
    if (std::ranges::any_of(family, [&](const Op& row) { return absl::string_view(row.name) == op->name; }))
      return true;
  }
  return node.Is("Constant") || node.Is("Identity");
}

// What `call` computes, or null unless that is elementwise.
GraphPtr ElementwiseBody(const Function& function, const Node& call, int64_t opset) {
  if (StandardVersion(function.opsets) != opset || function.nodes.size() > kMaxNodes ||
      !function.extras.unknown.empty() || !call.extras.unknown.empty() || call.inputs.size() > function.inputs.size() ||
      call.outputs.size() > function.outputs.size()) {
    return nullptr;
  }
  auto body = std::make_shared<Graph>();
  for (const std::string& name : function.inputs) body->inputs.push_back({name});
  for (const std::string& name : function.outputs) {
    if (std::ranges::count(function.inputs, name) > 0) return nullptr;
    body->outputs.push_back({name});
  }
  for (const Node& node : function.nodes) {
    if (!IsElementwise(body->nodes.emplace_back(WithArguments(node, function, call)), opset)) return nullptr;
  }
  return CapturesOf(body).empty() ? body : nullptr;
}

void DropUncalled(std::set<Key> candidates, Model& model) {
  const auto spare = [&](const Graph& graph) {
    for (const Node& node : graph.nodes) candidates.erase(CalleeKey(node));
  };
  ForEachGraph(model.graph, spare);
  for (const Function& function : model.functions) {
    Graph body = {.nodes = function.nodes};
    body.nodes.push_back({.attributes = function.defaults});
    ForEachGraph(body, spare);
  }
  std::erase_if(model.functions, [&](const Function& function) { return candidates.contains(CalleeKey(function)); });
}

}  // namespace

std::optional<Model> InlineElementwiseCalls(const Model& model) {
  std::map<Key, const Function*> functions;  // Null for one that is defined twice.
  for (const Function& function : model.functions) {
    if (IsStandardDomain(function.domain)) continue;
    if (!functions.emplace(CalleeKey(function), &function).second) functions[CalleeKey(function)] = nullptr;
  }
  if (functions.empty()) return std::nullopt;
  Splicer out(model);
  std::set<Key> inlined;
  for (const Node& node : model.graph.nodes) {
    const auto found = functions.find(CalleeKey(node));
    const Function* function = found != functions.end() ? found->second : nullptr;
    const GraphPtr body = function != nullptr ? ElementwiseBody(*function, node, model.opset()) : nullptr;
    if (body == nullptr || !out.CanSplice(*body)) {
      out.Add(node);
      continue;
    }
    Names inputs = node.inputs;
    inputs.resize(body->inputs.size());
    out.Splice(body, inputs, node.outputs);
    inlined.insert(CalleeKey(node));
  }
  if (inlined.empty()) return std::nullopt;
  Model result = std::move(out).Finish();
  DropUncalled(std::move(inlined), result);
  return result;
}

}  // namespace untwist::internal
