// Which classes lie on a common cycle.
#pragma once

#include <vector>

#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// By class: the number of its strongly connected component, or kNone if no root reaches it. No child has a higher
// number than its parent.
std::vector<int> Components(const Instance& instance);

}  // namespace untwist::dag::internal
