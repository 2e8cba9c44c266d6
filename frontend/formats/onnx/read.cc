#include <onnx/onnx_pb.h>

#include <memory>

#include "absl/container/flat_hash_set.h"
#include "frontend/formats/onnx/declarations.h"
#include "frontend/formats/onnx/onnx.h"
#include "frontend/formats/onnx/sharding.h"
#include "frontend/formats/onnx/tensors.h"
#include "frontend/formats/onnx/wire.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;
using Views = std::vector<absl::string_view>;

std::optional<std::string> Copy(std::optional<absl::string_view> text) {
  return text.has_value() ? std::optional(std::string(*text)) : std::nullopt;
}

absl::Status ReadDeclarations(const Views& messages, absl::string_view role, std::vector<Declaration>& out) {
  for (const absl::string_view bytes : messages) {
    absl::StatusOr<Declaration> declaration = DecodeDeclaration(bytes);
    if (!declaration.ok()) return At(absl::StrCat(role, " ", out.size()), declaration.status());
    out.push_back(*std::move(declaration));
  }
  return absl::OkStatus();
}

std::vector<OpsetImport> TakeOpsets(google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>* protos) {
  std::vector<OpsetImport> opsets;
  for (onnx::OperatorSetIdProto& proto : TakeAll(protos)) {
    OpsetImport& opset = opsets.emplace_back();
    opset.domain = opset.extras.Note(Take(proto.release_domain()), Extras::kEmptyDomain);
    opset.version = proto.version();
    if (opset.version != 0) proto.clear_version();
    TakeRest(proto, opset.extras);
  }
  return opsets;
}

Annotation TakeAnnotation(onnx::TensorAnnotation& proto) {
  Annotation annotation;
  annotation.value = annotation.extras.Note(Take(proto.release_tensor_name()), Extras::kEmptyName);
  for (const onnx::StringStringEntryProto& entry : TakeAll(proto.mutable_quant_parameter_tensor_names())) {
    annotation.parameters.emplace_back(entry.key(), entry.value());
  }
  TakeRest(proto, annotation.extras);
  return annotation;
}

// Takes a value that is a number, a string or a list of them.
Attribute::Value TakePlainValue(AttributeProto& proto, Extras& extras) {
  Attribute::Value value;
  const auto scalar = [&](bool present, auto number_or_text) {
    if (!present) extras.quirks |= Extras::kImpliedValue;
    value = std::move(number_or_text);
  };
  switch (proto.type()) {
    case AttributeProto::INT:
      scalar(proto.has_i(), proto.i());
      proto.clear_i();
      return value;
    case AttributeProto::FLOAT:
      scalar(proto.has_f(), proto.f());
      proto.clear_f();
      return value;
    case AttributeProto::STRING:
      scalar(proto.has_s(), proto.s());
      proto.clear_s();
      return value;
    case AttributeProto::INTS:
      return TakeAll(proto.mutable_ints());
    case AttributeProto::FLOATS:
      return TakeAll(proto.mutable_floats());
    case AttributeProto::STRINGS:
      return TakeAll(proto.mutable_strings());
    default:
      return value;
  }
}

class OnnxReader {
 public:
  OnnxReader(const MappedFile& file, DataFiles& data) : file_(file), data_(data) {}

  absl::StatusOr<Model> ReadModel() {
    ModelProto proto;
    ASSIGN_OR_RETURN(const HeldFields held,
                     HeldFields::Parse(file_.bytes, proto,
                                       {ModelProto::kGraphFieldNumber, ModelProto::kFunctionsFieldNumber,
                                        ModelProto::kMetadataPropsFieldNumber}));
    ASSIGN_OR_RETURN(const std::optional<absl::string_view> graph, held.Only(ModelProto::kGraphFieldNumber));
    if (!graph.has_value()) return Invalid("there is no graph: the file is truncated, or is not an ONNX model");
    Model model;
    ASSIGN_OR_RETURN(model.graph, ReadGraph(*graph));
    for (const absl::string_view bytes : held.All(ModelProto::kFunctionsFieldNumber)) {
      Function& function = model.functions.emplace_back();
      RETURN_IF_ERROR(At(absl::StrCat("function ", model.functions.size() - 1), ReadFunction(bytes, function)));
    }
    model.ir_version = proto.ir_version();
    if (model.ir_version != 0) proto.clear_ir_version();
    model.opsets = TakeOpsets(proto.mutable_opset_import());
    if (model.opsets.empty() && model.ir_version >= 3) return Invalid("no opset is imported: is the file truncated?");
    MarkRedefined(model);
    model.producer_name = Take(proto.release_producer_name());
    model.producer_version = Take(proto.release_producer_version());
    model.domain = Take(proto.release_domain());
    if (proto.has_model_version()) model.model_version = proto.model_version();
    proto.clear_model_version();
    model.extras.doc = Take(proto.release_doc_string());
    model.has_training = proto.training_info_size() > 0;
    if (model.has_training) RETURN_IF_ERROR(At("training_info", InlineExternalData(proto, data_)));
    model.has_external_data = !data_.files().empty();
    held.TakeMetadata(ModelProto::kMetadataPropsFieldNumber, model.extras);
    TakeRest(proto, model.extras);
    return model;
  }

 private:
  absl::Status ReadFunction(absl::string_view bytes, Function& function) {
    FunctionProto proto;
    ASSIGN_OR_RETURN(const HeldFields held,
                     HeldFields::Parse(bytes, proto,
                                       {FunctionProto::kNodeFieldNumber, kFunctionDefaults, kFunctionValueInfo,
                                        kFunctionOverload, kFunctionMetadata}));
    function.name = function.extras.Note(Take(proto.release_name()), Extras::kEmptyName);
    function.domain = function.extras.Note(Take(proto.release_domain()), Extras::kEmptyDomain);
    function.overload = function.extras.Note(Copy(held.Last(kFunctionOverload)), Extras::kEmptyOverload);
    function.inputs = TakeAll(proto.mutable_input());
    function.outputs = TakeAll(proto.mutable_output());
    function.parameters = TakeAll(proto.mutable_attribute());
    function.opsets = TakeOpsets(proto.mutable_opset_import());
    function.extras.doc = Take(proto.release_doc_string());
    held.TakeMetadata(kFunctionMetadata, function.extras);
    TakeRest(proto, function.extras);
    RETURN_IF_ERROR(ReadAttributes(held.All(kFunctionDefaults), function.defaults));
    RETURN_IF_ERROR(ReadDeclarations(held.All(kFunctionValueInfo), "value_info", function.value_info));
    return ReadNodes(held.All(FunctionProto::kNodeFieldNumber), function.nodes);
  }

  absl::StatusOr<Graph> ReadGraph(absl::string_view bytes) {
    GraphProto proto;
    ASSIGN_OR_RETURN(const HeldFields held,
                     HeldFields::Parse(bytes, proto,
                                       {GraphProto::kNodeFieldNumber, GraphProto::kInitializerFieldNumber,
                                        GraphProto::kInputFieldNumber, GraphProto::kOutputFieldNumber,
                                        GraphProto::kValueInfoFieldNumber, kGraphMetadata}));
    Graph graph;
    RETURN_IF_ERROR(ReadNodes(held.All(GraphProto::kNodeFieldNumber), graph.nodes));
    for (const absl::string_view tensor : held.All(GraphProto::kInitializerFieldNumber)) {
      ASSIGN_OR_RETURN(graph.constants.emplace_back(), DecodeTensor(tensor, file_, data_));
    }
    RETURN_IF_ERROR(ReadDeclarations(held.All(GraphProto::kInputFieldNumber), "input", graph.inputs));
    RETURN_IF_ERROR(ReadDeclarations(held.All(GraphProto::kOutputFieldNumber), "output", graph.outputs));
    RETURN_IF_ERROR(ReadDeclarations(held.All(GraphProto::kValueInfoFieldNumber), "value_info", graph.value_info));
    for (onnx::SparseTensorProto& sparse : TakeAll(proto.mutable_sparse_initializer())) {
      RETURN_IF_ERROR(At("sparse tensor " + Quoted(sparse.values().name()), InlineExternalData(sparse, data_)));
      graph.sparse_constants.push_back({sparse.values().name(), sparse.SerializeAsString()});
    }
    for (onnx::TensorAnnotation& annotation : TakeAll(proto.mutable_quantization_annotation())) {
      graph.annotations.push_back(TakeAnnotation(annotation));
    }
    graph.name = graph.extras.Note(Take(proto.release_name()), Extras::kEmptyName);
    graph.extras.doc = Take(proto.release_doc_string());
    held.TakeMetadata(kGraphMetadata, graph.extras);
    TakeRest(proto, graph.extras);
    return graph;
  }

  absl::StatusOr<GraphPtr> ReadSubgraph(absl::string_view bytes) {
    if (++depth_ > kDeepestSubgraph) return Unsupported("subgraphs nest more than ", kDeepestSubgraph, " deep");
    ASSIGN_OR_RETURN(Graph graph, ReadGraph(bytes));
    --depth_;
    return std::make_shared<const Graph>(std::move(graph));
  }

  absl::Status ReadNodes(const Views& messages, std::vector<Node>& nodes) {
    RETURN_IF_ERROR(CheckNodeCount(messages.size()));
    nodes.reserve(messages.size());
    for (const absl::string_view bytes : messages) {
      const absl::Status status = ReadNode(bytes, nodes.emplace_back());
      if (!status.ok()) return At(DescribeNode(nodes.back(), nodes.size() - 1), status);
    }
    return absl::OkStatus();
  }

  absl::Status ReadNode(absl::string_view bytes, Node& node) {
    NodeProto proto;
    ASSIGN_OR_RETURN(const HeldFields held,
                     HeldFields::Parse(bytes, proto, {NodeProto::kAttributeFieldNumber, kNodeOverload, kNodeMetadata}));
    node.op = Take(proto.release_op_type()).value_or("");
    node.inputs = TakeAll(proto.mutable_input());
    node.outputs = TakeAll(proto.mutable_output());
    node.name = node.extras.Note(Take(proto.release_name()), Extras::kEmptyName);
    node.domain = node.extras.Note(Take(proto.release_domain()), Extras::kEmptyDomain);
    node.overload = node.extras.Note(Copy(held.Last(kNodeOverload)), Extras::kEmptyOverload);
    node.extras.doc = Take(proto.release_doc_string());
    held.TakeMetadata(kNodeMetadata, node.extras);
    TakeRest(proto, node.extras);
    BindShardingSpecs(node);
    if (node.op.empty()) return Invalid("it names no operator");
    return ReadAttributes(held.All(NodeProto::kAttributeFieldNumber), node.attributes);
  }

  absl::Status ReadAttributes(const Views& messages, std::vector<Attribute>& attributes) {
    absl::flat_hash_set<std::string> names;
    attributes.reserve(messages.size());
    for (const absl::string_view bytes : messages) {
      Attribute& attribute = attributes.emplace_back();
      absl::Status status = ReadAttribute(bytes, attribute);
      if (status.ok() && !names.insert(attribute.name).second) status = Invalid("it is given twice");
      if (!status.ok()) return At("attribute " + Quoted(attribute.name), status);
    }
    return absl::OkStatus();
  }

  absl::Status ReadAttribute(absl::string_view bytes, Attribute& attribute) {
    AttributeProto proto;
    ASSIGN_OR_RETURN(const HeldFields held,
                     HeldFields::Parse(bytes, proto,
                                       {AttributeProto::kTFieldNumber, AttributeProto::kGFieldNumber,
                                        AttributeProto::kGraphsFieldNumber}));
    attribute.name = Take(proto.release_name()).value_or("");
    if (attribute.name.empty()) return Invalid("it has no name");
    attribute.extras.doc = Take(proto.release_doc_string());
    if (!proto.ref_attr_name().empty()) attribute.reference = {*Take(proto.release_ref_attr_name()), proto.type()};
    const bool is_reference = attribute.reference.has_value();
    ASSIGN_OR_RETURN(attribute.value, ReadHeldValue(held, is_reference ? AttributeProto::UNDEFINED : proto.type()));
    const auto is_unread = [&] { return std::holds_alternative<std::monostate>(attribute.value); };
    if (is_unread() && !is_reference) attribute.value = TakePlainValue(proto, attribute.extras);
    if (proto.type() != AttributeProto::UNDEFINED && (is_reference || !is_unread())) proto.clear_type();
    if (proto.ByteSizeLong() > 0) RETURN_IF_ERROR(InlineExternalData(proto, data_));
    TakeRest(proto, attribute.extras);
    return absl::OkStatus();
  }

  // The value of an attribute of type `type`, if it is a tensor or graphs.
  absl::StatusOr<Attribute::Value> ReadHeldValue(const HeldFields& held, AttributeProto::AttributeType type) {
    ASSIGN_OR_RETURN(const std::optional<absl::string_view> tensor, held.Only(AttributeProto::kTFieldNumber));
    ASSIGN_OR_RETURN(const std::optional<absl::string_view> graph, held.Only(AttributeProto::kGFieldNumber));
    const Views graphs = held.All(AttributeProto::kGraphsFieldNumber);
    if ((tensor.has_value() && type != AttributeProto::TENSOR) ||
        (graph.has_value() && type != AttributeProto::GRAPH) || (!graphs.empty() && type != AttributeProto::GRAPHS)) {
      return Invalid("it holds a tensor or a graph, but its type is ", AttributeProto::AttributeType_Name(type));
    }
    Attribute::Value value;
    if (tensor.has_value()) {
      ASSIGN_OR_RETURN(value, DecodeTensor(*tensor, file_, data_));
    } else if (graph.has_value()) {
      ASSIGN_OR_RETURN(value, ReadSubgraph(*graph));
    } else if (type == AttributeProto::GRAPHS) {
      auto& list = value.emplace<std::vector<GraphPtr>>();
      for (const absl::string_view bytes : graphs) {
        ASSIGN_OR_RETURN(list.emplace_back(), ReadSubgraph(bytes));
      }
    }
    return value;
  }

  const MappedFile& file_;
  DataFiles& data_;
  int depth_ = 0;
};

}  // namespace

absl::StatusOr<Model> ReadOnnx(const MappedFile& file, DataFiles& data) { return OnnxReader(file, data).ReadModel(); }

}  // namespace untwist::internal
