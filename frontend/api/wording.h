// Numbers and names, as people read them.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// "1,234,567"
std::string Grouped(double number);

// "812 B" or "4.7 MB"
std::string InBytes(double bytes);

// "1 node" or "1,200 nodes"
std::string Counted(int64_t count, absl::string_view noun);

// `text` with control characters and bytes that are not UTF-8 escaped, as in \x1b.
std::string Printable(absl::string_view text);

}  // namespace untwist::internal
