// Keeps the names inside subgraphs apart from those of the graph around them.
#pragma once

#include "ir/graph.h"

namespace untwist::internal {

// A subgraph may use a name that `graph` defines only after it. That order does not survive a rewrite, so such values
// of the subgraph get new names. False if one cannot be renamed.
bool RenameShadows(Graph& graph);

}  // namespace untwist::internal
