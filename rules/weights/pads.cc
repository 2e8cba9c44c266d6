// conv(pad(x, p, 0), pads=q) = conv(x, pads=p + q). Likewise for AveragePool, and for a MaxPool that the padding cannot
// win.
#include <algorithm>
#include <limits>
#include <utility>

#include "ir/attributes.h"
#include "ir/ops/window.h"
#include "ir/status.h"
#include "rules/algebra/quantized.h"
#include "rules/equations.h"

namespace untwist::internal {
namespace {

// Whether to pad `x` with `fill` is the same as to let `window` pad it.
bool PadsAlike(const TensorEGraph& egraph, const Node& window, Id x, double fill) {
  const std::string mode = window.GetOr<std::string>("auto_pad", "NOTSET");
  if (mode != "NOTSET" && !(mode == "VALID" && IsAll(window, "pads", 0))) return false;
  if (window.op == "MaxPool")
    return fill == -std::numeric_limits<double>::infinity() || (fill <= 0 && egraph.Has(x, "Relu"));
  return fill == 0 &&
         (window.op == "Conv" || window.GetOr<int64_t>("count_include_pad", 0) != 0 || IsAll(window, "pads", 0));
}

// Whether each window of a pool holds a part of the input, and none reaches past the padding.
bool StaysOnInput(const Node& pool, const Ints& pads) {
  const Ints kernel = pool.GetOr<Ints>("kernel_shape", {});
  bool stays =
      pool.GetOr<int64_t>("ceil_mode", 0) == 0 && IsAll(pool, "dilations", 1) && 2 * kernel.size() == pads.size();
  for (size_t i = 0; stays && i < pads.size(); ++i) stays = pads[i] < kernel[i % kernel.size()];
  return stays;
}

// Adds the margins of `axes`, a Pad grouped as the input of `window`, to its own. `conv` is null for a pool.
bool AddMargins(const Axes& axes, const Window* conv, Node& window) {
  const size_t spatial = axes.size() - 2;
  Ints pads = window.GetOr<Ints>("pads", Ints(2 * spatial));
  if (pads.size() != 2 * spatial) return false;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].kind == Axis::Kind::kFree) continue;
    const std::optional<Ints> margins = ToInts(axes[axis].parameters);
    if (axis < 2 || !margins || axes[axis].kind != Axis::Kind::kScalable || std::ranges::min(*margins) < 0)
      return false;
    const int64_t before = pads[axis - 2] += (*margins)[0];
    const int64_t after = pads[axis - 2 + spatial] += (*margins)[1];
    // A window on nothing but padding need not run. That is no loss where the Conv does not fit into the padding.
    const bool needs_input = conv != nullptr && (*conv)[axis - 2].Reach().Lowest() > before + after;
    if (axes[axis].sizes[0].Lowest() < 1 && !needs_input) return false;
  }
  if (window.op != "Conv" && !StaysOnInput(window, pads)) return false;
  if (window.op == "AveragePool") window.Set("count_include_pad", int64_t{1});
  window.Erase("auto_pad");
  window.Set("pads", std::move(pads));
  return true;
}

std::optional<double> FillOf(Match& match) { return match["fill"].is_given() ? match.Number("fill") : 0; }

// The window, on the operand of the Pad at `step`.
std::optional<Rule::Action> PaddedWindow(Match& match, int step) {
  const Operation& pad = match.operation(step);
  const Id x = match.steps[step]->operands[0];
  Application window = match.application();
  const Shape padded = window.inputs[0].shape;
  if (!pad.signature || pad.signature->node.GetOr<std::string>("mode", "constant") != "constant" || padded.size() < 3 ||
      !FillOf(match) || !PadsAlike(match.egraph, window.node, x, *FillOf(match))) {
    return std::nullopt;
  }
  const bool is_conv = window.node.op == "Conv" && window.inputs[1].shape.size() == padded.size();
  const absl::StatusOr<Window> conv = is_conv ? WindowOf(window.node, Spatial(window.inputs[1].shape)) : Unsupported();
  for (const Axes& axes : Regroup(pad.signature->axes, pad.operands, padded)) {
    if (SizesOn(axes, pad.operands) != padded || !AddMargins(axes, conv.ok() ? &*conv : nullptr, window.node)) continue;
    window.inputs[0] = {x, SizesOn(axes, 0)};
    return Equate(match.id, std::move(window));
  }
  return std::nullopt;
}

// Quantizing changes neither zeros nor what was dequantized alike.
std::optional<Rule::Action> QuantizedPaddedWindow(Match& match) {
  return FillOf(match) == 0 && Requantizes(match, 2, 1) && Requantizes(match, 2, 4) ? PaddedWindow(match, 3)
                                                                                    : std::nullopt;
}

}  // namespace

Equations Pads() {
  return {
      Equation("fold-pads", "Conv|MaxPool|AveragePool(Pad(x, pads?, fill?), w?)").Then([](Match& match) {
        return PaddedWindow(match, 1);
      }),
      Equation("fold-pads",
               "Conv|MaxPool|AveragePool("
               "DequantizeLinear(QuantizeLinear(Pad(DequantizeLinear(x, s, z?), pads?, fill?), s, z?), s, z?), w?)")
          .Then(QuantizedPaddedWindow),
  };
}

}  // namespace untwist::internal
