// The standard's operators that exporters spell out. Each is fused where the model's opset has it.
#include <algorithm>

#include "absl/strings/substitute.h"
#include "rules/equations.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

// Whether g and b have one value for each place in a row of x. A g that is left out is all 1s.
bool NormalizesRows(Match& match) {
  const Dim width = match["x"].shape.back();
  const auto* epsilon = match.attributes.contains("e") ? std::get_if<float>(&match.attributes["e"]) : nullptr;
  // Statistics are kept in float32, which would lose digits of a float64.
  if (epsilon == nullptr || !(*epsilon > 0) || BitsOf(match.type()) > 32 || width == 1) return false;
  if (!match["g"].is_given() && width.is_constant() && width.constant() <= kMostChannels) {
    match["g"] = Shaped::Of(Tensor::From(match.type(), {width.constant()}, std::vector<double>(width.constant(), 1)));
  }
  const auto is_row = [&](const Shape& shape) { return Product(shape) == width && shape.back() == width; };
  return is_row(match["g"].shape) && (!match["b"].is_given() || is_row(match["b"].shape));
}

}  // namespace

Equations Definitions() {
  Equations all = {Equation("fuse-hard-swish", "x * HardSigmoid(x, alpha=0.16666667) = HardSwish(x)").Rounds()};
  const auto define = [&](const char* name, absl::string_view text, const Equation::Guard& holds = nullptr) {
    std::ranges::move(Definition(name, text, holds), std::back_inserter(all));
  };
  define("fuse-gelu", "Gelu(x) = x * (1 + Erf(x / 1.4142135623730951)) / 2");
  define("fuse-gelu",
         "Gelu(x, approximate='tanh') = x * (1 + Tanh((x + x * x * x * 0.044715) * 0.7978845608028654)) / 2");
  define("fuse-hard-swish", "HardSwish(x) = x * Clip(x + 3, 0, 6) / 6");
  define(
      "fuse-layer-norm",
      absl::Substitute("LayerNormalization(x, g?, b?, epsilon=e) = $0 / Sqrt(ReduceMean($0 * $0, [-1]) + e) * g? + b?",
                       "(x - ReduceMean(x, [-1]))"),
      NormalizesRows);
  return all;
}

}  // namespace untwist::internal
