// Why the Transposes of a graph are there.
#pragma once

#include <vector>

#include "frontend/driver/optimize.h"
#include "frontend/explain/explanation.h"

namespace untwist::internal {

// One entry for each Transpose of `search.model`, which is the result of an earlier search, dearest first.
std::vector<Remaining> ExplainRemaining(const Search& search, int max_layouts);

}  // namespace untwist::internal
