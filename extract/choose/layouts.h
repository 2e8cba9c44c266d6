// The first stage of extraction: which operators run, and in which layouts.
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "extract/choose/plan.h"
#include "extract/choose/priced_egraph.h"
#include "extract/choose/supply.h"

namespace untwist::internal {

struct LayoutChoice {
  Plan plan;
  bool is_exact;
  double cost;   // Without Reshapes and the arithmetic on sizes.
  int64_t work;  // The solver's.
};

// Whether a View, and whether an operator, may make the class. What is left empty allows everything.
struct Allowed {
  std::function<bool(Id)> view;
  std::function<bool(Id, Term)> operation;
};

// In the problem given to `solve`, a maker needs only goods of earlier ones.
absl::StatusOr<LayoutChoice> ChooseLayouts(const PricedEGraph& priced, const SupplySolver& solve,
                                           const Allowed& allowed);

}  // namespace untwist::internal
