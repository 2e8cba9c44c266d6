// Keeps declared shapes from leading ONNX Runtime into a fusion that is slower on a CPU.
#pragma once

#include "ir/graph.h"

namespace untwist::internal {

// The runtime makes a SkipLayerNormalization of an Add and the layer normalization that follows, if the Add's operands
// have rank 3 and sizes of the same names. This puts one such name in parentheses, which says the same.
void HideResidualSums(Graph& graph);

}  // namespace untwist::internal
