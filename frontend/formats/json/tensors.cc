#include "frontend/formats/json/tensors.h"

#include <cmath>
#include <memory>

#include "frontend/formats/json/fields.h"
#include "frontend/formats/json/print.h"
#include "ir/small_float.h"

namespace untwist::internal {
namespace {

// Tensors with more elements go to the data file. Where there is none, they are listed up to the second limit.
constexpr int64_t kLargestKept = 1024;
constexpr int64_t kLargestListed = 65536;

using Items = std::vector<const Json*>;

// The type and shape of the real and imaginary parts of a complex tensor. Other tensors are their own parts.
std::pair<DataType, Ints> RealPartsOf(DataType type, Ints dims) {
  if (CategoryOf(type) != Category::kComplex) return {type, std::move(dims)};
  dims.push_back(2);
  return {type == DataType::kComplex64 ? DataType::kFloat32 : DataType::kFloat64, std::move(dims)};
}

absl::Status FlattenItems(const Json& json, absl::Span<const int64_t> dims, Items& items) {
  if (dims.empty()) {
    items.push_back(&json);
    return absl::OkStatus();
  }
  const auto* list = json.As<Json::List>();
  if (list == nullptr || list->size() != dims[0]) return Invalid("the nested lists do not have the tensor's shape");
  for (const Json& item : *list) RETURN_IF_ERROR(FlattenItems(item, dims.subspan(1), items));
  return absl::OkStatus();
}

template <typename T>
absl::StatusOr<std::vector<T>> ReadItems(const Items& items, absl::StatusOr<T> (*read)(const Json&)) {
  std::vector<T> values;
  values.reserve(items.size());
  for (const Json* item : items) {
    absl::StatusOr<T> value = read(*item);
    if (!value.ok()) return At(absl::StrCat("item ", values.size()), value.status());
    values.push_back(*std::move(value));
  }
  return values;
}

absl::StatusOr<uint64_t> ReadUnsigned(const Json& json) {
  if (const auto* number = json.As<uint64_t>()) return *number;
  ASSIGN_OR_RETURN(const int64_t value, ReadInt(json));
  if (value < 0) return Expected("an integer that is not negative", json);
  return value;
}

bool Holds(DataType type, double wanted, double stored) {
  if (!std::isfinite(wanted)) return std::isnan(wanted) ? std::isnan(stored) : stored == wanted;
  // A type without infinity or NaN stores its largest value for all that is larger.
  return std::isfinite(stored) && std::abs(wanted) / 1.25 < LargestFloat(type);
}

template <typename T>
absl::StatusOr<Tensor> ReadNumbers(const Items& items, DataType type, absl::StatusOr<T> (*read)(const Json&)) {
  ASSIGN_OR_RETURN(const std::vector<T> values, ReadItems(items, read));
  Tensor tensor = Tensor::From(type, {std::ssize(values)}, values);
  const std::vector<T> stored = tensor.To<T>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (stored[i] == values[i] || (IsFloat(type) && Holds(type, values[i], stored[i]))) continue;
    return Invalid("item ", i, ": ", items[i]->Describe(), " is out of range for ", NameOf(type));
  }
  return tensor;
}

absl::StatusOr<MappedFile> ReadInlineBytes(const Json& json) {
  ASSIGN_OR_RETURN(std::string bytes, ReadBase64(json));
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return MappedFile{"", *owner, owner};
}

absl::StatusOr<MappedFile> ReadDataRange(const Json& json, DataFiles* data) {
  DataRange range;
  Fields fields(json);
  fields.Require("file");
  fields.Read("file", range.location, ReadText);
  fields.Read("offset", range.offset, ReadInt);
  fields.Read("length", range.length, ReadInt);
  RETURN_IF_ERROR(fields.Finish());
  if (data == nullptr) return Invalid("a model on a pipe has no folder in which to find ", Quoted(range.location));
  return data->Read(range);
}

// The list of the values of `whole`, if that reads back as the same bits.
std::optional<std::string> PrintValues(const Tensor& whole) {
  if (whole.type() == DataType::kString) return PrintList(whole.strings(), PrintText);
  if (CategoryOf(whole.type()) == Category::kOpaque || whole.size() > kLargestListed) return std::nullopt;
  const auto [type, dims] = RealPartsOf(whole.type(), {whole.size()});
  const Tensor tensor(type, dims, whole.bytes(), nullptr);
  if (IsFloat(type)) {
    std::vector<double> values = tensor.To<double>();
    for (double& value : values) {
      if (std::isnan(value)) value = std::copysign(std::numeric_limits<double>::quiet_NaN(), value);
    }
    if (Tensor::From(type, dims, values) != tensor) return std::nullopt;
    return type == DataType::kFloat64 ? PrintList(values, PrintDouble) : PrintList(values, PrintFloat);
  }
  const Ints values = tensor.To<int64_t>();
  if (Tensor::From(type, dims, values) != tensor) return std::nullopt;
  return PrintList(values, [&](int64_t value) -> std::string {
    if (tensor.type() == DataType::kBool) return value != 0 ? "true" : "false";
    return tensor.type() == DataType::kUint64 ? absl::StrCat(static_cast<uint64_t>(value)) : PrintInt(value);
  });
}

std::string PrintDataRange(const DataRange& range) {
  ObjectText object;
  object.Add("file", PrintText(range.location));
  object.Add("offset", PrintInt(range.offset));
  object.Add("length", PrintInt(*range.length));
  return std::move(object).Finish();
}

}  // namespace

absl::StatusOr<Tensor> ReadValues(const Json& json, DataType type, const Ints& dims) {
  if (const auto* tensor = json.As<std::shared_ptr<const Tensor>>()) return **tensor;
  if (CategoryOf(type) == Category::kOpaque) return Invalid("the values of ", NameOf(type), " can only be bytes");
  const auto [part_type, part_dims] = RealPartsOf(type, dims);
  ASSIGN_OR_RETURN(int64_t count, CheckedCountOf(dims));
  if (part_type != type) count *= 2;
  Items items;
  const auto* list = json.As<Json::List>();
  if (list == nullptr && !part_dims.empty()) return Expected("a list", json);
  if (list == nullptr || (!list->empty() && list->front().As<Json::List>() != nullptr)) {
    RETURN_IF_ERROR(FlattenItems(json, part_dims, items));
  } else {
    for (const Json& item : *list) items.push_back(&item);
  }
  if (items.size() != count) return WrongCount(type, dims, count, std::ssize(items), "values");
  if (type == DataType::kString) {
    ASSIGN_OR_RETURN(std::vector<std::string> texts, ReadItems(items, ReadText));
    return Tensor::FromStrings(dims, std::move(texts));
  }
  ASSIGN_OR_RETURN(const Tensor parts, IsFloat(part_type)          ? ReadNumbers(items, part_type, ReadDouble)
                                       : type == DataType::kUint64 ? ReadNumbers(items, type, ReadUnsigned)
                                                                   : ReadNumbers(items, type, ReadInt));
  return Tensor::FromBytes(type, dims, std::string(parts.bytes()));
}

absl::StatusOr<Constant> ReadConstant(const Json& json, DataFiles* data) {
  Constant constant;
  DataType type = DataType::kUndefined;
  Ints dims;
  std::optional<MappedFile> bytes;
  Fields fields(json);
  fields.Require("type");
  fields.Require("shape");
  fields.ReadName("name", constant.name, Extras::kEmptyName, constant.extras);
  fields.Read("type", type, ReadDataType);
  fields.Read("shape", dims, ReadInts);
  if (type == DataType::kUndefined) fields.Fail(Invalid("it has no element type"));
  fields.Fail(CheckedCountOf(dims).status());
  int sources = 0;
  for (const char* key : {"values", "base64", "data"}) {
    if (json.Has(key)) ++sources;
  }
  if (sources != 1) fields.Fail(Invalid(R"(it needs exactly one of "values", "base64" and "data")"));
  fields.Read("values", constant.tensor, [&](const Json& values) { return ReadValues(values, type, dims); });
  fields.Read("base64", bytes, ReadInlineBytes);
  fields.Read("data", bytes, [&](const Json& range) { return ReadDataRange(range, data); });
  fields.ReadExtras(constant.extras);
  RETURN_IF_ERROR(fields.Finish());
  if (bytes.has_value()) {
    ASSIGN_OR_RETURN(constant.tensor, TensorIn(*bytes, type, std::move(dims)));
  }
  return constant;
}

std::string PrintConstant(const Constant& constant, DataFile* data) {
  const Tensor& tensor = constant.tensor;
  ObjectText object;
  object.AddName("name", constant.name, Extras::kEmptyName, constant.extras);
  object.Add("type", PrintText(NameOf(tensor.type())));
  object.Add("shape", PrintList(tensor.dims(), PrintInt));
  if (const auto range = data != nullptr && tensor.size() > kLargestKept ? data->Offer(tensor) : std::nullopt) {
    object.Add("data", PrintDataRange(*range));
  } else if (const std::optional<std::string> values = PrintValues(tensor)) {
    object.Add("values", *values);
  } else {
    object.Add("base64", PrintBase64(tensor.bytes()));
  }
  object.AddExtras(constant.extras);
  return std::move(object).Finish();
}

}  // namespace untwist::internal
