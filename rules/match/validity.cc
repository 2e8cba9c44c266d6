#include "rules/match/validity.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {
namespace {

constexpr double kMostChoices = 4096;

using Sizes = std::map<int, double>;  // By symbol.

absl::StatusOr<Inference> InferAt(const Graph& side, const Sizes& sizes, const TensorEGraph& egraph,
                                  const Bindings& bindings) {
  Model model = {.graph = side, .opsets = {{"", egraph.opset()}}};
  for (int i = 0; i < std::ssize(bindings.variables); ++i) {
    const auto& [id, shape] = bindings.variables[i];
    Declaration input = {NameOf(Expression::Variable{i}), egraph.data(id).type, std::vector<DeclaredDim>()};
    for (const Dim& dim : shape) {
      const double size = dim.Evaluate([&](const Dim::Atom& symbol) { return sizes.at(symbol.id); });
      input.shape->push_back({static_cast<int64_t>(std::clamp(size, 0.0, 0x1p40))});
    }
    if (const std::optional<Tensor> value = egraph.IsSmallConstant(id) ? egraph.ValueOf(id) : std::nullopt) {
      model.graph.constants.push_back({input.name, value->Reshaped(*ToInts(shape))});
    } else {
      model.graph.inputs.push_back(std::move(input));
    }
  }
  return Infer(model);
}

// That of the values that the node works on.
DataType TypeOf(const Node& node, const Inference& inference) {
  return inference.values.at(node.Is("Where") ? node.outputs[0] : node.inputs[0]).type;
}

// Which other types an operator takes depends on the opset and the runtime, so only the left side can vouch for one.
bool HasKnownType(const Node& node, const Inference& inference, const Graph& left, const Inference& of_left) {
  const DataType type = TypeOf(node, inference);
  const bool is_logic = node.Is("And") || node.Is("Or") || node.Is("Xor") || node.Is("Not");
  if (is_logic) return type == DataType::kBool;
  return type == DataType::kFloat32 || std::ranges::any_of(left.nodes, [&](const Node& other) {
           return other.op == node.op && TypeOf(other, of_left) == type;
         });
}

// An operator that has signatures lacks one where its operands are not as it wants them, as with a Clip by tensors. A
// MatMul may also lack one for a vector, which it takes.
bool HasKnownForm(const Node& node, const Inference& inference, int64_t opset) {
  const NodeUse use(node, inference, opset);
  const auto is_empty = [&](const std::string& name) { return Product(ShapeOf(inference.values.at(name))) == 0; };
  return use.op()->describe == nullptr || node.Is("MatMul") || use.Movable() ||
         std::ranges::any_of(node.inputs, is_empty) || is_empty(node.outputs[0]);
}

}  // namespace

bool IsValidWherever(const Graph& right, const Graph& left, const TensorEGraph& egraph, const Bindings& bindings) {
  // A size of 1 broadcasts, a large one survives strides, and the fixed ones may be all else that a symbol can be.
  std::vector<double> values = {64, 1, 6};
  Sizes sizes;
  for (const Shaped& variable : bindings.variables) {
    for (const Dim& dim : variable.shape) {
      dim.ForEachSymbol([&](const Dim::Atom& symbol) { sizes[symbol.id] = 0; });
      const auto fixed = static_cast<double>(dim.constant());
      if (dim.is_constant() && std::ranges::count(values, fixed) == 0) values.push_back(fixed);
    }
  }
  if (std::pow(values.size(), sizes.size()) > kMostChoices) return false;
  bool was_compared = false;
  for (size_t choice = 0;; ++choice) {
    size_t digits = choice;
    for (auto& [symbol, size] : sizes) size = values[std::exchange(digits, digits / values.size()) % values.size()];
    if (digits > 0) return was_compared;
    const absl::StatusOr<Inference> wanted = InferAt(left, sizes, egraph, bindings);
    if (!wanted.ok()) continue;
    const absl::StatusOr<Inference> got = InferAt(right, sizes, egraph, bindings);
    if (!got.ok() || got->values.at(right.outputs[0].name).shape != wanted->values.at(left.outputs[0].name).shape) {
      return false;
    }
    for (const Node& node : right.nodes) {
      if (!HasKnownType(node, *got, left, *wanted) || !HasKnownForm(node, *got, egraph.opset())) return false;
    }
    was_compared = true;
  }
}

}  // namespace untwist::internal
