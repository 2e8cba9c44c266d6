// Users' text inside a string of another format.
#pragma once

#include <cstddef>
#include <string>

#include "absl/strings/string_view.h"

namespace untwist::egraph::internal {

// The bytes of the first character of `text`, which is not empty, or 0 if they are not UTF-8.
inline size_t Utf8Length(absl::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // These limits shut out overlong forms, surrogates, and what lies past U+10FFFF.
  if (byte(1) < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
  if (byte(1) > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

// In double quotes, with `escape(char)` in place of each ASCII character, and U+FFFD of each byte that is not UTF-8.
template <typename Escape>
std::string Quote(absl::string_view text, const Escape& escape) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const size_t length = Utf8Length(text);
    quoted += length == 1 ? escape(text[0]) : length == 0 ? "\xEF\xBF\xBD" : std::string(text.substr(0, length));
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return quoted + '"';
}

}  // namespace untwist::egraph::internal
