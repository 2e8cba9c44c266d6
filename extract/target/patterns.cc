#include "extract/target/patterns.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace untwist::internal {
namespace {

using Names = std::initializer_list<absl::string_view>;

bool IsOneOf(const Node& node, Names ops) {
  return std::ranges::any_of(ops, [&](absl::string_view op) { return node.Is(op); });
}

// Rearranges a value, or changes its precision.
bool IsPassage(const Node& node) {
  return IsOneOf(node, {"Transpose", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Cast"});
}

bool IsKeyOfPattern(const Node& node) { return IsOneOf(node, {"Sqrt", "Erf", "Tanh", "Sigmoid"}); }

// Each pattern is found from the one node that gives it away. A null node stands for no match, and leads to none.
class PatternFinder {
 public:
  PatternFinder(const Model& model, const Inference& inference, const CostModel& costs)
      : nodes_(model.graph.nodes), inference_(inference), costs_(costs) {
    for (const int index : inference.order) {
      const Node& node = nodes_[index];
      if (node.outputs.size() != 1 || node.inputs.empty()) continue;
      if (IsPassage(node)) {
        sources_[node.outputs[0]] = WriterOf(node.inputs[0]);
        continue;
      }
      sources_[node.outputs[0]] = &node;
      for (const std::string& input : node.inputs) {
        if (const Node* writer = WriterOf(input)) readers_[writer].push_back(&node);
      }
    }
  }

  BreakPrices Find() && {
    for (const Node& node : nodes_) {
      if (node.outputs.size() != 1) continue;
      if (node.Is("Sqrt")) FindNormalization(&node);
      if (node.Is("Erf") || node.Is("Tanh")) FindGelu(&node);
      if (node.Is("Sigmoid")) FindSwish(&node);
      for (const std::vector<std::string>& ops : costs_.whole) FindChain(&node, ops);
    }
    BreakPrices prices;
    for (const auto& [name, writer] : sources_) {
      if (const auto found = inside_.find(writer); found != inside_.end()) prices.emplace(name, found->second);
    }
    return prices;
  }

 private:
  const Node* WriterOf(absl::string_view name) const {
    const auto found = sources_.find(name);
    return found == sources_.end() ? nullptr : found->second;
  }

  // One of `ops` that gives `node` an operand.
  const Node* Before(const Node* node, Names ops) const {
    if (node == nullptr) return nullptr;
    for (const std::string& input : node->inputs) {
      if (const Node* writer = WriterOf(input); writer != nullptr && IsOneOf(*writer, ops)) return writer;
    }
    return nullptr;
  }

  // The only reader of `node`, if that is one of `ops`.
  const Node* After(const Node* node, Names ops) const {
    const auto found = readers_.find(node);
    if (found == readers_.end() || found->second.size() != 1) return nullptr;
    return IsOneOf(*found->second[0], ops) ? found->second[0] : nullptr;
  }

  // `node`, if it has a constant operand.
  const Node* WithConstant(const Node* node) const {
    const auto is_constant = [&](const std::string& name) {
      return !name.empty() && inference_.values.at(name).tensor;
    };
    return node != nullptr && std::ranges::any_of(node->inputs, is_constant) ? node : nullptr;
  }

  // (x - mean(x)) / sqrt(mean((x - mean(x))^2) + e) * g + b, of which the centring, g and b may be missing.
  void FindNormalization(const Node* root) {
    const Node* sum = Before(root, {"Add"});
    const Node* variance = Before(sum, {"ReduceMean"});
    const Node* square = Before(variance, {"Pow", "Mul"});
    const Node* quotient = After(root, {"Div"});
    if (square == nullptr || quotient == nullptr) return;
    const Node* centred = Before(square, {"Sub"});
    const Node* mean = Before(centred, {"ReduceMean"});
    const Node* scaled = WithConstant(After(quotient, {"Mul"}));
    Mark({mean, mean != nullptr ? centred : nullptr, square, variance, sum, root, quotient, scaled,
          WithConstant(After(scaled, {"Add"}))},
         square, "Normalization");
  }

  // x * (f(x * c) + 1) * 0.5, where the half may come first. With Tanh for f, a cubic stands for the inner x.
  void FindGelu(const Node* curve) {
    const Node* scaled = WithConstant(Before(curve, {"Mul", "Div"}));
    const Node* shifted = WithConstant(After(curve, {"Add"}));
    const Node* product = After(shifted, {"Mul"});
    if (scaled == nullptr || product == nullptr) return;
    const Node* cubic = curve->Is("Tanh") ? Before(scaled, {"Add"}) : nullptr;
    const Node* term = WithConstant(Before(cubic, {"Mul"}));
    const Node* half = WithConstant(Before(product, {"Mul"}));
    const Node* last = half != nullptr ? nullptr : After(product, {"Mul"});
    Mark({Before(term, {"Pow", "Mul"}), term, cubic, scaled, curve, shifted, half, product, last}, curve, "Gelu");
  }

  // x * sigmoid(x * c), where c may be missing.
  void FindSwish(const Node* sigmoid) {
    const Node* product = After(sigmoid, {"Mul"});
    if (product == nullptr) return;
    const auto feeds_product = [&](const std::string& x) {
      return std::ranges::any_of(product->inputs, [&](const std::string& input) { return IsSame(input, x); });
    };
    const Node* scaled = WithConstant(Before(sigmoid, {"Mul"}));
    if (feeds_product(sigmoid->inputs[0])) {
      Mark({sigmoid, product}, sigmoid, "Swish");
    } else if (scaled != nullptr && std::ranges::any_of(scaled->inputs, feeds_product)) {
      Mark({scaled, sigmoid, product}, sigmoid, "Swish");
    }
  }

  void FindChain(const Node* node, const std::vector<std::string>& ops) {
    if (ops.size() < 2 || !node->Is(ops[0])) return;
    std::vector<const Node*> chain = {node};
    while (chain.size() < ops.size()) chain.push_back(After(chain.back(), {ops[chain.size()]}));
    if (chain.back() != nullptr) Mark(std::move(chain), node, nullptr);
  }

  bool IsSame(const std::string& a, const std::string& b) const {
    return a == b || (WriterOf(a) != nullptr && WriterOf(a) == WriterOf(b));
  }

  // The result of each of `nodes` but the last is inside. Unfused, the pattern makes at least one more pass over a
  // tensor like the result of `full`. One that the target asks for, by its `name` or as a chain, is worth many passes.
  void Mark(std::vector<const Node*> nodes, const Node* full, const char* name) {
    constexpr double kPassesOfWhole = 100;
    const bool is_asked = name == nullptr || costs_.whole.contains({name});
    if ((!is_asked && !costs_.is_onnx_runtime) || full->outputs[0].empty()) return;
    std::erase(nodes, nullptr);
    nodes.pop_back();
    const Value& value = inference_.values.at(full->outputs[0]);
    const double pass = costs_.written_byte * costs_.Bytes(value.type, Product(ShapeOf(value)));
    const double price = std::round(is_asked ? kPassesOfWhole * (costs_.node + pass) : pass);
    for (const Node* node : nodes) inside_[node] = std::max(inside_[node], price);
  }

  const std::vector<Node>& nodes_;
  const Inference& inference_;
  const CostModel& costs_;
  absl::flat_hash_map<absl::string_view, const Node*> sources_;  // By value: what computed it, before any passages.
  absl::flat_hash_map<const Node*, std::vector<const Node*>> readers_;
  absl::flat_hash_map<const Node*, double> inside_;
};

}  // namespace

BreakPrices FindPatterns(const Model& model, const Inference& inference, const CostModel& costs) {
  if (costs.whole.empty() && (!costs.is_onnx_runtime || std::ranges::none_of(model.graph.nodes, IsKeyOfPattern)))
    return {};
  return PatternFinder(model, inference, costs).Find();
}

bool BreaksPattern(const Operation& operation) { return operation.name() == "ReduceMean" && IsStrided(operation); }

}  // namespace untwist::internal
