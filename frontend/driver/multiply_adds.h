// How much arithmetic a node does.
#pragma once

#include "extract/target/cost_model.h"
#include "ir/infer.h"

namespace untwist::internal {

// Those of a matrix product, a convolution, a recurrent layer or attention, or of a user's operator that is defined by
// them, at the typical sizes of `costs`. Any other node has none.
double MultiplyAdds(const Node& node, const Inference& inference, const CostModel& costs);

}  // namespace untwist::internal
