// From a saturated e-graph to the cheapest graph in it.
#pragma once

#include <set>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "extract/budget.h"
#include "extract/choose/plan.h"
#include "extract/choose/priced_egraph.h"
#include "extract/choose/supply.h"
#include "ir/model.h"

namespace untwist::internal {

// What a user should know of a result.
struct Caveats {
  Hazards hazards;                     // Those that it brings in.
  std::set<std::string> approximated;  // The operators that it computes only roughly.
  bool fuses_attention = false;

  void Add(const Caveats& other);
};

struct Extraction {
  Model model;
  Plan plan;      // What `model` was emitted from.
  bool is_exact;  // Whether the solver found the optimum of the layouts and, given those, of the shapes.
  Caveats caveats;
  absl::flat_hash_map<std::pair<int, Shape>, std::string> names;  // In `model`, of the plan's buffers in their shapes.
};

// Unimplemented if the opset cannot spell the result. `solve_layouts`, if given, replaces our own choice of layouts.
absl::StatusOr<Extraction> Extract(const PricedEGraph& priced, SearchBudget& budget, const SupplySolver& solve_layouts);

}  // namespace untwist::internal
