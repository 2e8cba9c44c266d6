#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/complete.h"
#include "frontend/formats/json/declarations.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/json/spell.h"
#include "frontend/formats/json/tensors.h"

namespace untwist::internal {
namespace {

std::string SpellOpsetImport(const OpsetImport& opset) {
  ObjectText object;
  object.AddName("domain", opset.domain, Extras::kEmptyDomain, opset.extras);
  object.Add("version", SpellInt(opset.version));
  object.AddExtras(opset.extras);
  return std::move(object).Finish();
}

std::string SpellSparseConstant(const SparseConstant& constant) {
  ObjectText object;
  object.Add("name", SpellText(constant.name));
  object.Add("encoded", SpellBase64(constant.encoded));
  return std::move(object).Finish();
}

std::string SpellAnnotation(const Annotation& annotation) {
  ObjectText object;
  object.AddName("name", annotation.value, Extras::kEmptyName, annotation.extras);
  object.Add("parameters", SpellTextPairs(annotation.parameters));
  object.AddExtras(annotation.extras);
  return std::move(object).Finish();
}

template <typename T, typename Spell>
void AddLinesIfAny(ObjectText& object, absl::string_view key, const std::vector<T>& items, int indent, Spell spell) {
  if (!items.empty()) object.Add(key, SpellLines(items, indent, spell));
}

// Each `indent` is that of the line on which the thing opens.
class JsonWriter {
 public:
  explicit JsonWriter(DataFile* data) : data_(data) {}

  std::string SpellModel(const Model& model) {
    ObjectText object(0);
    object.Add("version", SpellInt(kJsonVersion));
    if (!IsComplete(model)) object.Add("verbatim", "true");
    object.Add("ir_version", SpellInt(model.ir_version));
    AddOpsets(model.opsets, object);
    object.AddText("producer_name", model.producer_name);
    object.AddText("producer_version", model.producer_version);
    object.AddText("domain", model.domain);
    if (model.model_version.has_value()) object.Add("model_version", SpellInt(*model.model_version));
    if (model.has_external_data) object.Add("external_data", "true");
    if (model.has_training) object.Add("training", "true");
    object.AddExtras(model.extras);
    AddGraphMembers(model.graph, 2, object);
    object.AddExtras(model.graph.extras, "graph_");
    AddLinesIfAny(object, "functions", model.functions, 2,
                  [&](const Function& item) { return SpellFunction(item, 4); });
    return std::move(object).Finish();
  }

 private:
  // Also makes the standard one current.
  void AddOpsets(const std::vector<OpsetImport>& opsets, ObjectText& object) {
    opset_ = StandardVersion(opsets);
    if (opset_ > 0) object.Add("opset", SpellInt(opset_));
    const std::string list = SpellList(opsets, SpellOpsetImport);
    const bool follows = opset_ > 0 && list == SpellList(std::vector{StandardImport(opset_)}, SpellOpsetImport);
    if (!follows) object.Add("opsets", list);
  }

  std::string SpellFunction(const Function& function, int indent) {
    ObjectText object(indent);
    indent += 2;
    object.AddName("name", function.name, Extras::kEmptyName, function.extras);
    object.AddName("domain", function.domain, Extras::kEmptyDomain, function.extras);
    object.AddName("overload", function.overload, Extras::kEmptyOverload, function.extras);
    AddOpsets(function.opsets, object);
    object.Add("inputs", SpellList(function.inputs, SpellText));
    if (!function.parameters.empty()) object.Add("parameters", SpellList(function.parameters, SpellText));
    AddAttributes("defaults", function.defaults, {}, indent, object);
    AddNodes(function.nodes, indent, object);
    object.Add("outputs", SpellList(function.outputs, SpellText));
    AddLinesIfAny(object, "value_info", function.value_info, indent, SpellDeclaration);
    object.AddExtras(function.extras);
    return std::move(object).Finish();
  }

  void AddGraphMembers(const Graph& graph, int indent, ObjectText& object) {
    object.AddName("name", graph.name, Extras::kEmptyName, graph.extras);
    object.Add("inputs", SpellLines(graph.inputs, indent, SpellDeclaration));
    AddLinesIfAny(object, "constants", graph.constants, indent,
                  [&](const Constant& item) { return SpellConstant(item, data_); });
    AddLinesIfAny(object, "sparse_constants", graph.sparse_constants, indent, SpellSparseConstant);
    AddNodes(graph.nodes, indent, object);
    object.Add("outputs", SpellLines(graph.outputs, indent, SpellDeclaration));
    AddLinesIfAny(object, "value_info", graph.value_info, indent, SpellDeclaration);
    AddLinesIfAny(object, "annotations", graph.annotations, indent, SpellAnnotation);
  }

  std::string SpellSubgraph(const Graph& graph, int indent) {
    ObjectText object(indent);
    AddGraphMembers(graph, indent + 2, object);
    object.AddExtras(graph.extras);
    return std::move(object).Finish();
  }

  void AddNodes(const std::vector<Node>& nodes, int indent, ObjectText& object) {
    object.Add("nodes", SpellLines(nodes, indent, [&](const Node& node) { return SpellNode(node, indent + 2); }));
  }

  std::string SpellNode(const Node& node, int indent) {
    ObjectText object;
    object.Add("op", SpellText(node.op));
    object.AddName("domain", node.domain, Extras::kEmptyDomain, node.extras);
    object.AddName("overload", node.overload, Extras::kEmptyOverload, node.extras);
    object.Add("inputs", SpellList(node.inputs, SpellText));
    object.Add("outputs", SpellList(node.outputs, SpellText));
    AddAttributes("attrs", node.attributes, AttributeRules::For(node, opset_), indent, object);
    object.AddName("name", node.name, Extras::kEmptyName, node.extras);
    object.AddExtras(node.extras);
    return std::move(object).Finish();
  }

  void AddAttributes(absl::string_view key, const std::vector<Attribute>& attributes, const AttributeRules& rules,
                     int indent, ObjectText& object) {
    const auto spell_graph = [&](const GraphPtr& graph) { return SpellSubgraph(*graph, indent); };
    if (!attributes.empty()) object.Add(key, SpellAttributes(attributes, rules, data_, spell_graph));
  }

  DataFile* data_;
  int64_t opset_ = 0;  // Of the graph or function being written.
};

}  // namespace

std::string WriteJson(const Model& model, DataFile* data) { return JsonWriter(data).SpellModel(model) + "\n"; }

}  // namespace untwist::internal
