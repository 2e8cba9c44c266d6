// Where the time and the nodes went.
#pragma once

#include <vector>

#include "frontend/explain/explanation.h"
#include "frontend/explain/pairing.h"

namespace untwist::internal {

// The few causes that account for much of either, most time first. Of an If, the dearer branch counts.
std::vector<Saving> LargeSavings(const std::vector<PairedGraphs>& pairings);

}  // namespace untwist::internal
