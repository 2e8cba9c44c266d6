#include "frontend/driver/multiply_adds.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/meaning.h"
#include "ir/ops/einsum.h"
#include "ir/ops/table.h"

namespace untwist::internal {
namespace {

// Keeps the counts finite, whatever sizes a file claims.
constexpr double kMostElements = 1e15;

// The typical sizes on the ports of a node. What is left out, or has no known rank, has no axes and no elements.
struct Ports {
  const Node& node;
  const Inference& inference;
  const CostModel& costs;

  const Shape* ShapeIn(const std::vector<std::string>& names, size_t port) const {
    if (port >= names.size() || names[port].empty()) return nullptr;
    const std::optional<Shape>& shape = inference.values.at(names[port]).shape;
    return shape ? &*shape : nullptr;
  }
  double ElementsOf(const Shape* shape) const {
    if (shape == nullptr) return 0;
    double elements = 1;
    for (const Dim& size : *shape) elements = std::min(elements * costs.Typical(size), kMostElements);
    return elements;
  }
  double Elements(size_t operand) const { return ElementsOf(ShapeIn(node.inputs, operand)); }
  double Results() const { return ElementsOf(ShapeIn(node.outputs, 0)); }

  // A negative `axis` counts from the end.
  double Size(size_t operand, int axis) const {
    const Shape* shape = ShapeIn(node.inputs, operand);
    if (shape == nullptr) return 0;
    if (axis < 0) axis += static_cast<int>(shape->size());
    return axis >= 0 && axis < std::ssize(*shape) ? costs.Typical((*shape)[axis]) : 0;
  }

  // The elements in one slice along the axis.
  double Slice(size_t operand, int axis) const { return Elements(operand) / std::max(1.0, Size(operand, axis)); }
};

double OfProduct(const Ports& ports) {
  return ports.Results() * ports.Size(0, ports.node.GetOr<int64_t>("transA", 0) != 0 ? -2 : -1);
}

template <int kWeight>
double OfConv(const Ports& ports) {
  return ports.Results() * ports.Slice(kWeight, 0);
}

double OfConvTranspose(const Ports& ports) { return ports.Elements(0) * ports.Slice(1, 0); }

double OfRecurrence(const Ports& ports) { return ports.Slice(0, -1) * (ports.Elements(1) + ports.Elements(2)); }

double OfEinsum(const Ports& ports) {
  std::vector<Shape> shapes;
  for (size_t i = 0; i < ports.node.inputs.size(); ++i) {
    const Shape* shape = ports.ShapeIn(ports.node.inputs, i);
    if (shape == nullptr) return 0;
    shapes.push_back(*shape);
  }
  const absl::StatusOr<Subscripts> equation = ReadSubscripts(ports.node, shapes);
  if (shapes.size() < 2 || !equation.ok() || equation->sizes.size() == equation->output.size()) return 0;
  double points = 1;
  for (const auto& [label, size] : equation->sizes)
    points = std::min(points * ports.costs.Typical(size), kMostElements);
  return points;
}

// Each element of the queries, and each of the result, meets every position of the keys.
template <int kPastKey>
double OfAttention(const Ports& ports) {
  return (ports.Elements(0) + ports.Results()) * (ports.Size(1, -2) + ports.Size(kPastKey, -2));
}

// ONNX Runtime's Attention projects its input itself.
template <int kPast>
double OfProjectingAttention(const Ports& ports) {
  return ports.Elements(0) * ports.Size(1, 1) + 2 * ports.Results() * (ports.Size(0, 1) + ports.Size(kPast, -2));
}

double OfAnyAttention(const Ports& ports) {
  return ports.node.IsStandard() ? OfAttention<4>(ports) : OfProjectingAttention<4>(ports);
}

double OfMeaning(const Ports& ports) {
  Model model = {.graph = *ports.node.meaning, .opsets = {{"", OpsetOfMeaning(*ports.node.meaning)}}};
  for (size_t i = 0; i < model.graph.inputs.size(); ++i) {
    const Shape* shape = ports.ShapeIn(ports.node.inputs, i);
    if (shape == nullptr) continue;
    Declaration& input = model.graph.inputs[i];
    input.type = ports.inference.values.at(ports.node.inputs[i]).type;
    input.shape.emplace();
    for (const Dim& size : *shape) input.shape->push_back({static_cast<int64_t>(ports.costs.Typical(size))});
  }
  const absl::StatusOr<Inference> inference = Infer(model);
  if (!inference.ok()) return 0;
  double sum = 0;
  for (const Node& node : model.graph.nodes) sum += MultiplyAdds(node, *inference, ports.costs);
  return sum;
}

}  // namespace

double MultiplyAdds(const Node& node, const Inference& inference, const CostModel& costs) {
  static const auto& counters = *new absl::flat_hash_map<absl::string_view, double (*)(const Ports&)>{
      {"Attention", OfAnyAttention},
      {"Conv", OfConv<1>},
      {"ConvInteger", OfConv<1>},
      {"ConvTranspose", OfConvTranspose},
      {"DeformConv", OfConv<1>},
      {"DynamicQuantizeLSTM", OfRecurrence},
      {"DynamicQuantizeMatMul", OfProduct},
      {"Einsum", OfEinsum},
      {"FusedConv", OfConv<1>},
      {"FusedGemm", OfProduct},
      {"FusedMatMul", OfProduct},
      {"GRU", OfRecurrence},
      {"Gemm", OfProduct},
      {"GroupQueryAttention", OfAttention<3>},
      {"LSTM", OfRecurrence},
      {"MatMul", OfProduct},
      {"MatMulInteger", OfProduct},
      {"MatMulIntegerToFloat", OfProduct},
      {"MatMulNBits", OfProduct},
      {"MultiHeadAttention", OfAttention<6>},
      {"QAttention", OfProjectingAttention<8>},
      {"QGemm", OfProduct},
      {"QLinearConv", OfConv<3>},
      {"QLinearMatMul", OfProduct},
      {"RNN", OfRecurrence},
  };
  const Ports ports = {node, inference, costs};
  if (node.meaning != nullptr) return OfMeaning(ports);
  const auto found = counters.find(node.op);
  const bool is_known = node.IsStandard() || (node.domain == kMicrosoftDomain && !node.is_redefined);
  return found != counters.end() && is_known ? std::round(found->second(ports)) : 0;
}

}  // namespace untwist::internal
