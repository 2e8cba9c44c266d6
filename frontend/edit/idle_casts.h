// Removes the Casts that a change of types has left with nothing to do.
#pragma once

#include "ir/graph.h"
#include "ir/infer_scopes.h"

namespace untwist::internal {

// `graph` without the Casts to their operand's own type, in bodies too. `scope` is of `graph`, in which no subgraph may
// define a name of a graph around it.
Graph WithoutIdleCasts(Graph graph, const InferredScope& scope);

}  // namespace untwist::internal
