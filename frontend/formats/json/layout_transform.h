// LayoutTransform, which changes between layouts named as in TVM: NHWC, NCHW4c, OIHW4i4o. A capital is an axis, and a
// number with its small letter is a block cut from the inside of that axis.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/dim.h"
#include "ir/graph.h"

namespace untwist::internal {

// A chain of Reshapes and Transposes, or one Identity, that does what `node` does to an input of `shape`. The nodes
// have no inputs or outputs, and a Reshape has its target as the attribute "shape". A target holds -1 only for an axis
// whose blocks change and whose size is not fixed.
absl::StatusOr<std::vector<Node>> LayoutTransformSteps(const Node& node, const std::optional<Shape>& shape);

}  // namespace untwist::internal
