// A cost that no graph in an e-graph is below.
#pragma once

#include "extract/budget.h"
#include "extract/choose/priced_egraph.h"

namespace untwist::internal {

// It holds also for the graphs that `ChooseLayouts` does not consider. It counts no Reshapes, no arithmetic on sizes
// and no lists of axes. No work goes into raising it past `enough`.
double LowerBound(const PricedEGraph& priced, double enough, const Deadline& deadline);

}  // namespace untwist::internal
