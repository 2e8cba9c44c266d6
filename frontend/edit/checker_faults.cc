#include "frontend/edit/checker_faults.h"

#include <algorithm>

#include "ir/attributes.h"
#include "ir/ops/window.h"

namespace untwist::internal {
namespace {

// Of the value `names[0]`. Empty unless it is in the main graph and has a known rank.
Shape SpatialSizesOf(const std::vector<std::string>& names, const Inference& inference) {
  const auto found = names.empty() ? inference.values.end() : inference.values.find(names[0]);
  const bool has_some = found != inference.values.end() && found->second.shape && found->second.shape->size() > 2;
  return has_some ? Spatial(*found->second.shape) : Shape();
}

bool Misleads(const Node& node, int64_t opset, const Inference& inference) {
  if (opset < 11 && (node.Is("Squeeze") || node.Is("Unsqueeze"))) {
    const Ints axes = node.GetOr("axes", Ints());
    return std::ranges::any_of(axes, [](int64_t axis) { return axis < 0; }) ||
           (node.Is("Squeeze") && !std::ranges::is_sorted(axes));
  }
  if (node.Is("ConvTranspose")) {
    const Ints sizes = node.GetOr("output_shape", Ints());
    if (sizes.empty()) return PadsAutomatically(node) && !IsAll(node, "output_padding", 0);
    const Shape given = SpatialSizesOf(node.inputs, inference);
    const auto grows = [](const Dim& from, int64_t to) { return !from.is_constant() || from.constant() <= to; };
    return given.size() == sizes.size() && !std::ranges::equal(given, sizes, grows);
  }
  // A window that is longer than the padded input.
  if (node.GetOr<int64_t>("ceil_mode", 0) != 0)
    return std::ranges::count(SpatialSizesOf(node.outputs, inference), 0) > 0;
  return false;
}

bool AnyMisleads(const std::vector<Node>& nodes, int64_t opset, const Inference& inference) {
  return std::ranges::any_of(nodes, [&](const Node& node) {
    const auto has_one = [&](const Graph* inner) { return AnyMisleads(inner->nodes, opset, inference); };
    return Misleads(node, opset, inference) || std::ranges::any_of(SubgraphsOf(node), has_one);
  });
}

}  // namespace

bool MisleadsChecker(const Model& model, const Inference& inference) {
  const auto has_one = [&](const Function& function) {
    return AnyMisleads(function.nodes, model.opset(), Inference());
  };
  return AnyMisleads(model.graph.nodes, model.opset(), inference) || std::ranges::any_of(model.functions, has_one);
}

}  // namespace untwist::internal
