// Tells which products of a graph are those of attention.
#pragma once

#include <vector>

#include "frontend/explain/wiring.h"

namespace untwist::internal {

// For each node, whether it is one of the two products of computed tensors that have a Softmax between them.
std::vector<bool> AttentionProducts(const Model& model, const Inference& inference, const Wiring& wiring);

}  // namespace untwist::internal
