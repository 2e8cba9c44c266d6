// Sets of operators, as rules name them: "Clip|Relu".
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// Whether `name` is one of `names`.
constexpr bool IsAmong(absl::string_view name, absl::string_view names) {
  for (size_t first = 0; !name.empty() && first + name.size() <= names.size(); ++first) {
    const size_t end = first + name.size();
    if (names[first] == name[0] && (end == names.size() || names[end] == '|') &&
        (first == 0 || names[first - 1] == '|') && names.substr(first, name.size()) == name)
      return true;
  }
  return false;
}

// Each name also sets one of 64 bits, by a hash of its ends and its length, so that a glance at a class mostly shows
// that it has none of them. The text must outlive this.
struct OperatorNames {
  // NOLINTBEGIN(google-explicit-constructor)
  constexpr OperatorNames(absl::string_view names) : text(names) {
    for (size_t first = 0, end = 1; end <= text.size(); ++end) {
      if (end < text.size() && text[end] != '|') continue;
      if (first < end) bits |= uint64_t{1} << ((5 * text[first] + 3 * text[end - 1] + 11 * (end - first)) % 64);
      first = end + 1;
    }
  }
  constexpr OperatorNames(const char* names) : OperatorNames(absl::string_view(names)) {}
  OperatorNames(const std::string& names) : OperatorNames(absl::string_view(names)) {}
  // NOLINTEND(google-explicit-constructor)

  absl::string_view text;
  uint64_t bits = 0;
};

}  // namespace untwist::internal
