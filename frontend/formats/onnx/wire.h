// Protobuf messages with some fields held apart from their classes: those that may hold weights, which the classes
// would copy, and those that are newer than the oldest classes we build with.
//
// A reader takes each field that it models out of the message. What is left becomes Extras::unknown, and a writer
// merges it back in.
#pragma once

#include <google/protobuf/message.h>

#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "ir/graph.h"
#include "ir/status.h"

namespace untwist::internal {

using Message = google::protobuf::Message;

inline constexpr size_t kLargestMessage = std::numeric_limits<int>::max();

// The numbers of the fields that ONNX 1.12 lacks.
enum NewField {
  kNodeOverload = 8,
  kNodeMetadata = 9,
  kFunctionDefaults = 11,
  kFunctionValueInfo = 12,
  kFunctionOverload = 13,
  kFunctionMetadata = 14,
  kGraphMetadata = 16,
  kTensorMetadata = 16,
  kValueInfoMetadata = 4,
};

// The fields that were held apart from a message, as views of its bytes.
class HeldFields {
 public:
  // Parses `bytes` into `message`, but for the strings and messages with the field numbers `held`.
  static absl::StatusOr<HeldFields> Parse(absl::string_view bytes, Message& message, std::initializer_list<int> held);

  std::vector<absl::string_view> All(int number) const;

  // The value of a string field.
  std::optional<absl::string_view> Last(int number) const;

  // The value of a field that is one message. Protobuf would merge several; we refuse them.
  absl::StatusOr<std::optional<absl::string_view>> Only(int number) const;

  // Fills `extras` from the metadata_props that have the field number `number`.
  void TakeMetadata(int number, Extras& extras) const;

 private:
  std::vector<std::pair<int, absl::string_view>> fields_;
};

// The string that a message's release_FIELD() returned.
std::optional<std::string> Take(std::string* released);

// Empties a repeated field.
template <typename Repeated>
auto TakeAll(Repeated* field) {
  std::vector<typename Repeated::value_type> values(std::make_move_iterator(field->begin()),
                                                    std::make_move_iterator(field->end()));
  field->Clear();
  return values;
}

// Keeps what is left in `message` as unknown fields.
void TakeRest(const Message& message, Extras& extras);

// Merges the unknown fields of `extras` into `message`.
absl::Status Restore(const Extras& extras, Message& message);

// The bytes of `message` with those fields restored.
absl::StatusOr<absl::Cord> Encode(Message& message, const Extras& extras);

// Appends a field that is a string or a message.
void AppendField(int number, const absl::Cord& value, absl::Cord& out);

void AppendMetadata(int number, const Extras& extras, absl::Cord& out);

}  // namespace untwist::internal
