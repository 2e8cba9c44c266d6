#include "frontend/explain/attention.h"

#include <algorithm>

#include "frontend/driver/workload.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {
namespace {

// Scales, masks and changes of shape, type or precision, and how many of them to look through on each side.
constexpr absl::string_view kBetween =
    "Add|Cast|Clip|DequantizeLinear|Div|Dropout|Flatten|Identity|Max|Mul|QuantizeLinear|Reshape|Squeeze|Sub|Tanh|"
    "Transpose|Unsqueeze|Where";
constexpr size_t kMostBetween = 32;

}  // namespace

std::vector<bool> AttentionProducts(const Model& model, const Inference& inference, const Wiring& wiring) {
  const std::vector<Node>& nodes = model.graph.nodes;
  const std::vector<bool> is_constant = ConstantNodes(model, inference);
  const auto is_computed = [&](const std::string& name) {
    const int writer = wiring.WriterOf(name);
    return writer != kNoNode ? !is_constant[writer] : !name.empty() && !inference.values.at(name).tensor;
  };
  const auto is_product = [&](const Node& node) {
    return IsAmong(node.op, "Einsum|Gemm|MatMul") && node.inputs.size() >= 2 && is_computed(node.inputs[0]) &&
           is_computed(node.inputs[1]);
  };
  const auto nearest_product = [&](int softmax, auto neighbours) {
    std::vector<int> queue = {softmax};
    for (size_t next = 0; next < std::min(queue.size(), kMostBetween); ++next) {
      for (const int node : (wiring.*neighbours)(queue[next])) {
        if (is_product(nodes[node])) return node;
        if (IsAmong(nodes[node].op, kBetween) && std::ranges::count(queue, node) == 0) queue.push_back(node);
      }
    }
    return kNoNode;
  };
  std::vector<bool> products(nodes.size());
  for (int node = 0; node < std::ssize(nodes); ++node) {
    if (!nodes[node].Is("Softmax")) continue;
    const int scores = nearest_product(node, &Wiring::SourcesOf);
    const int values = nearest_product(node, &Wiring::ReadersOf);
    if (scores != kNoNode && values != kNoNode) products[scores] = products[values] = true;
  }
  return products;
}

}  // namespace untwist::internal
