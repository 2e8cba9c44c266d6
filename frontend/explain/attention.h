// Tells which nodes of a graph belong to attention.
#pragma once

#include <vector>

#include "frontend/explain/wiring.h"

namespace untwist::internal {

// Attention is two products of computed tensors with a Softmax between them. For each node, this tells whether it leads
// from a projection to one of those, or rearranges the result of the second.
std::vector<bool> AttentionNodes(const Model& model, const Inference& inference, const Wiring& wiring);

}  // namespace untwist::internal
