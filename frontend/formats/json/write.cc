#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/complete.h"
#include "frontend/formats/json/declarations.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/json/print.h"
#include "frontend/formats/json/tensors.h"
#include "frontend/formats/onnx/sharding.h"
#include "ir/supplied.h"

namespace untwist::internal {
namespace {

std::string PrintOpsetImport(const OpsetImport& opset) {
  ObjectText object;
  object.AddName("domain", opset.domain, Extras::kEmptyDomain, opset.extras);
  object.Add("version", PrintInt(opset.version));
  object.AddExtras(opset.extras);
  return std::move(object).Finish();
}

std::string PrintSparseConstant(const SparseConstant& constant) {
  ObjectText object;
  object.Add("name", PrintText(constant.name));
  object.Add("encoded", PrintBase64(constant.encoded));
  return std::move(object).Finish();
}

std::string PrintAnnotation(const Annotation& annotation) {
  ObjectText object;
  object.AddName("name", annotation.value, Extras::kEmptyName, annotation.extras);
  object.Add("parameters", PrintTextPairs(annotation.parameters));
  object.AddExtras(annotation.extras);
  return std::move(object).Finish();
}

template <typename T, typename Print>
void AddLinesIfAny(ObjectText& object, absl::string_view key, const std::vector<T>& items, int indent, Print print) {
  if (!items.empty()) object.Add(key, PrintLines(items, indent, print));
}

// Each `indent` is that of the line on which the thing opens.
class JsonWriter {
 public:
  explicit JsonWriter(DataFile* data) : data_(data) {}

  std::string PrintModel(const Model& model) {
    ObjectText object(0);
    object.Add("version", PrintInt(kJsonVersion));
    if (!IsComplete(model)) object.Add("verbatim", "true");
    object.Add("ir_version", PrintInt(model.ir_version));
    AddOpsets(model.opsets, object);
    object.AddText("producer_name", model.producer_name);
    object.AddText("producer_version", model.producer_version);
    object.AddText("domain", model.domain);
    if (model.model_version.has_value()) object.Add("model_version", PrintInt(*model.model_version));
    if (model.has_external_data) object.Add("external_data", "true");
    if (model.has_training) object.Add("training", "true");
    object.AddExtras(model.extras);
    AddGraphMembers(model.graph, 2, object);
    object.AddExtras(model.graph.extras, "graph_");
    AddLinesIfAny(object, "functions", model.functions, 2,
                  [&](const Function& item) { return PrintFunction(item, 4); });
    return std::move(object).Finish();
  }

 private:
  // Also makes the standard one current.
  void AddOpsets(const std::vector<OpsetImport>& opsets, ObjectText& object) {
    opset_ = StandardVersion(opsets);
    if (opset_ > 0) object.Add("opset", PrintInt(opset_));
    const std::string list = PrintList(opsets, PrintOpsetImport);
    const bool follows = opset_ > 0 && list == PrintList(std::vector{StandardImport(opset_)}, PrintOpsetImport);
    if (!follows) object.Add("opsets", list);
  }

  std::string PrintFunction(const Function& function, int indent) {
    ObjectText object(indent);
    indent += 2;
    object.AddName("name", function.name, Extras::kEmptyName, function.extras);
    object.AddName("domain", function.domain, Extras::kEmptyDomain, function.extras);
    object.AddName("overload", function.overload, Extras::kEmptyOverload, function.extras);
    AddOpsets(function.opsets, object);
    object.Add("inputs", PrintList(function.inputs, PrintText));
    if (!function.parameters.empty()) object.Add("parameters", PrintList(function.parameters, PrintText));
    AddAttributes("defaults", function.defaults, {}, indent, object);
    AddNodes(function.nodes, indent, object);
    object.Add("outputs", PrintList(function.outputs, PrintText));
    AddLinesIfAny(object, "value_info", function.value_info, indent, PrintDeclaration);
    object.AddExtras(function.extras);
    return std::move(object).Finish();
  }

  void AddGraphMembers(const Graph& graph, int indent, ObjectText& object) {
    object.AddName("name", graph.name, Extras::kEmptyName, graph.extras);
    object.Add("inputs", PrintLines(graph.inputs, indent, PrintDeclaration));
    AddLinesIfAny(object, "constants", graph.constants, indent,
                  [&](const Constant& item) { return PrintConstant(item, data_); });
    AddLinesIfAny(object, "sparse_constants", graph.sparse_constants, indent, PrintSparseConstant);
    AddNodes(graph.nodes, indent, object);
    object.Add("outputs", PrintLines(graph.outputs, indent, PrintDeclaration));
    std::vector<Declaration> own = graph.value_info;
    std::erase_if(own, [](const Declaration& declaration) { return IsSupplied(declaration.extras); });
    AddLinesIfAny(object, "value_info", own, indent, PrintDeclaration);
    AddLinesIfAny(object, "annotations", graph.annotations, indent, PrintAnnotation);
  }

  std::string PrintSubgraph(const Graph& graph, int indent) {
    ObjectText object(indent);
    AddGraphMembers(graph, indent + 2, object);
    object.AddExtras(graph.extras);
    return std::move(object).Finish();
  }

  void AddNodes(const std::vector<Node>& nodes, int indent, ObjectText& object) {
    object.Add("nodes", PrintLines(nodes, indent, [&](const Node& node) { return PrintNode(node, indent + 2); }));
  }

  std::string PrintNode(const Node& node, int indent) {
    ObjectText object;
    object.Add("op", PrintText(node.op));
    object.AddName("domain", node.domain, Extras::kEmptyDomain, node.extras);
    object.AddName("overload", node.overload, Extras::kEmptyOverload, node.extras);
    object.Add("inputs", PrintList(node.inputs, PrintText));
    object.Add("outputs", PrintList(node.outputs, PrintText));
    AddAttributes("attrs", node.attributes, AttributeRules::For(node, opset_), indent, object);
    object.AddName("name", IsSupplied(node.extras) ? "" : node.name, Extras::kEmptyName, node.extras);
    object.AddExtras(ExtrasToWrite(node));
    return std::move(object).Finish();
  }

  void AddAttributes(absl::string_view key, const std::vector<Attribute>& attributes, const AttributeRules& rules,
                     int indent, ObjectText& object) {
    const auto print_graph = [&](const GraphPtr& graph) { return PrintSubgraph(*graph, indent); };
    if (!attributes.empty()) object.Add(key, PrintAttributes(attributes, rules, data_, print_graph));
  }

  DataFile* data_;
  int64_t opset_ = 0;  // Of the graph or function being written.
};

}  // namespace

std::string WriteJson(const Model& model, DataFile* data) { return JsonWriter(data).PrintModel(model) + "\n"; }

}  // namespace untwist::internal
