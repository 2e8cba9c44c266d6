#include <onnx/onnx_pb.h>

#include <bit>

#include "frontend/formats/onnx/declarations.h"
#include "frontend/formats/onnx/onnx.h"
#include "frontend/formats/onnx/sharding.h"
#include "frontend/formats/onnx/tensors.h"
#include "frontend/formats/onnx/wire.h"

namespace untwist::internal {
namespace {

using onnx::AttributeProto;
using onnx::FunctionProto;
using onnx::GraphProto;
using onnx::ModelProto;
using onnx::NodeProto;

void PutAll(const std::vector<std::string>& texts, google::protobuf::RepeatedPtrField<std::string>* field) {
  for (const std::string& text : texts) *field->Add() = text;
}

absl::Status PutOpsets(const std::vector<OpsetImport>& opsets,
                       google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>* field) {
  for (const OpsetImport& opset : opsets) {
    onnx::OperatorSetIdProto& proto = *field->Add();
    if (opset.extras.HasField(opset.domain, Extras::kEmptyDomain)) proto.set_domain(opset.domain);
    if (opset.version != 0) proto.set_version(opset.version);
    RETURN_IF_ERROR(Restore(opset.extras, proto));
  }
  return absl::OkStatus();
}

absl::Status PutAnnotation(const Annotation& annotation, onnx::TensorAnnotation& proto) {
  if (annotation.extras.HasField(annotation.value, Extras::kEmptyName)) proto.set_tensor_name(annotation.value);
  for (const auto& [role, name] : annotation.parameters) {
    onnx::StringStringEntryProto* entry = proto.add_quant_parameter_tensor_names();
    entry->set_key(role);
    entry->set_value(name);
  }
  return Restore(annotation.extras, proto);
}

// Sets the type, and the value unless it is a tensor or graphs.
void PutPlainValue(const Attribute& attribute, AttributeProto& proto) {
  static constexpr AttributeProto::AttributeType kTypes[] = {
      AttributeProto::UNDEFINED, AttributeProto::INT,   AttributeProto::FLOAT, AttributeProto::STRING,
      AttributeProto::TENSOR,    AttributeProto::GRAPH, AttributeProto::INTS,  AttributeProto::FLOATS,
      AttributeProto::STRINGS,   AttributeProto::GRAPHS};
  static_assert(std::size(kTypes) == std::variant_size_v<Attribute::Value>);
  const Attribute::Value* value = &attribute.value;
  const int type = attribute.reference.has_value() ? attribute.reference->kind : kTypes[value->index()];
  if (type != AttributeProto::UNDEFINED) proto.set_type(static_cast<AttributeProto::AttributeType>(type));
  if (attribute.reference.has_value()) proto.set_ref_attr_name(attribute.reference->name);
  const bool always = (attribute.extras.quirks & Extras::kImpliedValue) == 0;
  if (const auto* i = std::get_if<int64_t>(value); i != nullptr && (always || *i != 0)) proto.set_i(*i);
  if (const auto* f = std::get_if<float>(value); f != nullptr && (always || std::bit_cast<uint32_t>(*f) != 0)) {
    proto.set_f(*f);
  }
  if (const auto* s = std::get_if<std::string>(value); s != nullptr && (always || !s->empty())) proto.set_s(*s);
  if (const auto* list = std::get_if<Ints>(value)) proto.mutable_ints()->Add(list->begin(), list->end());
  if (const auto* list = std::get_if<std::vector<float>>(value))
    proto.mutable_floats()->Add(list->begin(), list->end());
  if (const auto* list = std::get_if<std::vector<std::string>>(value)) PutAll(*list, proto.mutable_strings());
}

class OnnxWriter {
 public:
  // Large tensors go to `data`, unless that is null.
  explicit OnnxWriter(DataFile* data) : data_(data) {}

  absl::StatusOr<absl::Cord> Write(const Model& model) {
    ModelProto proto;
    if (model.ir_version != 0) proto.set_ir_version(model.ir_version);
    if (model.producer_name.has_value()) proto.set_producer_name(*model.producer_name);
    if (model.producer_version.has_value()) proto.set_producer_version(*model.producer_version);
    if (model.domain.has_value()) proto.set_domain(*model.domain);
    if (model.model_version.has_value()) proto.set_model_version(*model.model_version);
    if (model.extras.doc.has_value()) proto.set_doc_string(*model.extras.doc);
    RETURN_IF_ERROR(PutOpsets(model.opsets, proto.mutable_opset_import()));
    ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, model.extras));
    AppendMetadata(ModelProto::kMetadataPropsFieldNumber, model.extras, out);
    // With the graph last, a file that is cut anywhere is seen to be.
    RETURN_IF_ERROR(AppendAll(ModelProto::kFunctionsFieldNumber, model.functions, out));
    RETURN_IF_ERROR(Append(ModelProto::kGraphFieldNumber, model.graph, out));
    return out;
  }

 private:
  template <typename T>
  absl::Status Append(int number, const T& item, absl::Cord& out) {
    ASSIGN_OR_RETURN(const absl::Cord bytes, Write(item));
    AppendField(number, bytes, out);
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status AppendAll(int number, const std::vector<T>& items, absl::Cord& out) {
    for (const T& item : items) RETURN_IF_ERROR(Append(number, item, out));
    return absl::OkStatus();
  }

  absl::StatusOr<absl::Cord> Write(const Constant& constant) { return EncodeTensor(constant, data_); }
  absl::StatusOr<absl::Cord> Write(const GraphPtr& graph) { return Write(*graph); }
  static absl::StatusOr<absl::Cord> Write(const Declaration& declaration) { return EncodeDeclaration(declaration); }

  absl::StatusOr<absl::Cord> Write(const Function& function) {
    const Extras& extras = function.extras;
    FunctionProto proto;
    if (extras.HasField(function.name, Extras::kEmptyName)) proto.set_name(function.name);
    if (extras.HasField(function.domain, Extras::kEmptyDomain)) proto.set_domain(function.domain);
    if (extras.doc.has_value()) proto.set_doc_string(*extras.doc);
    PutAll(function.inputs, proto.mutable_input());
    PutAll(function.outputs, proto.mutable_output());
    PutAll(function.parameters, proto.mutable_attribute());
    RETURN_IF_ERROR(PutOpsets(function.opsets, proto.mutable_opset_import()));
    ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, extras));
    RETURN_IF_ERROR(AppendAll(FunctionProto::kNodeFieldNumber, function.nodes, out));
    RETURN_IF_ERROR(AppendAll(kFunctionDefaults, function.defaults, out));
    RETURN_IF_ERROR(AppendAll(kFunctionValueInfo, function.value_info, out));
    if (extras.HasField(function.overload, Extras::kEmptyOverload)) {
      AppendField(kFunctionOverload, absl::Cord(function.overload), out);
    }
    AppendMetadata(kFunctionMetadata, extras, out);
    return out;
  }

  absl::StatusOr<absl::Cord> Write(const Graph& graph) {
    GraphProto proto;
    if (graph.extras.HasField(graph.name, Extras::kEmptyName)) proto.set_name(graph.name);
    if (graph.extras.doc.has_value()) proto.set_doc_string(*graph.extras.doc);
    for (const SparseConstant& sparse : graph.sparse_constants) {
      onnx::SparseTensorProto& tensor = *proto.add_sparse_initializer();
      if (!tensor.ParseFromString(sparse.encoded) || tensor.values().name() != sparse.name) {
        return Invalid("sparse constant ", Quoted(sparse.name), " does not encode a sparse tensor of that name");
      }
    }
    for (const Annotation& annotation : graph.annotations) {
      RETURN_IF_ERROR(PutAnnotation(annotation, *proto.add_quantization_annotation()));
    }
    ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, graph.extras));
    RETURN_IF_ERROR(AppendAll(GraphProto::kNodeFieldNumber, graph.nodes, out));
    RETURN_IF_ERROR(AppendAll(GraphProto::kInitializerFieldNumber, graph.constants, out));
    RETURN_IF_ERROR(AppendAll(GraphProto::kInputFieldNumber, graph.inputs, out));
    RETURN_IF_ERROR(AppendAll(GraphProto::kOutputFieldNumber, graph.outputs, out));
    RETURN_IF_ERROR(AppendAll(GraphProto::kValueInfoFieldNumber, graph.value_info, out));
    AppendMetadata(kGraphMetadata, graph.extras, out);
    return out;
  }

  absl::StatusOr<absl::Cord> Write(const Node& node) {
    NodeProto proto;
    proto.set_op_type(node.op);
    PutAll(node.inputs, proto.mutable_input());
    PutAll(node.outputs, proto.mutable_output());
    if (node.extras.HasField(node.name, Extras::kEmptyName)) proto.set_name(node.name);
    if (node.extras.HasField(node.domain, Extras::kEmptyDomain)) proto.set_domain(node.domain);
    if (node.extras.doc.has_value()) proto.set_doc_string(*node.extras.doc);
    ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, ExtrasToWrite(node)));
    RETURN_IF_ERROR(AppendAll(NodeProto::kAttributeFieldNumber, node.attributes, out));
    if (node.extras.HasField(node.overload, Extras::kEmptyOverload)) {
      AppendField(kNodeOverload, absl::Cord(node.overload), out);
    }
    AppendMetadata(kNodeMetadata, node.extras, out);
    return out;
  }

  absl::StatusOr<absl::Cord> Write(const Attribute& attribute) {
    AttributeProto proto;
    proto.set_name(attribute.name);
    if (attribute.extras.doc.has_value()) proto.set_doc_string(*attribute.extras.doc);
    PutPlainValue(attribute, proto);
    ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, attribute.extras));
    if (const auto* tensor = std::get_if<Constant>(&attribute.value)) {
      RETURN_IF_ERROR(Append(AttributeProto::kTFieldNumber, *tensor, out));
    } else if (const auto* graph = std::get_if<GraphPtr>(&attribute.value)) {
      RETURN_IF_ERROR(Append(AttributeProto::kGFieldNumber, *graph, out));
    } else if (const auto* graphs = std::get_if<std::vector<GraphPtr>>(&attribute.value)) {
      RETURN_IF_ERROR(AppendAll(AttributeProto::kGraphsFieldNumber, *graphs, out));
    }
    return out;
  }

  DataFile* data_;
};

}  // namespace

absl::StatusOr<absl::Cord> WriteOnnx(const Model& model, DataFile& data) {
  // Parsers refuse a field that comes within a few bytes of the limit on a message.
  constexpr size_t kLargestFile = kLargestMessage - 1024;
  if (!model.has_external_data) {
    ASSIGN_OR_RETURN(absl::Cord whole, OnnxWriter(nullptr).Write(model));
    if (whole.size() <= kLargestFile) return whole;
  }
  ASSIGN_OR_RETURN(absl::Cord out, OnnxWriter(&data).Write(model));
  if (out.size() > kLargestFile) return Unsupported("even without its large tensors, the model passes ONNX's 2 GiB");
  return out;
}

}  // namespace untwist::internal
