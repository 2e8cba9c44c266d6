// Which of the input's nodes each step of a plan is named after.
#pragma once

#include <vector>

#include "extract/choose/forms.h"
#include "extract/choose/origins.h"
#include "extract/choose/plan.h"

namespace untwist::internal {

// For each step, the node that it is, or whose work it does in another layout, or else the main one of those that were
// fused into it: the Conv of a Conv and a BatchNormalization, say. Null if there is none. The parts of a
// node that was split share it.
std::vector<const Node*> NamesakesOf(const Plan& plan, const std::vector<StepForm>& forms, const Origins& origins);

}  // namespace untwist::internal
