// Puts new nodes and constants behind the interface of a model.
#pragma once

#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// `model` with the nodes and constants of `body`. A name that both define must be the same tensor in both. Inputs keep
// their defaults, and the declarations of values that remain are kept where they are not stale.
Model WithBody(const Model& model, const Inference& inference, Graph body);

}  // namespace untwist::internal
