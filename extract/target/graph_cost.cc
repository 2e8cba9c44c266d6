#include "extract/target/graph_cost.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "extract/target/patterns.h"
#include "extract/target/quantized_units.h"
#include "ir/attributes.h"
#include "ir/flow/body.h"
#include "ir/operation.h"

namespace untwist::internal {
namespace {

// A model that strides over its input is not meant for one so small that nothing is left of it.
constexpr double kLeastTypicalSize = 7;
constexpr int64_t kLargestTypicalSize = 1 << 14;

// An operand of more floats than this holds data, and not bounds or scales that describe axes.
constexpr int64_t kMostParameters = 16;

class GraphPricer {
 public:
  GraphPricer(const Model& model, const Inference& inference, const CostModel& costs)
      : model_(model),
        inference_(inference),
        costs_(WithReshapedSizes(costs, model, inference)),
        patterns_(FindPatterns(model, inference, costs_)) {}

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
  struct Priced {
    const Node* node = nullptr;
    double price = 0;
    bool breaks_pattern = false;
    bool gives_weights = false;
  };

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
    const Priced priced = PriceOperation(node, use);
    if (priced.gives_weights) weights_.insert(node.outputs.begin(), node.outputs.end());
    return priced.price + (priced.breaks_pattern ? PriceOfBreak(node.outputs[0]) : 0);
  }

  // A network repeats its layers, and to find a node's operation takes far longer than to compare it with another.
  Priced PriceOperation(const Node& node, const NodeUse& use) {
    const bool is_plain =
        use.op() != nullptr && !node.outputs.empty() && !node.outputs[0].empty() && SubgraphsOf(node).empty();
    Priced* last =
        is_plain ? &last_priced_[absl::HashOf(node.op, ShapeOf(inference_.values.at(node.outputs[0])))] : nullptr;
    if (last != nullptr && last->node != nullptr && IsAlike(node, *last->node)) return *last;

    std::optional<NodeUse::Bound> bound = use.Movable();
    if (!bound) bound = use.Fixed();
    const Operation& operation = bound->operation;
    std::vector<bool> weights(operation.operands);
    for (size_t port = 0; port < weights.size(); ++port) weights[port] = weights_.contains(bound->names[port]);
    const Priced priced = {&node, costs_.OfOperation(operation, weights), BreaksPattern(operation),
                           !operation.distinct && std::find(weights.begin(), weights.end(), false) == weights.end()};
    if (last != nullptr) *last = priced;
    return priced;
  }

  // Whether the two are the same operation on the same kinds of operands. The floats of a weight do not matter.
  bool IsAlike(const Node& a, const Node& b) const {
    const auto is_alike = [&](const std::string& left, const std::string& right) {
      if (left.empty() || right.empty()) return left == right;
      const Value& x = inference_.values.at(left);
      const Value& y = inference_.values.at(right);
      if (x.type != y.type || x.shape != y.shape || x.symbolic != y.symbolic ||
          x.tensor.has_value() != y.tensor.has_value())
        return false;
      return !x.tensor || (IsFloat(x.type) && x.tensor->size() > kMostParameters) || *x.tensor == *y.tensor;
    };
    const auto is_weight = [&](const std::string& name) { return weights_.contains(name); };
    return a.op == b.op && a.domain == b.domain && std::ranges::equal(a.inputs, b.inputs, is_alike) &&
           std::ranges::equal(a.inputs, b.inputs, {}, is_weight, is_weight) &&
           std::ranges::equal(a.outputs, b.outputs, is_alike) && SameAttributes(a, b);
  }

  const Model& model_;
  const Inference& inference_;
  const CostModel costs_;
  const BreakPrices patterns_;
  absl::flat_hash_set<std::string> weights_;
  absl::flat_hash_map<size_t, Priced> last_priced_;  // By the hash of an operator and the shape of its result.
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

double CostOf(const Model& model, const Inference& inference, const CostModel& costs, std::vector<double>* by_node) {
  if (by_node != nullptr) by_node->assign(model.graph.nodes.size(), 0);
  return GraphPricer(model, inference, costs).Price(by_node);
}

std::vector<double> CostsOfNodes(const Model& model, const Inference& inference, const CostModel& costs) {
  std::vector<double> by_node;
  CostOf(model, inference, costs, &by_node);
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

CostModel WithReshapedSizes(CostModel costs, const Model& model, const Inference& inference) {
  for (const int index : inference.order) {
    const Node& node = model.graph.nodes[index];
    if (!node.Is("Reshape") || node.inputs.size() != 2 || node.inputs[0].empty() || node.inputs[1].empty() ||
        node.outputs.empty() || node.outputs[0].empty()) {
      continue;
    }
    const std::optional<std::vector<Dim>>& target = inference.values.at(node.inputs[1]).symbolic;
    const Shape& result = ShapeOf(inference.values.at(node.outputs[0]));
    if (!target || target->size() != result.size()) continue;
    const auto is_open = [&](size_t axis) {
      return result[axis].ToString() == absl::StrCat(node.outputs[0], ".", axis);
    };
    double rest = costs.Typical(Product(ShapeOf(inference.values.at(node.inputs[0]))));
    std::optional<size_t> inferred;
    for (size_t axis = 0; axis < result.size(); ++axis) {
      if ((*target)[axis] == -1) {
        inferred = axis;
        continue;
      }
      if (!result[axis].is_constant() && is_open(axis))
        costs.sizes[result[axis].ToString()] = std::llround(costs.Typical((*target)[axis]));
      rest /= std::max(1.0, costs.Typical(result[axis]));
    }
    if (inferred && is_open(*inferred)) costs.sizes[result[*inferred].ToString()] = std::llround(std::max(1.0, rest));
  }
  return costs;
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
