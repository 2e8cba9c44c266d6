// A Pad before an operator that can pad for itself.
#include <algorithm>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "ir/attributes.h"
#include "rules/algebra/quantized.h"
#include "rules/language/build.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// The ways in which the class is a result of `op`.
std::vector<Applied> Uses(const TensorEGraph& egraph, Id id, absl::string_view op) {
  std::vector<Applied> uses;
  for (const ENode node : egraph.Nodes(id)) {
    const Operation* operation = egraph.OperationOf(node);
    if (operation != nullptr && operation->signature && operation->name() == op)
      uses.push_back({*operation, node.children});
  }
  return uses;
}

std::optional<double> FillOf(const TensorEGraph& egraph, const Applied& pad) {
  const Node& node = pad.operation.signature->node;
  if (node.GetOr<std::string>("mode", "constant") != "constant") return std::nullopt;
  if (pad.operands.size() == 1) return node.GetOr("value", 0.0F);
  const std::optional<Tensor> value = egraph.ValueOf(pad.operands[1]);
  return value ? std::optional(value->To<double>()[0]) : std::nullopt;
}

// The Pads that give the class. Quantizing changes neither zeros nor what was dequantized alike, so
// dequantize(quantize(pad(dequantize(x), 0))) is such a Pad too.
std::vector<Applied> PadsOf(const TensorEGraph& egraph, Id id) {
  std::vector<Applied> pads = Uses(egraph, id, "Pad");
  for (const Applied& last : Uses(egraph, id, "DequantizeLinear")) {
    for (const Applied& quantize : Uses(egraph, last.operands[0], "QuantizeLinear")) {
      if (!Requantizes(egraph, quantize, last)) continue;
      const auto is_alike = [&](const Applied& first) { return Requantizes(egraph, quantize, first); };
      for (const Applied& pad : Uses(egraph, quantize.operands[0], "Pad")) {
        if (FillOf(egraph, pad) == 0 &&
            std::ranges::any_of(Uses(egraph, pad.operands[0], "DequantizeLinear"), is_alike)) {
          pads.push_back(pad);
        }
      }
    }
  }
  return pads;
}

// Whether to pad `x` with `fill` is the same as to let `window` pad it.
bool PadsAlike(const TensorEGraph& egraph, const Node& window, Id x, double fill) {
  if (window.op == "Conv") return fill == 0;
  if (window.op == "MaxPool") {
    return fill == -std::numeric_limits<double>::infinity() || (fill <= 0 && !Uses(egraph, x, "Relu").empty());
  }
  return fill == 0 && (window.GetOr<int64_t>("count_include_pad", 0) != 0 || IsAll(window, "pads", 0));
}

// Whether each window of a pool holds a part of the input, and none reaches past the padding.
bool StaysOnInput(const Node& pool, const Ints& pads) {
  const Ints kernel = pool.GetOr<Ints>("kernel_shape", {});
  if (pool.GetOr<int64_t>("ceil_mode", 0) != 0 || !IsAll(pool, "dilations", 1) || 2 * kernel.size() != pads.size()) {
    return false;
  }
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return true;
}

// `window` with the margins of `axes`, a Pad grouped as its input, added to its own.
std::optional<Node> WithMargins(Node window, const Axes& axes, int64_t opset) {
  const size_t spatial = axes.size() - 2;
  Ints pads = window.GetOr<Ints>("pads", Ints(2 * spatial));
  if (pads.size() != 2 * spatial) return std::nullopt;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].kind == Axis::Kind::kFree) continue;
    const std::optional<Ints> margins = ToInts(axes[axis].parameters);
    // A window on nothing but padding need not run.
    if (axis < 2 || !margins || axes[axis].kind != Axis::Kind::kScalable || axes[axis].sizes[0].Lowest() < 1 ||
        std::ranges::min(*margins) < 0) {
      return std::nullopt;
    }
    pads[axis - 2] += (*margins)[0];
    pads[axis - 2 + spatial] += (*margins)[1];
  }
  if (window.op != "Conv" && !StaysOnInput(window, pads)) return std::nullopt;
  if (window.op == "AveragePool") {
    // From this opset on, ONNX Runtime takes one axis's pads for another's when it counts them.
    constexpr int kPadsMixedUpSince = 19;
    const bool are_even = std::ranges::count(pads, pads[0]) == std::ssize(pads) &&
                          IsAll(window, "pads", window.GetOr<Ints>("pads", pads)[0]);
    if (opset >= kPadsMixedUpSince && spatial > 1 && !are_even) return std::nullopt;
    window.Set("count_include_pad", int64_t{1});
  }
  window.Erase("auto_pad");
  window.Set("pads", std::move(pads));
  return window;
}

bool IsWindow(const Operation* operation) {
  if (operation == nullptr || operation->op == nullptr || operation->signature || operation->results() != 1)
    return false;
  const Node& node = operation->spelling.node;
  const std::string mode = node.GetOr<std::string>("auto_pad", "NOTSET");
  return (node.op == "Conv" || node.op == "MaxPool" || node.op == "AveragePool") &&
         (mode == "NOTSET" || (mode == "VALID" && IsAll(node, "pads", 0))) && operation->spelling.shapes[0].size() > 2;
}

class PadFolding {
 public:
  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    for (const Id id : classes) {
      for (const ENode node : egraph.Nodes(id)) {
        if (!IsWindow(egraph.OperationOf(node))) continue;
        for (const Applied& pad : PadsOf(egraph, node.children[0])) Match(egraph, node, pad, actions);
      }
    }
  }

 private:
  void Match(const TensorEGraph& egraph, const ENode& node, const Applied& pad, Actions& actions) {
    const Operation& window = *egraph.OperationOf(node);
    const Id x = pad.operands[0];
    const std::optional<double> fill = FillOf(egraph, pad);
    if (!fill || !PadsAlike(egraph, window.spelling.node, x, *fill)) return;
    const Shape& padded = window.spelling.shapes[0];
    for (const Axes& axes : Regroup(pad.operation.signature->axes, pad.operation.operands, padded)) {
      if (SizesOn(axes, pad.operation.operands) != padded) continue;
      const std::optional<Node> folded = WithMargins(window.spelling.node, axes, egraph.opset());
      if (!folded ||
          !made_.insert({node.op.index, {node.children.begin(), node.children.end()}, egraph.Find(x)}).second)
        continue;
      std::vector<Shaped> inputs = InputsOf(window, node.children);
      inputs[0] = {x, SizesOn(axes, 0)};
      actions.push_back(
          [id = node.eclass, folded, inputs](TensorEGraph& g) { EquateWithNode(g, id, *folded, inputs); });
    }
  }

  absl::flat_hash_set<std::tuple<uint32_t, std::vector<Id>, Id>> made_;  // A window's e-node, and what is padded.
};

}  // namespace

Rule FoldPads() {
  return {"fold-pads", 4,
          [folding = std::make_shared<PadFolding>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                     Actions& actions) { folding->Search(egraph, classes, actions); }};
}

}  // namespace untwist::internal
