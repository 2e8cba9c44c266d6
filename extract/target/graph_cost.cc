#include "extract/target/graph_cost.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "extract/target/patterns.h"
#include "extract/target/quantized_units.h"
#include "ir/flow/body.h"
#include "ir/operation.h"

namespace untwist::internal {
namespace {

// A model that strides over its input is not meant for one so small that nothing is left of it.
constexpr double kLeastTypicalSize = 7;
constexpr int64_t kLargestTypicalSize = 1 << 14;

class GraphPricer {
 public:
  GraphPricer(const Model& model, const Inference& inference, const CostModel& costs)
      : model_(model), inference_(inference), costs_(costs), patterns_(FindPatterns(model, inference, costs)) {}

  double Price(std::vector<double>* by_node = nullptr) && {
    double total = 0;
    for (const Constant& constant : model_.graph.constants) {
      // The default of an input stays whatever we do.
      if (inference_.values.at(constant.name).tensor) total += Store(constant.name);
    }
    for (const int index : inference_.order) {
      const Node& node = model_.graph.nodes[index];
      const double price = PriceNode(node) + CostOfBodies(model_, inference_, node, costs_);
      if (by_node != nullptr) (*by_node)[index] = price;
      total += price;
    }
    for (const OpenUnit& unit : FindOpenUnits(model_, inference_)) {
      const Value& value = inference_.values.at(model_.graph.nodes[unit.node].outputs[0]);
      const double price = PriceOfPair(value.type, Product(ShapeOf(value)), costs_);
      if (by_node != nullptr) (*by_node)[unit.node] += price;
      total += price;
    }
    return total;
  }

 private:
  double Store(const std::string& name) {
    weights_.insert(name);
    return costs_.OfStoring(static_cast<double>(inference_.values.at(name).tensor->StoredBytes()));
  }

  double PriceOfBreak(const std::string& value) const {
    const auto found = patterns_.find(value);
    return found == patterns_.end() ? 0 : found->second;
  }

  double PriceNode(const Node& node) {
    if (node.Is("Constant") && node.outputs.size() == 1 && !node.outputs[0].empty() &&
        inference_.values.at(node.outputs[0]).tensor) {
      return Store(node.outputs[0]);
    }
    const NodeUse use(node, inference_, model_.opset());
    if (const std::optional<Layout> layout = use.Rearrangement()) {
      if (weights_.contains(node.inputs[0])) weights_.insert(node.outputs[0]);
      const Value& value = inference_.values.at(node.outputs[0]);
      const double broken = PriceOfBreak(node.outputs[0]);
      if (!layout->is_identity()) return broken + costs_.OfView(value.type, *layout);
      const double reshape = broken + costs_.OfReshape(value.type, Product(*value.shape));
      if (!node.Is("Transpose")) return reshape;
      // A Transpose copies even where it moves nothing, and stores a permutation as a Reshape does its target.
      return reshape + std::ceil(costs_.written_byte * costs_.Bytes(value.type, Product(*value.shape))) +
             costs_.OfStoring(static_cast<double>(sizeof(int64_t) * value.shape->size()));
    }
    std::optional<NodeUse::Bound> bound = use.Movable();
    if (!bound) bound = use.Fixed();
    std::vector<bool> weights(bound->operation.operands);
    for (size_t port = 0; port < weights.size(); ++port) weights[port] = weights_.contains(bound->names[port]);
    if (!bound->operation.distinct && std::find(weights.begin(), weights.end(), false) == weights.end()) {
      weights_.insert(node.outputs.begin(), node.outputs.end());
    }
    return costs_.OfOperation(bound->operation, weights) +
           (BreaksPattern(bound->operation) ? PriceOfBreak(node.outputs[0]) : 0);
  }

  const Model& model_;
  const Inference& inference_;
  const CostModel& costs_;
  const BreakPrices patterns_;
  absl::flat_hash_set<std::string> weights_;
};

CostModel WithInputSizes(CostModel costs, const Model& model, const Inference& inference) {
  constexpr int64_t kBatch = 2;
  for (const bool first : {false, true}) {
    for (const Declaration& input : model.graph.inputs) {
      const Shape& shape = ShapeOf(inference.values.at(input.name));
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if ((axis == 0) != first) continue;
        shape[axis].ForEachSymbol(
            [&](const Dim::Atom& symbol) { costs.sizes.try_emplace(symbol.name, first ? kBatch : costs.other_size); });
      }
    }
  }
  return costs;
}

}  // namespace

double CostOf(const Model& model, const Inference& inference, const CostModel& costs) {
  return GraphPricer(model, inference, costs).Price();
}

std::vector<double> CostsOfNodes(const Model& model, const Inference& inference, const CostModel& costs) {
  std::vector<double> by_node(model.graph.nodes.size());
  GraphPricer(model, inference, costs).Price(&by_node);
  return by_node;
}

double CostOfBodies(const Model& model, const Inference& inference, const Node& node, const CostModel& costs) {
  double total = 0;
  for (const Attribute& attribute : node.attributes) {
    const auto* graph = std::get_if<GraphPtr>(&attribute.value);
    if (graph == nullptr) continue;
    double paid = 0;  // For the constants that it captures, which are stored out here.
    const auto lend = [&](const std::string& /*name*/, const Tensor& tensor) {
      paid += costs.OfStoring(static_cast<double>(tensor.StoredBytes()));
      return true;
    };
    if (const absl::StatusOr<Body> body = Detach(model, inference, node, *graph, lend); body.ok()) {
      total += CostOf(body->model, body->inference, WithTypicalSizes(costs, body->model, body->inference)) - paid;
    }
  }
  return total;
}

CostModel WithTypicalSizes(CostModel costs, const Model& model, const Inference& inference) {
  constexpr int64_t kGrowth = 4;
  CostModel largest = costs;
  largest.other_size = std::max(costs.other_size, kLargestTypicalSize);
  largest = WithInputSizes(std::move(largest), model, inference);
  absl::flat_hash_set<Dim> growing;
  for (const auto& [name, value] : inference.values) {
    for (const Dim& dim : ShapeOf(value)) {
      if (!dim.is_constant() && !dim.is_unknown() && largest.Typical(dim) >= kLeastTypicalSize) growing.insert(dim);
    }
  }
  for (;; costs.other_size *= kGrowth) {
    CostModel sized = WithInputSizes(costs, model, inference);
    const auto is_tiny = [&](const Dim& dim) { return sized.Typical(dim) < kLeastTypicalSize; };
    if (costs.other_size >= kLargestTypicalSize || std::ranges::none_of(growing, is_tiny)) return sized;
  }
}

}  // namespace untwist::internal
