// A node's sharding specs, which are among its unknown fields, name its inputs and outputs. In memory they hold
// positions instead, so that they follow any rename.
#pragma once

#include "ir/graph.h"

namespace untwist::internal {

// For a node that has just been read.
void BindShardingSpecs(Node& node);

// The extras of `node`, in which the specs have the names that are now at their positions.
Extras ExtrasToWrite(const Node& node);

}  // namespace untwist::internal
