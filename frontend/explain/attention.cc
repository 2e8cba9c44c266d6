#include "frontend/explain/attention.h"

#include <algorithm>

#include "frontend/driver/workload.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kViews =
    "Cast|DequantizeLinear|Flatten|Identity|QuantizeLinear|Reshape|Squeeze|Transpose|Unsqueeze";

// Scales, masks, rotations and caches.
constexpr absl::string_view kOthers =
    "Add|Clip|Concat|Div|Dropout|Expand|Gather|Max|Mul|Neg|RotaryEmbedding|Slice|Split|Sub|Tanh|Tile|Where";

constexpr size_t kMostReached = 64;

// `first` and the nodes that it leads to, nearest first. It goes on from those that it `passes`.
template <typename Passes>
std::vector<int> Reached(int first, const Wiring& wiring, const std::vector<int>& (Wiring::*neighbours)(int) const,
                         const Passes& passes) {
  std::vector<int> reached = {first};
  for (size_t next = 0; next < std::min(reached.size(), kMostReached); ++next) {
    if (next > 0 && !passes(reached[next])) continue;
    for (const int node : (wiring.*neighbours)(reached[next])) {
      if (std::ranges::count(reached, node) == 0) reached.push_back(node);
    }
  }
  return reached;
}

}  // namespace

std::vector<bool> AttentionNodes(const Model& model, const Inference& inference, const Wiring& wiring) {
  const std::vector<Node>& nodes = model.graph.nodes;
  const std::vector<bool> is_constant = ConstantNodes(model, inference);
  const auto is_computed = [&](const std::string& name) {
    const int writer = wiring.WriterOf(name);
    return writer != kNoNode ? !is_constant[writer] : !name.empty() && !inference.values.at(name).tensor;
  };
  const auto is_product = [&](int index) {
    const Node& node = nodes[index];
    return IsAmong(node.op, "Einsum|Gemm|MatMul") && node.inputs.size() >= 2 && is_computed(node.inputs[0]) &&
           is_computed(node.inputs[1]);
  };
  const auto is_view = [&](int node) { return IsAmong(nodes[node].op, kViews); };
  const auto is_light = [&](int node) {
    const auto result = inference.values.find(FirstResultOf(nodes[node]));
    const bool has_sizes = result != inference.values.end() && result->second.symbolic;
    return !is_constant[node] && !has_sizes && (is_view(node) || IsAmong(nodes[node].op, kOthers));
  };
  const auto product_beside = [&](int softmax, auto neighbours) {
    const std::vector<int> reached = Reached(softmax, wiring, neighbours, is_light);
    const auto found = std::ranges::find_if(reached, is_product);
    return found == reached.end() ? kNoNode : *found;
  };
  std::vector<bool> belongs(nodes.size());
  for (int softmax = 0; softmax < std::ssize(nodes); ++softmax) {
    if (!nodes[softmax].Is("Softmax")) continue;
    const int scores = product_beside(softmax, &Wiring::SourcesOf);
    const int values = product_beside(softmax, &Wiring::ReadersOf);
    if (scores == kNoNode || values == kNoNode) continue;
    for (const int product : {scores, values}) {
      for (const int node : Reached(product, wiring, &Wiring::SourcesOf, is_light)) belongs[node] = true;
    }
    for (const int node : Reached(values, wiring, &Wiring::ReadersOf, is_view)) belongs[node] = true;
  }
  return belongs;
}

}  // namespace untwist::internal
