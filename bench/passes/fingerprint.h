// Recognizes a graph that has been seen before.
#pragma once

#include <cstddef>

#include "bench/passes/greedy/draft.h"

namespace untwist::internal {

// How much of a large constant is read.
enum class Reading { kSample, kWhole };

// A hash that ignores the order of the nodes and the names of inner values. It holds within one run of the program.
size_t Fingerprint(const Draft& draft, Reading reading);

}  // namespace untwist::internal
