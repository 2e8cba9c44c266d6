// Undoes the merging of equal constants, for tools that want a weight or bias to have one reader.
#pragma once

#include "ir/model.h"

namespace untwist::internal {

// `result` was optimized from `input`. Each node that both have gets back the initializers that it read in `input`,
// where it now reads an equal one. Subgraphs stay as they are.
void UnshareConstants(const Graph& input, Model& result);

}  // namespace untwist::internal
