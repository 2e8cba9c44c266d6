// How near two names are, for suggesting the one that was meant.
#pragma once

#include <cstddef>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// Levenshtein's, whatever the case.
size_t EditDistance(absl::string_view a, absl::string_view b);

}  // namespace untwist::internal
