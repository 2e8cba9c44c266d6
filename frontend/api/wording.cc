#include "frontend/api/wording.h"

#include <iterator>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace untwist::internal {
namespace {

// The length of the character at the start of `text`, or 0 if that is a control character or not UTF-8.
size_t PrintableLength(absl::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first >= 0x20 && first != 0x7f ? 1 : 0;
  const size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc0 || first > 0xf4 || text.size() < length) return 0;
  uint32_t code = first & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr uint32_t kLowest[] = {0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLowest[length - 2] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

}  // namespace

std::string Grouped(double number) {
  std::string text = absl::StrFormat("%.0f", number);
  const int sign = text[0] == '-' ? 1 : 0;
  for (auto at = std::ssize(text) - 3; at > sign; at -= 3) text.insert(at, ",");
  return text;
}

std::string InBytes(double bytes) {
  if (bytes < 1000) return absl::StrFormat("%.0f B", bytes);
  constexpr const char* kUnits[] = {"kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (bytes /= 1000; bytes >= 999.95 && unit + 1 < std::size(kUnits); bytes /= 1000) ++unit;
  return absl::StrFormat("%.1f %s", bytes, kUnits[unit]);
}

std::string Counted(int64_t count, absl::string_view noun) {
  return absl::StrCat(Grouped(static_cast<double>(count)), " ", noun, count == 1 ? "" : "s");
}

std::string Printable(absl::string_view text) {
  std::string result;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) absl::StrAppendFormat(&result, "\\x%02x", static_cast<unsigned char>(text[0]));
    result.append(text.data(), length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

}  // namespace untwist::internal
