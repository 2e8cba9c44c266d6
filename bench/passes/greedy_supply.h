// Greedy ways to choose from untwist's own e-graph, in place of its solver. In a problem of layouts, a maker needs only
// goods of earlier makers, and its option 0 is to stay idle.
#pragma once

#include "extract/choose/supply.h"

namespace untwist::internal {

// The usual extractor: each good gets the cheapest tree that makes it, so that what is shared counts once for each use.
Supply SolveBottomUp(const SupplyProblem& problem);

// Starts from the input, and rewrites one operator at a time for as long as that lowers the cost of the whole graph.
Supply SolveByDescent(const SupplyProblem& problem);

}  // namespace untwist::internal
