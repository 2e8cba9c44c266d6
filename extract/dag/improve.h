// Local search: swaps one node of a choice at a time, and counts what that frees and what it newly needs.
#pragma once

#include <vector>

#include "extract/dag/budget.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// `chosen` has a node for every class, needed or not, and no cycle. The result is a choice that costs no more.
Nodes Improve(const Instance& instance, std::vector<int> chosen, Budget& budget);

}  // namespace untwist::dag::internal
