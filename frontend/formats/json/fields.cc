#include "frontend/formats/json/fields.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"

namespace untwist::internal {

absl::Status Expected(absl::string_view what, const Json& found) {
  return Invalid("expected ", what, ", not ", found.Describe());
}

absl::StatusOr<bool> ReadBool(const Json& json) {
  if (const auto* truth = json.As<bool>()) return *truth;
  return Expected("true or false", json);
}

absl::StatusOr<int64_t> ReadInt(const Json& json) {
  if (const auto* truth = json.As<bool>()) return *truth ? 1 : 0;
  if (const auto* number = json.As<int64_t>()) return *number;
  if (const auto* number = json.As<uint64_t>()) {
    if (*number > std::numeric_limits<int64_t>::max()) return Invalid(*number, " is out of range for int64");
    return static_cast<int64_t>(*number);
  }
  const auto* number = json.As<double>();
  if (number == nullptr || *number != std::trunc(*number)) return Expected("an integer", json);
  if (std::abs(*number) >= 0x1p53) return Expected("an integer of 64 bits, with all its digits", json);
  return static_cast<int64_t>(*number);
}

absl::StatusOr<double> ReadDouble(const Json& json) {
  if (const auto* number = json.As<double>()) return *number;
  if (const auto* number = json.As<uint64_t>()) return static_cast<double>(*number);
  if (const auto* number = json.As<int64_t>()) return *number == 0 ? -0.0 : static_cast<double>(*number);
  if (const auto* text = json.As<std::string>()) {
    absl::string_view word = *text;
    const double sign = absl::ConsumePrefix(&word, "-") ? -1 : 1;
    if (absl::EqualsIgnoreCase(word, "nan")) return std::copysign(std::numeric_limits<double>::quiet_NaN(), sign);
    if (absl::EqualsIgnoreCase(word, "inf") || absl::EqualsIgnoreCase(word, "infinity")) {
      return sign * std::numeric_limits<double>::infinity();
    }
  }
  return Expected(R"(a number, "nan", "inf" or "-inf")", json);
}

absl::StatusOr<float> ReadFloat(const Json& json) {
  if (const auto* text = json.As<std::string>(); text != nullptr && absl::StartsWith(*text, "0x")) {
    uint32_t bits = 0;
    if (absl::SimpleHexAtoi(*text, &bits) && std::isnan(std::bit_cast<float>(bits))) return std::bit_cast<float>(bits);
  }
  ASSIGN_OR_RETURN(const double wide, ReadDouble(json));
  const auto narrow = static_cast<float>(wide);
  if (std::isinf(narrow) && !std::isinf(wide)) return Invalid(json.Describe(), " is out of range for float32");
  return narrow;
}

absl::StatusOr<std::string> ReadBase64(const Json& json) {
  const auto* text = json.As<std::string>();
  if (text == nullptr) return Expected("a string", json);
  std::string bytes;
  if (!absl::Base64Unescape(*text, &bytes)) return Invalid("this is not valid base64");
  return bytes;
}

absl::StatusOr<std::string> ReadText(const Json& json) {
  if (const auto* text = json.As<std::string>()) return *text;
  const Json* encoded = json.Find("base64");
  if (encoded == nullptr || json.As<Json::Object>()->size() != 1) return Expected("a string", json);
  return ReadBase64(*encoded);
}

absl::StatusOr<DataType> ReadDataType(const Json& json) {
  const auto* name = json.As<std::string>();
  if (const std::optional<DataType> type = name != nullptr ? DataTypeNamed(*name) : std::nullopt) return *type;
  return Expected(R"(an element type such as "float32", "int64" or "bool")", json);
}

absl::StatusOr<std::vector<std::pair<std::string, const Json*>>> ReadPairs(const Json& json) {
  using Pair = std::pair<std::string, const Json*>;
  if (json.As<Json::List>() != nullptr) {
    return ReadList(json, [](const Json& item) -> absl::StatusOr<Pair> {
      const auto* pair = item.As<Json::List>();
      if (pair == nullptr || pair->size() != 2) return Expected("a [key, value] pair", item);
      ASSIGN_OR_RETURN(std::string key, ReadText(pair->front()));
      return Pair(std::move(key), &pair->back());
    });
  }
  if (json.As<Json::Object>() == nullptr) return Expected("an object", json);
  std::vector<Pair> pairs;
  absl::flat_hash_set<absl::string_view> seen;
  for (const Json::Member& member : *json.As<Json::Object>()) {
    if (!seen.insert(member.key).second) return Invalid("key ", Quoted(member.key), " is given twice");
    pairs.emplace_back(member.key, &member.value);
  }
  return pairs;
}

absl::StatusOr<std::vector<std::pair<std::string, std::string>>> ReadTextPairs(const Json& json) {
  ASSIGN_OR_RETURN(const auto pairs, ReadPairs(json));
  std::vector<std::pair<std::string, std::string>> texts;
  for (const auto& [key, value] : pairs) {
    if (value->is_null()) continue;
    absl::StatusOr<std::string> text = ReadText(*value);
    if (!text.ok()) return At(Quoted(key), text.status());
    texts.emplace_back(key, *std::move(text));
  }
  return texts;
}

absl::Status CheckVersion(const Json& json, int64_t newest) {
  const Json* member = json.Find("version");
  if (member == nullptr || member->is_null()) return absl::OkStatus();
  const absl::StatusOr<int64_t> version = ReadInt(*member);
  if (!version.ok() || *version < 1) return At(Quoted("version"), Expected("a positive integer", *member));
  if (*version <= newest) return absl::OkStatus();
  return Unsupported("format version ", *version, " needs a newer untwist; this one reads version ", newest);
}

std::string DescribeItem(absl::string_view role, size_t index, const Json& json) {
  const auto text_at = [&](absl::string_view key) {
    const Json* member = json.Find(key);
    return member != nullptr ? ReadText(*member).value_or("") : "";
  };
  Node node{text_at("op")};
  node.name = text_at("name");
  if (role == "node" && !node.op.empty()) return DescribeNode(node, index);
  return absl::StrCat(role, " ", index, node.name.empty() ? "" : absl::StrCat(" ", Quoted(node.name)));
}

absl::StatusOr<Ints> ReadInts(const Json& json) { return ReadList(json, ReadInt); }

absl::StatusOr<std::vector<std::string>> ReadTexts(const Json& json) { return ReadList(json, ReadText); }

Fields::Fields(const Json& json) : json_(json) {
  if (json.As<Json::Object>() == nullptr) status_ = Expected("an object", json);
}

void Fields::ReadName(absl::string_view key, std::string& out, Extras::Quirk empty, Extras& extras) {
  std::optional<std::string> name;
  Read(key, name, ReadText);
  out = extras.Note(std::move(name), empty);
}

void Fields::ReadExtras(Extras& extras) {
  Read("doc", extras.doc, ReadText);
  Read("metadata", extras.metadata, ReadTextPairs);
  Read("unknown", extras.unknown, ReadBase64);
}

const Json* Fields::Use(absl::string_view key) {
  keys_.push_back(key);
  const Json* member = status_.ok() ? json_.Find(key) : nullptr;
  return member != nullptr && !member->is_null() ? member : nullptr;
}

void Fields::Require(absl::string_view key) {
  if (!json_.Has(key)) Fail(Invalid("key ", Quoted(key), " is missing"));
}

absl::Status Fields::Finish() const {
  if (json_.As<Json::Object>() == nullptr) return status_;
  for (const Json::Member& member : *json_.As<Json::Object>()) {
    if (std::find(keys_.begin(), keys_.end(), member.key) == keys_.end()) {
      return Invalid("unknown key ", Quoted(member.key), "; the keys here are ", absl::StrJoin(keys_, ", "));
    }
    if (json_.Find(member.key) != &member.value) return Invalid("key ", Quoted(member.key), " is given twice");
  }
  return status_;
}

}  // namespace untwist::internal
