// The first stage of extraction: which operators run, and in which layouts.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "extract/choose/origins.h"
#include "extract/choose/plan.h"
#include "extract/choose/supply.h"
#include "extract/target/cost_model.h"

namespace untwist::internal {

struct LayoutChoice {
  Plan plan;

  // No choice from this e-graph costs less. It leaves out Reshapes and the arithmetic on sizes.
  double lower_bound;
  bool is_optimal;
  double cost;   // Of `plan`, likewise.
  int64_t work;  // The solver's.
};

// Whether a View, and whether an operator, may make the class. What is left empty allows everything.
struct Allowed {
  std::function<bool(Id)> view;
  std::function<bool(Id, Term)> operation;
};

// In the problem given to `solve`, a maker needs only goods of earlier ones. Every constant of the plan has been
// computed.
absl::StatusOr<LayoutChoice> ChooseLayouts(const Origins& origins, const CostModel& costs, const SupplySolver& solve,
                                           const Allowed& allowed = {});

}  // namespace untwist::internal
