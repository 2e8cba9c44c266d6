#include "frontend/api/wording.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"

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

// `units` go up by thousands.
std::string Scaled(double number, absl::Span<const absl::string_view> units) {
  if (number < 999.5) return absl::StrFormat("%.0f%s", number, units[0]);
  size_t unit = 1;
  for (number /= 1000; number >= 999.95 && unit + 1 < units.size(); number /= 1000) ++unit;
  return absl::StrFormat("%.1f%s", number, units[unit]);
}

}  // namespace

std::string Grouped(double number) {
  std::string text = absl::StrFormat("%.0f", number);
  const int sign = text[0] == '-' ? 1 : 0;
  for (auto at = std::ssize(text) - 3; at > sign; at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string InBytes(double bytes) { return Scaled(bytes, {" B", " kB", " MB", " GB", " TB"}); }
std::string InTime(double nanoseconds) { return Scaled(nanoseconds, {" ns", " us", " ms", " s"}); }
std::string InUnits(double count) { return Scaled(count, {"", " k", " M", " G", " T"}); }

std::string InPercent(double before, double after) {
  if (before == after) return "0%";
  return before == 0 ? "" : absl::StrFormat("%+.1f%%", 100 * (after - before) / before);
}

std::string Enumerated(const std::vector<std::string>& items) {
  if (items.size() < 2) return absl::StrJoin(items, "");
  return absl::StrCat(absl::StrJoin(items.begin(), items.end() - 1, ", "), " and ", items.back());
}

std::string Wrapped(absl::string_view lead, absl::string_view text) {
  constexpr size_t kColumns = 120;
  std::string lines(lead);
  size_t column = lead.size();
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    if (column > lead.size() && column + 1 + word.size() > kColumns) {
      absl::StrAppend(&lines, "\n", std::string(lead.size(), ' '));
      column = lead.size();
    }
    const absl::string_view space = column > lead.size() ? " " : "";
    absl::StrAppend(&lines, space, word);
    column += space.size() + word.size();
  }
  return lines + "\n";
}

std::string ShellWord(absl::string_view text) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_-./:", c); };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(Printable(text), {{"'", "'\\''"}}), "'");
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
