// The axes of an operation, cut to fit another shape of one of its ports.
#pragma once

#include <optional>
#include <vector>

#include "ir/signature.h"

namespace untwist::internal {

struct AxisPiece {
  Axis axis;
  int dimension = -1;  // That of the shape which it is part of, unless the port lacks it.
};

// Nothing if `shape` and the axes on `port` have no common refinement, or that would cut an axis which is not free.
std::optional<std::vector<AxisPiece>> CutAxes(const Axes& axes, int port, const Shape& shape);

Axes AxesOf(const std::vector<AxisPiece>& pieces);

// Whether the inputs of the graph have each symbol, so that the size can be had whatever an operator reads.
bool IsFromInputs(const Dim& size);

}  // namespace untwist::internal
