#include <memory>

#include "frontend/formats/json/attributes.h"
#include "frontend/formats/json/complete.h"
#include "frontend/formats/json/declarations.h"
#include "frontend/formats/json/fields.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/json/lower.h"
#include "frontend/formats/json/tensors.h"
#include "frontend/formats/onnx/sharding.h"
#include "ir/ops/table.h"
#include "ir/opsets/ir_version.h"

namespace untwist::internal {
namespace {

constexpr int64_t kDefaultOpset = 17;

// Comes before all else, since a newer version may have any keys.
absl::StatusOr<OpsetImport> ReadOpsetImport(const Json& json) {
  OpsetImport opset;
  Fields fields(json);
  fields.Require("version");
  fields.ReadName("domain", opset.domain, Extras::kEmptyDomain, opset.extras);
  fields.Read("version", opset.version, ReadInt);
  fields.Read("unknown", opset.extras.unknown, ReadBase64);
  return fields.Finish(std::move(opset));
}

absl::StatusOr<SparseConstant> ReadSparseConstant(const Json& json) {
  SparseConstant constant;
  Fields fields(json);
  fields.Require("encoded");
  fields.Read("name", constant.name, ReadText);
  fields.Read("encoded", constant.encoded, ReadBase64);
  return fields.Finish(std::move(constant));
}

absl::StatusOr<Annotation> ReadAnnotation(const Json& json) {
  Annotation annotation;
  Fields fields(json);
  fields.ReadName("name", annotation.value, Extras::kEmptyName, annotation.extras);
  fields.Read("parameters", annotation.parameters, ReadTextPairs);
  fields.Read("unknown", annotation.extras.unknown, ReadBase64);
  return fields.Finish(std::move(annotation));
}

class JsonReader {
 public:
  explicit JsonReader(DataFiles* data) : data_(data) {}

  absl::StatusOr<Model> ReadModel(const Json& json) {
    RETURN_IF_ERROR(CheckVersion(json, kJsonVersion));
    Model model;
    std::optional<int64_t> ir_version;
    Fields fields(json);
    fields.Use("version");
    fields.Read("verbatim", verbatim_, ReadBool);
    fields.Read("ir_version", ir_version, ReadInt);
    ReadOpsets(fields, verbatim_ ? 0 : kDefaultOpset, model.opsets);
    fields.Read("producer_name", model.producer_name, ReadText);
    fields.Read("producer_version", model.producer_version, ReadText);
    fields.Read("domain", model.domain, ReadText);
    fields.Read("model_version", model.model_version, ReadInt);
    fields.Read("external_data", model.has_external_data, ReadBool);
    fields.Read("training", model.has_training, ReadBool);
    fields.ReadExtras(model.extras);
    ReadGraphMembers(fields, model.graph);
    fields.Read("graph_doc", model.graph.extras.doc, ReadText);
    fields.Read("graph_metadata", model.graph.extras.metadata, ReadTextPairs);
    fields.Read("graph_unknown", model.graph.extras.unknown, ReadBase64);
    fields.ReadEach("functions", "function", model.functions,
                    [&](const Json& item) { return ReadFunction(item, model.opset()); });
    RETURN_IF_ERROR(fields.Finish());
    model.ir_version = ir_version.has_value() ? *ir_version : LowestIrVersion(model);
    MarkRedefined(model);
    if (!verbatim_) RETURN_IF_ERROR(Complete(model));
    return model;
  }

 private:
  // Reads "opset" and "opsets", and makes the standard one current. `fallback`, unless 0, stands in for both.
  void ReadOpsets(Fields& fields, int64_t fallback, std::vector<OpsetImport>& opsets) {
    std::optional<int64_t> given;
    fields.Read("opset", given, ReadInt);
    fields.ReadEach("opsets", "opset", opsets, ReadOpsetImport);
    const int64_t listed = StandardVersion(opsets);
    opset_ = listed != 0 ? listed : given.value_or(fallback);
    if (given.value_or(1) < 1) fields.Fail(Invalid(R"("opset" must be positive, not )", *given));
    if (given.value_or(opset_) != opset_)
      fields.Fail(Invalid(R"("opset" is )", *given, R"(, but "opsets" has )", opset_));
    if (listed == 0 && opset_ != 0) opsets.insert(opsets.begin(), StandardImport(opset_));
  }

  absl::StatusOr<Function> ReadFunction(const Json& json, int64_t model_opset) {
    Function function;
    Fields fields(json);
    if (!verbatim_) fields.Require("name");
    fields.ReadName("name", function.name, Extras::kEmptyName, function.extras);
    fields.ReadName("domain", function.domain, Extras::kEmptyDomain, function.extras);
    fields.ReadName("overload", function.overload, Extras::kEmptyOverload, function.extras);
    // A function that lists its imports means no others.
    ReadOpsets(fields, json.Find("opsets") != nullptr ? 0 : model_opset, function.opsets);
    fields.Read("inputs", function.inputs, ReadTexts);
    fields.Read("parameters", function.parameters, ReadTexts);
    ReadAttributesAt(fields, "defaults", {}, function.defaults);
    ReadNodes(fields, function.nodes);
    fields.Read("outputs", function.outputs, ReadTexts);
    fields.ReadEach("value_info", "value_info", function.value_info, ReadDeclaration);
    fields.ReadExtras(function.extras);
    return fields.Finish(std::move(function));
  }

  void ReadGraphMembers(Fields& fields, Graph& graph) {
    fields.Require("outputs");
    fields.ReadName("name", graph.name, Extras::kEmptyName, graph.extras);
    fields.ReadEach("inputs", "input", graph.inputs, ReadDeclaration);
    fields.ReadEach("constants", "constant", graph.constants,
                    [&](const Json& item) { return ReadConstant(item, data_); });
    fields.ReadEach("sparse_constants", "sparse constant", graph.sparse_constants, ReadSparseConstant);
    ReadNodes(fields, graph.nodes);
    fields.ReadEach("outputs", "output", graph.outputs, ReadDeclaration);
    fields.ReadEach("value_info", "value_info", graph.value_info, ReadDeclaration);
    fields.ReadEach("annotations", "annotation", graph.annotations, ReadAnnotation);
  }

  absl::StatusOr<GraphPtr> ReadSubgraph(const Json& json) {
    if (depth_ == kDeepestSubgraph) return Unsupported("subgraphs nest more than ", kDeepestSubgraph, " deep");
    Graph graph;
    Fields fields(json);
    ++depth_;
    ReadGraphMembers(fields, graph);
    --depth_;
    fields.ReadExtras(graph.extras);
    return fields.Finish(std::make_shared<const Graph>(std::move(graph)));
  }

  void ReadNodes(Fields& fields, std::vector<Node>& nodes) {
    fields.ReadEach("nodes", "node", nodes, [&](const Json& item) { return ReadNode(item); });
  }

  absl::StatusOr<Node> ReadNode(const Json& json) {
    Node node;
    Fields fields(json);
    fields.Require("op");
    fields.Require("outputs");
    fields.Read("op", node.op, ReadText);
    if (node.op.empty()) fields.Fail(Invalid("it names no operator"));
    fields.ReadName("domain", node.domain, Extras::kEmptyDomain, node.extras);
    fields.ReadName("overload", node.overload, Extras::kEmptyOverload, node.extras);
    fields.ReadName("name", node.name, Extras::kEmptyName, node.extras);
    fields.Read("inputs", node.inputs, ReadTexts);
    fields.Read("outputs", node.outputs, ReadTexts);
    AttributeRules rules = AttributeRules::For(node, opset_);
    if (!verbatim_) AllowConveniences(node, opset_, rules);
    ReadAttributesAt(fields, "attrs", rules, node.attributes);
    fields.ReadExtras(node.extras);
    BindShardingSpecs(node);
    return fields.Finish(std::move(node));
  }

  void ReadAttributesAt(Fields& fields, absl::string_view key, const AttributeRules& rules,
                        std::vector<Attribute>& out) {
    const Json* json = fields.Use(key);
    if (json == nullptr) return;
    auto attributes = ReadAttributes(*json, rules, data_, [&](const Json& graph) { return ReadSubgraph(graph); });
    fields.Fail(attributes.status());
    if (attributes.ok()) out = *std::move(attributes);
  }

  DataFiles* data_;
  bool verbatim_ = false;
  int64_t opset_ = 0;  // Of the graph or function being read.
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<Model> ReadJson(absl::string_view text, DataFiles* data) {
  ASSIGN_OR_RETURN(const Json json, ParseJson(text));
  return JsonReader(data).ReadModel(json);
}

}  // namespace untwist::internal
