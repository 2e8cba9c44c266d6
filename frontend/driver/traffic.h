// How much data a graph copies.
#pragma once

#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// The bytes that `node` writes if it computes nothing, at the typical sizes of `costs`.
double MovedBytes(const Node& node, const Inference& inference, const CostModel& costs);

// The sum of that over the main graph.
double MovedBytes(const Model& model, const Inference& inference, const CostModel& costs);

}  // namespace untwist::internal
