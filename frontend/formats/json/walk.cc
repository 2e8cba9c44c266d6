#include "frontend/formats/json/walk.h"

#include <memory>

#include "ir/attributes.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Edit = absl::FunctionRef<absl::Status(Graph&, Whereabouts)>;

Graph BodyOf(const Function& function) {
  Graph body;
  body.name = function.name;
  for (const std::string& name : function.inputs) body.inputs.push_back({name});
  for (const std::string& name : function.outputs) body.outputs.push_back({name});
  body.nodes = function.nodes;
  body.value_info = function.value_info;
  return body;
}

void VisitTree(const Graph& graph, Whereabouts site, absl::FunctionRef<void(const Graph&, Whereabouts)> visit) {
  visit(graph, site);
  for (const Node& node : graph.nodes) {
    for (const Graph* inner : SubgraphsOf(node)) VisitTree(*inner, {site.function, true}, visit);
  }
}

absl::Status EditTree(Graph& graph, Whereabouts site, Edit edit) {
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (Attribute& attribute : graph.nodes[i].attributes) {
      for (GraphPtr& shared : SubgraphsIn(attribute)) {
        Graph inner = *shared;
        RETURN_IF_ERROR(At(DescribeNode(graph.nodes[i], i) + ": attribute " + Quoted(attribute.name),
                           EditTree(inner, {site.function, true}, edit)));
        shared = std::make_shared<const Graph>(std::move(inner));
      }
    }
  }
  return edit(graph, site);
}

}  // namespace

void VisitGraphs(const Model& model, absl::FunctionRef<void(const Graph&, Whereabouts)> visit) {
  VisitTree(model.graph, {}, visit);
  for (const Function& function : model.functions) VisitTree(BodyOf(function), {&function}, visit);
}

absl::Status EditGraphs(Model& model, Edit edit) {
  for (size_t i = 0; i < model.functions.size(); ++i) {
    Function& function = model.functions[i];
    Graph body = BodyOf(function);
    RETURN_IF_ERROR(At(absl::StrCat("function ", i, " ", Quoted(function.name)), EditTree(body, {&function}, edit)));
    function.nodes = std::move(body.nodes);
  }
  return EditTree(model.graph, {}, edit);
}

}  // namespace untwist::internal
