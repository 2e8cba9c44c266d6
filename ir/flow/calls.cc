#include "ir/flow/calls.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "ir/attributes.h"
#include "ir/callees.h"
#include "ir/flow/splicer.h"
#include "ir/ops/table.h"
#include "ir/opsets/passage.h"

namespace untwist::internal {
namespace {

// Each call is a copy, so larger functions stay.
constexpr size_t kMaxNodes = 256;

// Calls within calls multiply, and a function may call itself.
constexpr int64_t kMostInlinedValues = 1'000'000;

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

class Inliner {
 public:
  explicit Inliner(const Model& model) : callees_(model), names_(model.graph), opsets_(model.opsets) {}

  Graph Inlined(Graph graph, int depth) {
    if (depth > kDeepestSubgraph) return graph;
    // What a function calls is inlined in the next sweep.
    for (int sweep = 0; sweep < kDeepestSubgraph && InlineOnce(graph);) ++sweep;
    for (Node& node : graph.nodes) {
      for (Attribute& attribute : node.attributes) {
        for (GraphPtr& inner : SubgraphsIn(attribute))
          inner = std::make_shared<const Graph>(Inlined(*inner, depth + 1));
      }
    }
    return graph;
  }

  // The model's, and those of the inlined functions.
  const std::vector<OpsetImport>& opsets() const { return opsets_; }

 private:
  bool InlineOnce(Graph& graph) {
    Splicer out({.graph = graph, .opsets = opsets_}, names_);
    bool changed = false;
    for (const Node& node : graph.nodes) {
      const Function* function = callees_.Find(node);
      const GraphPtr body =
          function != nullptr && room_ > 0 ? std::make_shared<const Graph>(BodyOfCall(*function, node)) : nullptr;
      if (body == nullptr || !CapturesOf(body).empty() || !out.CanSplice(*body) || !Import(*function, *body)) {
        out.Add(node);
        continue;
      }
      Names inputs = node.inputs;
      inputs.resize(body->inputs.size());
      out.Splice(body, inputs, node.outputs);
      room_ -= std::ssize(DefinedNames(*body)) + 1;
      changed = true;
    }
    graph = std::move(out).Finish().graph;
    return changed;
  }

  // Adds the domains that `function` imports. False if `body` might mean another thing in the model's versions.
  bool Import(const Function& function, const Graph& body) {
    for (const OpsetImport& wanted : function.opsets) {
      const auto is_same = [&](const std::string& domain) {
        return domain == wanted.domain || (IsStandardDomain(domain) && IsStandardDomain(wanted.domain));
      };
      const auto found = std::ranges::find_if(opsets_, is_same, &OpsetImport::domain);
      if (found == opsets_.end()) {
        opsets_.push_back(wanted);
        continue;
      }
      bool fits = true;
      ForEachGraph(body, [&](const Graph& scope) {
        for (const Node& node : scope.nodes) {
          if (!is_same(node.domain) || found->version == wanted.version) continue;
          fits &=
              node.IsStandard() ? IsSameIn(node.op, found->version, wanted.version) : callees_.Find(node) != nullptr;
        }
      });
      if (!fits) return false;
    }
    return true;
  }

  const Callees callees_;
  NamePool names_;
  std::vector<OpsetImport> opsets_;
  int64_t room_ = kMostInlinedValues;
};

}  // namespace

Model InlineAllCalls(const Model& model) {
  if (model.functions.empty()) return model;
  Inliner inliner(model);
  Model result = model;
  result.graph = inliner.Inlined(model.graph, 0);
  result.opsets = inliner.opsets();
  std::set<Callees::Key> all;
  for (const Function& function : model.functions) all.insert(Callees::KeyOf(function));
  // Dropping a function may leave those that it called without a caller.
  size_t before = 0;
  do {
    before = result.functions.size();
    DropUncalled(all, result);
  } while (result.functions.size() < before);
  return result;
}

std::optional<Model> InlineElementwiseCalls(const Model& model) {
  if (model.functions.empty()) return std::nullopt;
  const Callees callees(model);
  NamePool names(model.graph);
  Splicer out(model, names);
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
