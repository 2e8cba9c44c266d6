// Finds where a graph loses track of a shape, and says how to declare it.
#pragma once

#include <optional>

#include "frontend/driver/optimize.h"
#include "frontend/explain/explanation.h"
#include "frontend/explain/wiring.h"

namespace untwist::internal {

// If an operand of `node` has no known type or rank: the input or node at which that starts.
std::optional<Holder> MissingShapeAt(const Node& node, const Search& search, const Wiring& wiring);

}  // namespace untwist::internal
