// Which rules took the Transposes of a graph from their places.
#pragma once

#include <vector>

#include "frontend/driver/optimize.h"
#include "frontend/explain/explanation.h"
#include "frontend/explain/makers.h"

namespace untwist::internal {

// One entry for each Transpose of `search.model` that its plan does not have.
std::vector<Removed> ExplainRemoved(const Search& search, const Makers& makers);

}  // namespace untwist::internal
