// Writes the e-graph of a search for other extractors.
#pragma once

#include <string>

#include "frontend/driver/optimize.h"

namespace untwist::internal {

// In the format of egraph_file.h, with a View between any two members of a family. Reshapes are no e-nodes, so they
// cost nothing there.
std::string ExportEGraph(const Search& search);

}  // namespace untwist::internal
