// Numbers and names, as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// "1,234,567"
std::string Grouped(double number);

// "812 B" or "4.7 MB"
std::string InBytes(double bytes);

// "320 ns" or "14.8 ms"
std::string InTime(double nanoseconds);

// "812" or "4.7 G"
std::string InUnits(double count);

// "-12.5%". Empty if there was nothing before.
std::string InPercent(double before, double after);

// "a, b and c"
std::string Enumerated(const std::vector<std::string>& items);

// `text` in lines of at most 120 columns, as far as its words allow, of which the first starts with `lead` and the
// others with as many spaces.
std::string Wrapped(absl::string_view lead, absl::string_view text);

// `text` as one word of a shell command.
std::string ShellWord(absl::string_view text);

// "1 node" or "1,200 nodes"
std::string Counted(int64_t count, absl::string_view noun);

// `text` with control characters and bytes that are not UTF-8 escaped, as in \x1b.
std::string Printable(absl::string_view text);

}  // namespace untwist::internal
