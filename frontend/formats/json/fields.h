// Reading typed values out of a JSON tree. A *reader* is a function from `const Json&` to a StatusOr.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/formats/json/syntax.h"
#include "ir/graph.h"
#include "ir/status.h"

namespace untwist::internal {

absl::Status Expected(absl::string_view what, const Json& found);

absl::StatusOr<bool> ReadBool(const Json& json);

// Also true, false, and a number such as 2.0 that is surely exact.
absl::StatusOr<int64_t> ReadInt(const Json& json);

// Also "nan", "inf" and their negatives.
absl::StatusOr<double> ReadDouble(const Json& json);

// Likewise, or the bits of a NaN as "0x7fc00001".
absl::StatusOr<float> ReadFloat(const Json& json);

absl::StatusOr<std::string> ReadBase64(const Json& json);

// A string, or any bytes as {"base64": ...}.
absl::StatusOr<std::string> ReadText(const Json& json);

absl::StatusOr<DataType> ReadDataType(const Json& json);

// An object without duplicate keys, or a list of [key, value] pairs.
absl::StatusOr<std::vector<std::pair<std::string, const Json*>>> ReadPairs(const Json& json);
absl::StatusOr<std::vector<std::pair<std::string, std::string>>> ReadTextPairs(const Json& json);

// Refuses a document whose "version" is above `newest`. Call it first, since such a one may have keys that are new.
absl::Status CheckVersion(const Json& json, int64_t newest);

// `node 12 "attn/t" (Transpose)`, with what `json` has of a name and an operator.
std::string DescribeItem(absl::string_view role, size_t index, const Json& json);

// Errors call each item `role`.
template <typename Reader, typename T = typename std::invoke_result_t<Reader, const Json&>::value_type>
absl::StatusOr<std::vector<T>> ReadList(const Json& json, Reader read, absl::string_view role = "item") {
  if (json.As<Json::List>() == nullptr) return Expected("a list", json);
  std::vector<T> items;
  items.reserve(json.As<Json::List>()->size());
  for (const Json& element : *json.As<Json::List>()) {
    absl::StatusOr<T> item = read(element);
    if (!item.ok()) return At(DescribeItem(role, items.size(), element), item.status());
    items.push_back(*std::move(item));
  }
  return items;
}

absl::StatusOr<Ints> ReadInts(const Json& json);
absl::StatusOr<std::vector<std::string>> ReadTexts(const Json& json);

// The members of one object. A null member is a missing one. After an error, calls only note their keys, so that
// `Finish` can name a misspelt key rather than what follows from it. Keys must outlive this.
class Fields {
 public:
  explicit Fields(const Json& json);

  // Sets `out`, if there is a member `key`.
  template <typename T, typename Reader>
  void Read(absl::string_view key, T& out, Reader read) {
    if (const Json* json = Use(key)) Store(read(*json), out, key);
  }

  // Likewise for a list, whose items errors call `role`.
  template <typename T, typename Reader>
  void ReadEach(absl::string_view key, absl::string_view role, std::vector<T>& out, Reader read) {
    if (const Json* json = Use(key)) Store(ReadList(*json, read, role), out, json->As<Json::List>() ? "" : key);
  }

  // Reads a name, domain or overload, and marks `empty` in `extras` if it is given as "".
  void ReadName(absl::string_view key, std::string& out, Extras::Quirk empty, Extras& extras);

  // Reads "doc", "metadata" and "unknown".
  void ReadExtras(Extras& extras);

  // The member `key`, if there is one and all is well so far.
  const Json* Use(absl::string_view key);

  void Require(absl::string_view key);
  void Fail(const absl::Status& status) { status_.Update(status); }

  // An unknown or duplicate key, or else the first error.
  absl::Status Finish() const;

  template <typename T>
  absl::StatusOr<T> Finish(T result) const {
    RETURN_IF_ERROR(Finish());
    return result;
  }

 private:
  template <typename Value, typename T>
  void Store(absl::StatusOr<Value> value, T& out, absl::string_view key) {
    if (value.ok()) {
      out = *std::move(value);
    } else {
      Fail(key.empty() ? value.status() : At(Quoted(key), value.status()));
    }
  }

  const Json& json_;
  std::vector<absl::string_view> keys_;
  absl::Status status_;
};

}  // namespace untwist::internal
