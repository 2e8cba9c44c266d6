#include "frontend/formats/json/print.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "frontend/formats/json/syntax.h"

namespace untwist::internal {
namespace {

template <typename T>
std::string Shortest(T value) {
  char digits[32];
  std::string text(digits, std::to_chars(digits, std::end(digits), value).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

}  // namespace

std::string PrintInt(int64_t value) { return absl::StrCat(value); }

std::string PrintDouble(double value) {
  if (std::isfinite(value)) return Shortest(value);
  return absl::StrCat("\"", std::signbit(value) ? "-" : "", std::isnan(value) ? "nan" : "inf", "\"");
}

std::string PrintFloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if (std::isnan(value) && bits << 1 != std::bit_cast<uint32_t>(std::numeric_limits<float>::quiet_NaN()) << 1) {
    return absl::StrCat("\"0x", absl::Hex(bits), "\"");
  }
  if (!std::isfinite(value)) return PrintDouble(value);
  // Readers round to a double first, which takes a very few short notations to the wrong float.
  std::string text = Shortest(value);
  double read = 0;
  return absl::SimpleAtod(text, &read) && static_cast<float>(read) == value ? text : PrintDouble(value);
}

std::string PrintBase64(absl::string_view bytes) { return absl::StrCat("\"", absl::Base64Escape(bytes), "\""); }

std::string PrintText(absl::string_view text) {
  std::optional<std::string> literal = StringLiteral(text);
  return literal.has_value() ? *std::move(literal) : absl::StrCat("{\"base64\": ", PrintBase64(text), "}");
}

std::string PrintPairs(const std::vector<std::pair<std::string, std::string>>& pairs) {
  absl::flat_hash_set<absl::string_view> seen;
  std::string members;
  for (const auto& [key, json] : pairs) {
    const std::optional<std::string> literal = StringLiteral(key);
    if (!literal.has_value() || !seen.insert(key).second) {
      return PrintList(
          pairs, [](const auto& pair) { return absl::StrCat("[", PrintText(pair.first), ", ", pair.second, "]"); });
    }
    absl::StrAppend(&members, members.empty() ? "" : ", ", *literal, ": ", json);
  }
  return absl::StrCat("{", members, "}");
}

std::string PrintTextPairs(std::vector<std::pair<std::string, std::string>> pairs) {
  for (auto& pair : pairs) pair.second = PrintText(pair.second);
  return PrintPairs(pairs);
}

void ObjectText::Add(absl::string_view key, absl::string_view json) {
  const bool first = text_.size() == 1;
  absl::StrAppend(&text_, first ? "" : ",", line_, !line_.empty() ? "  " : first ? "" : " ", "\"", key, "\": ", json);
}

void ObjectText::AddText(absl::string_view key, const std::optional<std::string>& text) {
  if (text.has_value()) Add(key, PrintText(*text));
}

void ObjectText::AddName(absl::string_view key, const std::string& name, Extras::Quirk empty, const Extras& extras) {
  if (extras.HasField(name, empty)) Add(key, PrintText(name));
}

void ObjectText::AddExtras(const Extras& extras, absl::string_view prefix) {
  if (extras.doc.has_value()) Add(absl::StrCat(prefix, "doc"), PrintText(*extras.doc));
  if (!extras.metadata.empty()) Add(absl::StrCat(prefix, "metadata"), PrintTextPairs(extras.metadata));
  if (!extras.unknown.empty()) Add(absl::StrCat(prefix, "unknown"), PrintBase64(extras.unknown));
}

std::string ObjectText::Finish() && {
  absl::StrAppend(&text_, line_, "}");
  return std::move(text_);
}

}  // namespace untwist::internal
