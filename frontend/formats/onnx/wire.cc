#include "frontend/formats/onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <memory>

namespace untwist::internal {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

enum WireType { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

const uint8_t* DataOf(absl::string_view bytes) { return reinterpret_cast<const uint8_t*>(bytes.data()); }

bool Merge(absl::string_view bytes, Message& message) {
  if (bytes.empty()) return true;
  CodedInputStream input(DataOf(bytes), static_cast<int>(bytes.size()));
  return message.MergeFromCodedStream(&input) && input.ConsumedEntireMessage();
}

absl::Status Malformed() { return Invalid("this is not valid ONNX: the file is damaged, or of another format"); }

// Skips the value after `tag`, and returns its length if it is a string or a message.
absl::StatusOr<size_t> SkipValue(uint32_t tag, CodedInputStream& input) {
  const uint32_t type = tag % 8;
  if (tag < 8 || (type != kVarint && type != kFixed64 && type != kDelimited && type != kFixed32)) return Malformed();
  uint64_t number = 0;
  if ((type == kVarint || type == kDelimited) && !input.ReadVarint64(&number)) return Malformed();
  const uint64_t length = type == kDelimited ? number : type == kFixed64 ? 8 : type == kFixed32 ? 4 : 0;
  if (length > input.BytesUntilLimit()) {
    return Invalid("the file is truncated, or is not ONNX: a field of ", length, " bytes has only ",
                   input.BytesUntilLimit());
  }
  UNTWIST_CHECK(input.Skip(static_cast<int>(length)));
  return length;
}

}  // namespace

absl::StatusOr<HeldFields> HeldFields::Parse(absl::string_view bytes, Message& message,
                                             std::initializer_list<int> held) {
  if (bytes.size() >= kLargestMessage) return Invalid("an ONNX file must be under 2 GiB, with the rest in a data file");
  HeldFields result;
  CodedInputStream input(DataOf(bytes), static_cast<int>(bytes.size()));
  size_t merged = 0;
  for (size_t start = 0, end = 0; start < bytes.size(); start = end) {
    const uint32_t tag = input.ReadTag();
    ASSIGN_OR_RETURN(const size_t length, SkipValue(tag, input));
    end = input.CurrentPosition();
    const auto number = static_cast<int>(tag / 8);
    if (tag % 8 != kDelimited || std::find(held.begin(), held.end(), number) == held.end()) continue;
    if (!Merge(bytes.substr(merged, start - merged), message)) return Malformed();
    result.fields_.emplace_back(number, bytes.substr(end - length, length));
    merged = end;
  }
  if (!Merge(bytes.substr(merged), message)) return Malformed();
  return result;
}

std::vector<absl::string_view> HeldFields::All(int number) const {
  std::vector<absl::string_view> values;
  for (const auto& field : fields_) {
    if (field.first == number) values.push_back(field.second);
  }
  return values;
}

std::optional<absl::string_view> HeldFields::Last(int number) const {
  const std::vector<absl::string_view> values = All(number);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

absl::StatusOr<std::optional<absl::string_view>> HeldFields::Only(int number) const {
  if (All(number).size() > 1) return Invalid("a graph or tensor is given twice, as if two files were joined");
  return Last(number);
}

void HeldFields::TakeMetadata(int number, Extras& extras) const {
  const std::vector<absl::string_view> entries = All(number);
  for (const absl::string_view bytes : entries) {
    onnx::StringStringEntryProto entry;
    if (!Merge(bytes, entry) || !entry.has_key() || !entry.has_value() || !entry.unknown_fields().empty()) break;
    extras.metadata.emplace_back(entry.key(), entry.value());
  }
  if (extras.metadata.size() == entries.size()) return;
  // One entry is more or less than a pair of strings. All stay encoded, which keeps their order.
  extras.metadata.clear();
  absl::Cord encoded;
  for (const absl::string_view bytes : entries) AppendField(number, absl::Cord(bytes), encoded);
  extras.unknown += std::string(encoded);
}

std::optional<std::string> Take(std::string* released) {
  const std::unique_ptr<std::string> text(released);
  return text != nullptr ? std::optional(std::move(*text)) : std::nullopt;
}

void TakeRest(const Message& message, Extras& extras) { extras.unknown += message.SerializeAsString(); }

absl::Status Restore(const Extras& extras, Message& message) {
  return Merge(extras.unknown, message) ? absl::OkStatus() : Invalid("an \"unknown\" field is not valid ONNX");
}

absl::StatusOr<absl::Cord> Encode(Message& message, const Extras& extras) {
  RETURN_IF_ERROR(Restore(extras, message));
  if (message.ByteSizeLong() >= kLargestMessage) return Unsupported("one part of the model passes ONNX's 2 GiB");
  return absl::Cord(message.SerializeAsString());
}

void AppendField(int number, const absl::Cord& value, absl::Cord& out) {
  uint8_t header[16];
  const uint8_t* end =
      CodedOutputStream::WriteVarint64ToArray(value.size(), CodedOutputStream::WriteTagToArray(number * 8 + 2, header));
  out.Append(absl::string_view(reinterpret_cast<const char*>(header), end - header));
  out.Append(value);
}

void AppendMetadata(int number, const Extras& extras, absl::Cord& out) {
  for (const auto& [key, value] : extras.metadata) {
    onnx::StringStringEntryProto entry;
    entry.set_key(key);
    entry.set_value(value);
    AppendField(number, absl::Cord(entry.SerializeAsString()), out);
  }
}

}  // namespace untwist::internal
