// The name of an e-class.
#pragma once

#include <cstdint>
#include <limits>

namespace untwist::egraph {

// Class ids count up from 0 in order of creation. After a union, the canonical id of the class may be either one.
using Id = uint32_t;

inline constexpr Id kNoId = std::numeric_limits<Id>::max();

}  // namespace untwist::egraph
