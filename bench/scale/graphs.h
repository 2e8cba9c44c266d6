// Graphs of any size that are full of transposes. Each has a little over `nodes` nodes, and is the same on every run.
#pragma once

#include "ir/model.h"

namespace untwist::internal {

// One chain of channels-last residual blocks, each with a convolution between two transposes.
Model DeepGraph(int nodes);

// Short branches that all read one input, each in a layout of its own choice, and all meet in one Concat.
Model WideGraph(int nodes);

// Each step combines the latest value with a random earlier one, in a random layout. The graph has no small cut, so
// its layouts cannot be chosen exactly.
Model DenseGraph(int nodes);

}  // namespace untwist::internal
