#include "frontend/formats/onnx/declarations.h"

#include <onnx/onnx_pb.h>

#include "frontend/formats/onnx/wire.h"

namespace untwist::internal {
namespace {

using onnx::TypeProto;
using Dimension = onnx::TensorShapeProto::Dimension;
using ContainerKind = ComposedType::Container::Kind;

DeclaredDim TakeDim(Dimension& proto) {
  DeclaredDim dim;
  if (proto.has_dim_value()) dim.size = proto.dim_value();
  if (proto.has_dim_param()) dim.size = proto.dim_param();
  proto.clear_value();
  dim.denotation = Take(proto.release_denotation());
  TakeRest(proto, dim.extras);
  return dim;
}

// The Take functions return whether they left nothing, in a message that a writer would create again.
template <typename TensorType>
bool TakeTensor(TensorType& proto, ComposedType& type) {
  type.type = static_cast<DataType>(proto.elem_type());
  if (type.type != DataType::kUndefined) proto.clear_elem_type();
  if (proto.has_shape()) {
    type.shape.emplace();
    for (Dimension& dim : *proto.mutable_shape()->mutable_dim()) type.shape->push_back(TakeDim(dim));
    proto.mutable_shape()->clear_dim();
    if (proto.shape().ByteSizeLong() == 0) proto.clear_shape();
  }
  return (type.type != DataType::kUndefined || type.shape.has_value()) && proto.ByteSizeLong() == 0;
}

bool TakeType(TypeProto& proto, ComposedType& type);

template <typename Holder>
bool TakeHolder(Holder& proto, ContainerKind kind, ComposedType& type) {
  if (!proto.has_elem_type()) return false;
  type.containers.push_back({kind});
  if (TakeType(*proto.mutable_elem_type(), type)) proto.clear_elem_type();
  return proto.ByteSizeLong() == 0;
}

bool TakeMap(TypeProto::Map& proto, ComposedType& type) {
  if (!proto.has_key_type() || !proto.has_value_type()) return false;
  type.containers.push_back({ContainerKind::kMap, static_cast<DataType>(proto.key_type())});
  proto.clear_key_type();
  if (TakeType(*proto.mutable_value_type(), type)) proto.clear_value_type();
  return proto.ByteSizeLong() == 0;
}

bool TakeValueOfType(TypeProto& proto, ComposedType& type) {
  switch (proto.value_case()) {
    case TypeProto::kTensorType:
      return TakeTensor(*proto.mutable_tensor_type(), type);
    case TypeProto::kSparseTensorType:
      type.containers.push_back({ContainerKind::kSparse});
      return TakeTensor(*proto.mutable_sparse_tensor_type(), type);
    case TypeProto::kSequenceType:
      return TakeHolder(*proto.mutable_sequence_type(), ContainerKind::kSequence, type);
    case TypeProto::kOptionalType:
      return TakeHolder(*proto.mutable_optional_type(), ContainerKind::kOptional, type);
    case TypeProto::kMapType:
      return TakeMap(*proto.mutable_map_type(), type);
    default:
      return false;
  }
}

bool TakeType(TypeProto& proto, ComposedType& type) {
  if (!TakeValueOfType(proto, type)) return false;
  proto.clear_value();
  return proto.ByteSizeLong() == 0;
}

template <typename TensorType>
absl::Status PutTensor(const ComposedType& type, TensorType& proto) {
  if (type.type != DataType::kUndefined) proto.set_elem_type(static_cast<int32_t>(type.type));
  if (!type.shape.has_value()) return absl::OkStatus();
  onnx::TensorShapeProto& shape = *proto.mutable_shape();
  for (const DeclaredDim& dim : *type.shape) {
    Dimension& out = *shape.add_dim();
    if (const auto* size = std::get_if<int64_t>(&dim.size)) out.set_dim_value(*size);
    if (const auto* name = std::get_if<std::string>(&dim.size)) out.set_dim_param(*name);
    if (dim.denotation.has_value()) out.set_denotation(*dim.denotation);
    RETURN_IF_ERROR(Restore(dim.extras, out));
  }
  return absl::OkStatus();
}

absl::Status PutType(const ComposedType& type, onnx::ValueInfoProto& proto) {
  const bool has_tensor = type.type != DataType::kUndefined || type.shape.has_value();
  if (!has_tensor && type.containers.empty()) return absl::OkStatus();
  TypeProto* inner = proto.mutable_type();
  for (const ComposedType::Container& container : type.containers) {
    switch (container.kind) {
      case ContainerKind::kSequence:
        inner = inner->mutable_sequence_type()->mutable_elem_type();
        break;
      case ContainerKind::kOptional:
        inner = inner->mutable_optional_type()->mutable_elem_type();
        break;
      case ContainerKind::kMap:
        inner->mutable_map_type()->set_key_type(static_cast<int32_t>(container.key));
        inner = inner->mutable_map_type()->mutable_value_type();
        break;
      case ContainerKind::kSparse:
        return PutTensor(type, *inner->mutable_sparse_tensor_type());
    }
  }
  return has_tensor ? PutTensor(type, *inner->mutable_tensor_type()) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Declaration> DecodeDeclaration(absl::string_view bytes) {
  onnx::ValueInfoProto proto;
  ASSIGN_OR_RETURN(const HeldFields held, HeldFields::Parse(bytes, proto, {kValueInfoMetadata}));
  Declaration declaration;
  declaration.name = declaration.extras.Note(Take(proto.release_name()), Extras::kEmptyName);
  declaration.extras.doc = Take(proto.release_doc_string());
  ComposedType type;
  if (proto.has_type()) {
    declaration.denotation = Take(proto.mutable_type()->release_denotation());
    if (TakeType(*proto.mutable_type(), type)) proto.clear_type();
  }
  declaration.SetType(std::move(type));
  held.TakeMetadata(kValueInfoMetadata, declaration.extras);
  TakeRest(proto, declaration.extras);
  return declaration;
}

absl::StatusOr<absl::Cord> EncodeDeclaration(const Declaration& declaration) {
  onnx::ValueInfoProto proto;
  if (declaration.extras.HasField(declaration.name, Extras::kEmptyName)) proto.set_name(declaration.name);
  if (declaration.extras.doc.has_value()) proto.set_doc_string(*declaration.extras.doc);
  if (declaration.denotation.has_value()) proto.mutable_type()->set_denotation(*declaration.denotation);
  RETURN_IF_ERROR(PutType(declaration.WholeType(), proto));
  ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, declaration.extras));
  AppendMetadata(kValueInfoMetadata, declaration.extras, out);
  return out;
}

}  // namespace untwist::internal
