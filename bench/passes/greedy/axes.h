// How an operator is restated when the axes of its data are in another order.
#pragma once

#include <optional>
#include <vector>

#include "bench/passes/greedy/draft.h"

namespace untwist::internal {

struct AxisMap {
  std::vector<int> operands;  // The inputs that are data. They have `rank` axes, or broadcast to that many.
  int64_t rank;
  Ints sources;  // For each axis of the results, the axis of the data that it comes from, or -1 if it is new.
};

// Nothing if no transpose can pass the node.
std::optional<AxisMap> AxisMapOf(const Draft& draft, const Node& node);

// Axis i of the restated node's data is axis `data[i]` of the original's, and likewise for the results.
struct AxisOrder {
  Ints data;
  Ints results;
};

// The order that goes with one half. Axes that only the other half has stay where they are.
AxisOrder OrderFromData(const AxisMap& map, const Ints& data);
std::optional<AxisOrder> OrderFromResults(const AxisMap& map, const Ints& results);

// `node` with its axes, pads and the like in `order`. It still names the old data. Nothing if those are not constant.
std::optional<Node> Restated(Draft& draft, Node node, const AxisOrder& order);

}  // namespace untwist::internal
