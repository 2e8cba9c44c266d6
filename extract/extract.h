// From a saturated e-graph to the cheapest graph in it.
#pragma once

#include "absl/status/statusor.h"
#include "extract/choose/plan.h"
#include "extract/choose/supply.h"
#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"
#include "rules/language/load.h"

namespace untwist::internal {

struct Extraction {
  Model model;
  double lower_bound;  // No graph in the e-graph costs less.
  bool is_optimal;     // Whether both the layouts and, given those, the shapes were chosen exactly.
  Plan plan;           // What `model` was emitted from.
  double reshapes;     // What the choice of shapes added to the cost of the layouts.
};

// `loaded` came from `input` and `inference`. Unimplemented if the opset cannot spell the result. `solve_layouts`, if
// given, replaces our own choice of layouts.
absl::StatusOr<Extraction> Extract(const Model& input, const Inference& inference, const Loaded& loaded,
                                   const CostModel& costs, const SupplySolver& solve_layouts);

}  // namespace untwist::internal
