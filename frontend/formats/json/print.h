// Writing typed values as JSON text: the counterparts of the readers in fields.h.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/string_view.h"
#include "ir/graph.h"

namespace untwist::internal {

std::string PrintInt(int64_t value);

// The fewest digits that read back as the same bits, and never as an integer. A double loses the payload of a NaN.
std::string PrintFloat(float value);
std::string PrintDouble(double value);

std::string PrintBase64(absl::string_view bytes);
std::string PrintText(absl::string_view text);

// From keys and the JSON of their values: an object, or a list of pairs if a key repeats or is not UTF-8.
std::string PrintPairs(const std::vector<std::pair<std::string, std::string>>& pairs);
std::string PrintTextPairs(std::vector<std::pair<std::string, std::string>> pairs);

// A list on one line.
template <typename T, typename Print>
std::string PrintList(const std::vector<T>& items, Print print) {
  const auto append = [&](std::string* out, const T& item) { *out += print(item); };
  return absl::StrCat("[", absl::StrJoin(items, ", ", append), "]");
}

// A list with a line for each item. `indent` is that of the line on which it opens.
template <typename T, typename Print>
std::string PrintLines(const std::vector<T>& items, int indent, Print print) {
  if (items.empty()) return "[]";
  const std::string line = absl::StrCat("\n", std::string(indent, ' '));
  const auto append = [&](std::string* out, const T& item) { absl::StrAppend(out, line, "  ", print(item)); };
  return absl::StrCat("[", absl::StrJoin(items, ",", append), line, "]");
}

// An object, built member by member.
class ObjectText {
 public:
  // All on one line.
  ObjectText() = default;

  // With a line for each member. `indent` is that of the line on which it opens.
  explicit ObjectText(int indent) : line_(absl::StrCat("\n", std::string(indent, ' '))) {}

  void Add(absl::string_view key, absl::string_view json);

  // These add nothing for what is missing.
  void AddText(absl::string_view key, const std::optional<std::string>& text);
  void AddName(absl::string_view key, const std::string& name, Extras::Quirk empty, const Extras& extras);
  void AddExtras(const Extras& extras, absl::string_view prefix = "");

  std::string Finish() &&;

 private:
  std::string line_;
  std::string text_ = "{";
};

}  // namespace untwist::internal
