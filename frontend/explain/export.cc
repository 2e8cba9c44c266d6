#include "frontend/explain/export.h"

#include <utility>
#include <vector>

#include "extract/dag/json.h"
#include "ir/names.h"
#include "rules/language/load.h"

namespace untwist::internal {
namespace {

std::pair<std::string, double> NameAndCost(const TensorEGraph& egraph, const ENode& node, const CostModel& costs) {
  const ClassData& data = egraph.data(node.eclass);
  switch (node.op.kind) {
    case Term::Kind::kInput:
      return {"input", 0};
    case Term::Kind::kConstant:
      return {"constant", costs.OfStoring(static_cast<double>(data.bytes()))};
    case Term::Kind::kSizes:
      return {"sizes", 0};
    case Term::Kind::kView:
      return {"View", costs.OfView(data.type, egraph.tables().layouts[node.op.index])};
    case Term::Kind::kResult:
      return {"result", 0};
    default:
      std::vector<bool> weights;
      for (const Id child : node.children) weights.push_back(egraph.data(child).is_weight);
      const Operation& operation = *egraph.OperationOf(node);
      return {OperatorOf(operation.spelling.node), costs.OfOperation(operation, weights)};
  }
}

}  // namespace

std::string ExportEGraph(const Search& search) {
  const TensorEGraph& egraph = search.loaded.egraph;
  dag::Problem problem = {.roots = search.loaded.Required()};
  std::vector<std::string> operators;
  for (const Id id : egraph.Classes()) {
    for (const ENode node : egraph.Nodes(id)) {
      auto [name, cost] = NameAndCost(egraph, node, search.costs);
      problem.nodes.push_back({id, {node.children.begin(), node.children.end()}, cost});
      operators.push_back(std::move(name));
    }
    const ClassData& data = egraph.data(id);
    for (const Id other : egraph.Family(id)) {
      const std::optional<LayoutId> layout = egraph.analysis().Compose(egraph.BackToRoot(other), data.layout);
      if (other == egraph.Find(data.root) || !layout || layout == kIdentity) continue;
      problem.nodes.push_back({id, {other}, search.costs.OfView(data.type, egraph.tables().layouts[*layout])});
      operators.emplace_back("View");
    }
  }
  return dag::ToJson(problem, operators);
}

}  // namespace untwist::internal
