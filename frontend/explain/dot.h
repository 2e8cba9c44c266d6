// Draws an e-graph for Graphviz.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "frontend/driver/optimize.h"

namespace untwist::internal {

// Each class is a box around its e-nodes, and those that were chosen are filled. An error if there are too many to
// draw.
absl::StatusOr<std::string> DotOf(const Search& search);

}  // namespace untwist::internal
