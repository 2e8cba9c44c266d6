// The nodes that each step of a plan could be, which differ in the shapes that they read and write.
#pragma once

#include <vector>

#include "extract/budget.h"
#include "extract/choose/origins.h"
#include "extract/choose/plan.h"
#include "extract/choose/priced_egraph.h"
#include "extract/target/cost_model.h"

namespace untwist::internal {

struct StepForm {
  Spelling spelling;             // Its ports are the step's operands, then its results.
  const Node* origin = nullptr;  // The input's node, if this is it.
  Hazards hazards;               // Those that its shapes bring in.
};

// For each step at least one form, the input's first. Shapes spread from what is fixed, and from the input's nodes,
// through every step that can take them. A leaf has only the shape of its result. Past the deadline, they
// spread only to steps that have no form yet.
std::vector<std::vector<StepForm>> ListForms(const Plan& plan, const PricedEGraph& priced, const Deadline& deadline);

}  // namespace untwist::internal
