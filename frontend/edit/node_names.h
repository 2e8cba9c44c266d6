// Gives each node a name of its own.
#pragma once

#include "ir/model.h"

namespace untwist::internal {

// `model` in which no two nodes share a name, in subgraphs neither. The first node of a name keeps it. A new name is
// like "Reshape_3", and is none that a node of `original` has, since a script may look for that node.
Model WithNamedNodes(Model model, const Graph& original = {});

}  // namespace untwist::internal
