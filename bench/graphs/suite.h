// The graphs on which optimizers are compared without a download.
#pragma once

#include <string>
#include <vector>

namespace untwist::internal {

struct NamedGraph {
  std::string name;
  std::string text;  // In the syntax of text_graph.h.
};

// "trap/PIPELINE" is a small graph on which that pipeline loses. "network/..." and "random/..." follow.
std::vector<NamedGraph> Suite();

}  // namespace untwist::internal
