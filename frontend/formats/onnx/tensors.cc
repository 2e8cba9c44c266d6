#include "frontend/formats/onnx/tensors.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/numbers.h"

namespace untwist::internal {
namespace {

using onnx::TensorProto;

absl::StatusOr<MappedFile> TakeExternalData(TensorProto& proto, DataFiles& data) {
  DataRange range;
  for (const onnx::StringStringEntryProto& entry : proto.external_data()) {
    if (entry.key() == "location") range.location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    if (!absl::SimpleAtoi(entry.value(), entry.key() == "offset" ? &range.offset : &range.length.emplace())) {
      return Invalid("the ", entry.key(), " of its external data, ", Quoted(entry.value()), ", is not an integer");
    }
  }
  proto.clear_external_data();
  proto.clear_data_location();
  return data.Read(range);
}

// Empties `list`, each entry of which holds a part of an element, one element, or a byte of packed elements.
template <typename T>
absl::StatusOr<Tensor> TakeList(google::protobuf::RepeatedField<T>* list, DataType type, Ints dims, int64_t count) {
  const int64_t width = std::clamp<int64_t>(BitsOf(type) / 8, 1, sizeof(T));
  const int64_t wanted = BytesOf(type, count) / width;
  if (list->size() != wanted) return WrongCount(type, dims, wanted, list->size(), "values");
  std::string bytes(wanted * width, '\0');
  for (int i = 0; i < wanted; ++i) std::memcpy(&bytes[i * width], &list->Get(i), width);
  list->Clear();
  return Tensor::FromBytes(type, std::move(dims), std::move(bytes));
}

absl::StatusOr<Tensor> TakeListedValues(TensorProto& proto, DataType type, Ints dims) {
  ASSIGN_OR_RETURN(const int64_t count, CheckedCountOf(dims));
  if (CategoryOf(type) == Category::kOpaque) return Tensor::FromBytes(type, std::move(dims), "");
  switch (type) {
    case DataType::kString:
      if (proto.string_data_size() != count) return WrongCount(type, dims, count, proto.string_data_size(), "values");
      return Tensor::FromStrings(std::move(dims), TakeAll(proto.mutable_string_data()));
    case DataType::kFloat32:
    case DataType::kComplex64:
      return TakeList(proto.mutable_float_data(), type, std::move(dims), count);
    case DataType::kFloat64:
    case DataType::kComplex128:
      return TakeList(proto.mutable_double_data(), type, std::move(dims), count);
    case DataType::kInt64:
      return TakeList(proto.mutable_int64_data(), type, std::move(dims), count);
    case DataType::kUint32:
    case DataType::kUint64:
      return TakeList(proto.mutable_uint64_data(), type, std::move(dims), count);
    default:
      return TakeList(proto.mutable_int32_data(), type, std::move(dims), count);
  }
}

absl::StatusOr<Tensor> TakeValues(TensorProto& proto, std::optional<absl::string_view> raw, const MappedFile& file,
                                  DataFiles& data) {
  const auto type = static_cast<DataType>(proto.data_type());
  if (type == DataType::kUndefined) return Invalid("it has no element type");
  proto.clear_data_type();
  Ints dims = TakeAll(proto.mutable_dims());
  if (proto.data_location() == TensorProto::EXTERNAL) {
    ASSIGN_OR_RETURN(const MappedFile external, TakeExternalData(proto, data));
    return TensorIn(external, type, std::move(dims));
  }
  proto.clear_data_location();
  proto.clear_external_data();
  if (!raw.has_value() || raw->empty()) return TakeListedValues(proto, type, std::move(dims));
  return TensorIn({"", *raw, file.owner}, type, std::move(dims));
}

// Lists the values of an int64 or int32 tensor, if that takes less room than their bytes.
bool ListIfShorter(const Tensor& tensor, TensorProto& proto) {
  if (tensor.type() != DataType::kInt64 && tensor.type() != DataType::kInt32) return false;
  const Ints values = tensor.To<int64_t>();
  size_t listed = 0;
  for (const int64_t value : values) listed += google::protobuf::io::CodedOutputStream::VarintSize64(value);
  if (listed > tensor.bytes().size()) return false;
  if (tensor.type() == DataType::kInt64) {
    proto.mutable_int64_data()->Add(values.begin(), values.end());
  } else {
    proto.mutable_int32_data()->Add(values.begin(), values.end());
  }
  return true;
}

void PointAt(const DataRange& range, TensorProto& proto) {
  const auto add = [&](const char* key, const std::string& value) {
    onnx::StringStringEntryProto* entry = proto.add_external_data();
    entry->set_key(key);
    entry->set_value(value);
  };
  proto.set_data_location(TensorProto::EXTERNAL);
  add("location", range.location);
  add("offset", absl::StrCat(range.offset));
  add("length", absl::StrCat(*range.length));
}

}  // namespace

absl::StatusOr<Constant> DecodeTensor(absl::string_view bytes, const MappedFile& file, DataFiles& data) {
  TensorProto proto;
  ASSIGN_OR_RETURN(const HeldFields held,
                   HeldFields::Parse(bytes, proto, {TensorProto::kRawDataFieldNumber, kTensorMetadata}));
  Constant constant;
  constant.name = constant.extras.Note(Take(proto.release_name()), Extras::kEmptyName);
  constant.extras.doc = Take(proto.release_doc_string());
  absl::StatusOr<Tensor> tensor = TakeValues(proto, held.Last(TensorProto::kRawDataFieldNumber), file, data);
  if (!tensor.ok()) return At(constant.name.empty() ? "tensor" : "tensor " + Quoted(constant.name), tensor.status());
  constant.tensor = *std::move(tensor);
  held.TakeMetadata(kTensorMetadata, constant.extras);
  TakeRest(proto, constant.extras);
  return constant;
}

absl::Status InlineExternalData(Message& message, DataFiles& data) {
  if (message.GetDescriptor() == TensorProto::descriptor()) {
    auto& tensor = static_cast<TensorProto&>(message);
    if (tensor.data_location() != TensorProto::EXTERNAL) return absl::OkStatus();
    ASSIGN_OR_RETURN(const MappedFile external, TakeExternalData(tensor, data));
    if (external.bytes.size() >= kLargestMessage) return Unsupported("tensor ", Quoted(tensor.name()), " passes 2 GiB");
    tensor.set_raw_data(std::string(external.bytes));
    return absl::OkStatus();
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const google::protobuf::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    for (int i = 0; i < (field->is_repeated() ? reflection.FieldSize(message, field) : 1); ++i) {
      RETURN_IF_ERROR(InlineExternalData(field->is_repeated() ? *reflection.MutableRepeatedMessage(&message, field, i)
                                                              : *reflection.MutableMessage(&message, field),
                                         data));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<absl::Cord> EncodeTensor(const Constant& constant, DataFile* data) {
  const Tensor& tensor = constant.tensor;
  TensorProto proto;
  if (constant.extras.HasField(constant.name, Extras::kEmptyName)) proto.set_name(constant.name);
  if (constant.extras.doc.has_value()) proto.set_doc_string(*constant.extras.doc);
  proto.set_data_type(static_cast<int32_t>(tensor.type()));
  proto.mutable_dims()->Add(tensor.dims().begin(), tensor.dims().end());
  bool raw = false;
  if (tensor.type() == DataType::kString) {
    for (const std::string& text : tensor.strings()) proto.add_string_data(text);
  } else if (const std::optional<DataRange> range = data != nullptr ? data->Offer(tensor) : std::nullopt) {
    PointAt(*range, proto);
  } else {
    raw = !tensor.bytes().empty() && !ListIfShorter(tensor, proto);
  }
  ASSIGN_OR_RETURN(absl::Cord out, Encode(proto, constant.extras));
  if (raw) AppendField(TensorProto::kRawDataFieldNumber, CordOf(tensor), out);
  AppendMetadata(kTensorMetadata, constant.extras, out);
  return out;
}

}  // namespace untwist::internal
