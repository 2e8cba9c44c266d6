// Marks the names of nodes and the declarations that untwist supplies. JSON, which people read, leaves them out.
#pragma once

#include <cstdint>

#include "ir/graph.h"

namespace untwist::internal {

inline constexpr uint8_t kSupplied = 0x80;  // A bit of Extras::quirks.

inline void MarkSupplied(Extras& extras) { extras.quirks |= kSupplied; }
inline bool IsSupplied(const Extras& extras) { return (extras.quirks & kSupplied) != 0; }

}  // namespace untwist::internal
