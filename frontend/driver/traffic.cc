#include "frontend/driver/traffic.h"

#include <algorithm>

namespace untwist::internal {

double MovedBytes(const Node& node, const Inference& inference, const CostModel& costs) {
  constexpr absl::string_view kCopies[] = {"Concat",         "DepthToSpace", "Expand", "Gather",
                                           "GatherElements", "GatherND",     "Pad",    "Slice",
                                           "SpaceToDepth",   "Split",        "Tile",   "Transpose"};
  if (std::ranges::none_of(kCopies, [&](absl::string_view op) { return node.Is(op); })) return 0;
  double bytes = 0;
  for (const std::string& name : node.outputs) {
    const auto found = inference.values.find(name);
    if (found == inference.values.end() || !found->second.shape) continue;
    bytes += costs.Bytes(found->second.type, Product(*found->second.shape));
  }
  return bytes;
}

double MovedBytes(const Model& model, const Inference& inference, const CostModel& costs) {
  double bytes = 0;
  for (const Node& node : model.graph.nodes) bytes += MovedBytes(node, inference, costs);
  return bytes;
}

}  // namespace untwist::internal
