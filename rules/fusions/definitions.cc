// The standard's operators that exporters spell out. Each is fused where the model's opset has it.
#include <algorithm>
#include <cmath>

#include "absl/strings/substitute.h"
#include "ir/ops/pointwise.h"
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

// A slope meets a 0 wherever x is positive, so it must be finite.
bool HasFiniteSlopes(Match& match) {
  const std::optional<Tensor> slopes = IsFloat(match.type()) ? match["s"].ValueIn(match.egraph) : std::nullopt;
  return slopes && BroadcastsTo(match["s"].shape, match["x"].shape) &&
         std::ranges::all_of(slopes->To<double>(), [](double slope) { return std::isfinite(slope); });
}

// Before opset 13, a Softmax acts on all axes from its own on.
template <int kAxis>
bool ActsOnOneAxis(Match& match) {
  return IsFloat(match.type()) && (kAxis == -1 || match.egraph.opset() >= 13) && match["x"].shape.end()[kAxis] != 1;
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
  define("fuse-rms-norm", "RMSNormalization(x, g?, epsilon=e) = x / Sqrt(ReduceMean(x * x, [-1]) + e) * g?",
         NormalizesRows);
  // Any axis is one of these two, once those after it are merged.
  for (const auto& [axis, holds] : {std::pair(-1, &ActsOnOneAxis<-1>), std::pair(-2, &ActsOnOneAxis<-2>)}) {
    const std::string shifted = absl::Substitute("(x - ReduceMax(x, [$0]))", axis);
    define("fuse-softmax", absl::Substitute("Softmax(x, axis=$0) = Exp$1 / ReduceSum(Exp$1, [$0])", axis, shifted),
           holds);
    define("fuse-softmax", absl::Substitute("LogSoftmax(x, axis=$0) = $1 - Log(ReduceSum(Exp$1, [$0]))", axis, shifted),
           holds);
  }
  all.push_back(Equation("fuse-softmax", "Log(Softmax(x, ...)) = LogSoftmax(x, ...)").Rounds());
  for (const char* text :
       {"Add(Relu(x), Mul(Relu(Neg(x)), s)) = PRelu(x, Neg(s))", "Sub(Relu(x), Mul(Relu(Neg(x)), s)) = PRelu(x, s)",
        "Add(Relu(x), Mul(Min(x, 0), s)) = PRelu(x, s)", "Where(Less(x, 0), Mul(x, s), x) = PRelu(x, s)",
        "Where(Greater(x, 0), x, Mul(x, s)) = PRelu(x, s)"}) {
    all.push_back(Equation("fuse-prelu", text).If(HasFiniteSlopes).Rounds());
  }
  return all;
}

}  // namespace untwist::internal
