// How much data a graph copies.
#pragma once

#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// The bytes that one run of the main graph writes with operators that compute nothing, at the typical sizes of `costs`.
double MovedBytes(const Model& model, const Inference& inference, const CostModel& costs);

}  // namespace untwist::internal
