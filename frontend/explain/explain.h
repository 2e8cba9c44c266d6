// Optimizes a graph and says why the result is as it is.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "frontend/driver/optimize.h"
#include "frontend/explain/explanation.h"
#include "frontend/explain/pairing.h"

namespace untwist::internal {

struct Explained {
  Optimized optimized;  // As from Optimize.
  Explanation explanation;
  std::vector<PairedGraphs> pairings;
};

// Takes a few times as long as Optimize: it searches again from the result, so that every reason names that graph's
// nodes, and once more for each piece of advice.
absl::StatusOr<Explained> Explain(const Model& model, const Options& options = {});

}  // namespace untwist::internal
