// From a saturated e-graph to the cheapest graph in it.
#pragma once

#include "absl/status/statusor.h"
#include "extract/budget.h"
#include "extract/choose/plan.h"
#include "extract/choose/priced_egraph.h"
#include "extract/choose/supply.h"
#include "ir/model.h"

namespace untwist::internal {

struct Extraction {
  Model model;
  Plan plan;      // What `model` was emitted from.
  bool is_exact;  // Whether the solver found the optimum of the layouts and, given those, of the shapes.
};

// Unimplemented if the opset cannot spell the result. `solve_layouts`, if given, replaces our own choice of layouts.
absl::StatusOr<Extraction> Extract(const PricedEGraph& priced, SearchBudget& budget, const SupplySolver& solve_layouts);

}  // namespace untwist::internal
