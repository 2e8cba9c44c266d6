// Standard operators for what exporters spell out. Each is offered only where the model's opset has it.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "rules/language/build.h"
#include "rules/match/formula.h"
#include "rules/rules.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

using Match = Formula::Match;

Formula X() { return Formula::Variable(0); }
Formula operator+(Formula a, Formula b) { return {"Add", {std::move(a), std::move(b)}}; }
Formula operator-(Formula a, Formula b) { return {"Sub", {std::move(a), std::move(b)}}; }
Formula operator*(Formula a, Formula b) { return {"Mul", {std::move(a), std::move(b)}}; }
Formula operator/(Formula a, Formula b) { return {"Div", {std::move(a), std::move(b)}}; }
Formula Apply(const char* op, Formula a) { return {op, std::vector{std::move(a)}}; }
Formula Power(Formula a, double exponent) { return {"Pow", {std::move(a), exponent}}; }

// What to put for a match on x, if the axes and attributes of its operators are right.
using Replace = std::function<std::optional<Rule::Action>(const TensorEGraph&, Id, const Match&)>;

Rule FusionRule(const char* name, int since, std::vector<Formula> formulas, Replace replace) {
  int depth = 0;
  for (const Formula& formula : formulas) depth = std::max(depth, formula.Depth() - 1);
  auto done = std::make_shared<absl::flat_hash_set<Id>>();  // Families: motion gives the result its other layouts.
  return {name, depth,
          [since, done, formulas = std::move(formulas), replace = std::move(replace)](
              const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : egraph.opset() >= since ? classes : absl::Span<const Id>()) {
              const ClassData& data = egraph.data(id);
              if (!IsFloat(data.type) || data.constant) continue;
              for (const Formula& formula : formulas) {
                formula.ForEachMatch(egraph, id, [&](const Match& match) {
                  if (done->contains(data.root) || egraph.data(match.variables[0]).size != data.size) return;
                  if (std::optional<Rule::Action> action = replace(egraph, id, match)) {
                    actions.push_back(*std::move(action));
                    done->insert(data.root);
                  }
                });
              }
            }
          }};
}

// `node` on x, where no operator of the match pairs different elements. Runtimes have these for few types.
std::optional<Rule::Action> FusePointwise(const TensorEGraph& egraph, Id id, const Match& match, const Node& node) {
  const DataType type = egraph.data(id).type;
  const auto is_flat = [](const Operation* operation) {
    const Axes& axes = operation->signature->axes;
    return axes.size() == 1 && axes[0].kind == Axis::Kind::kFree;
  };
  if ((type != DataType::kFloat32 && type != DataType::kFloat16) || !std::ranges::all_of(match.operations, is_flat)) {
    return std::nullopt;
  }
  return [=, x = match.variables[0], size = egraph.data(id).size](TensorEGraph& g) {
    EquateWithNode(g, id, node, {{x, {size}}});
  };
}

// The ways to write x * f * 0.5.
void AddHalfProducts(const Formula& f, std::vector<Formula>& formulas) {
  formulas.insert(formulas.end(), {X() * f * 0.5, X() * 0.5 * f, X() * (f * 0.5)});
}

// Whether every operator works on rows of `width` elements: it averages them, or is pointwise, or spreads one value
// along each.
bool WorksOnRows(const Match& match, const Dim& rows, const Dim& width) {
  Shape extents = {rows, width};
  std::erase(extents, Dim(1));
  return std::ranges::all_of(match.operations, [&](const Operation* operation) {
    const Axes& axes = operation->signature->axes;
    if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.kind != Axis::Kind::kFree; })) return false;
    const bool reduces = operation->name() == "ReduceMean";
    if (!reduces && operation->name() != "Sub" && operation->name() != "Div") return axes.size() <= 1;
    Shape per_row = extents;
    per_row.back() = 1;
    return SizesOn(axes, 0) == extents && SizesOn(axes, 1) == per_row && (!reduces || axes.back().role != 0);
  });
}

std::optional<Rule::Action> Normalization(const TensorEGraph& egraph, Id id, const Match& match) {
  const Axes& axes = match.operations[0]->signature->axes;
  const Id epsilon_class = match.variables[1];
  if (axes.empty() || !axes.back().sizes[0].is_constant() || egraph.data(epsilon_class).size != 1) return std::nullopt;
  const Dim width = axes.back().sizes[0];
  const std::optional<Dim> rows = ExactDiv(egraph.data(id).size, width);
  const std::optional<Tensor> epsilon = egraph.ValueOf(epsilon_class);
  // Statistics are kept in float32, which would lose digits of a float64.
  const DataType type = egraph.data(id).type;
  if (!rows || !epsilon || !(epsilon->To<float>()[0] > 0) || BitsOf(type) > 32 || !WorksOnRows(match, *rows, width)) {
    return std::nullopt;
  }
  if (width.constant() > kMostChannels) return std::nullopt;
  Node node = {"LayerNormalization"};
  node.Set("epsilon", epsilon->To<float>()[0]);
  return [=, x = match.variables[0]](TensorEGraph& g) {
    const Tensor ones = Tensor::From(type, {width.constant()}, std::vector<double>(width.constant(), 1));
    EquateWithNode(g, id, node, {{x, {*rows, width}}, AddShapedConstant(g, ones)});
  };
}

}  // namespace

Rule FuseGelu() {
  std::vector<Formula> formulas;
  AddHalfProducts(Apply("Erf", X() / std::numbers::sqrt2) + 1.0, formulas);
  AddHalfProducts(Apply("Erf", X() * (1 / std::numbers::sqrt2)) + 1.0, formulas);
  for (const Formula& cube : {Power(X(), 3), X() * X() * X()}) {
    AddHalfProducts(Apply("Tanh", (X() + cube * 0.044715) * std::sqrt(2 / std::numbers::pi)) + 1.0, formulas);
  }
  return FusionRule("fuse-gelu", 20, std::move(formulas), [](const TensorEGraph& egraph, Id id, const Match& match) {
    Node node = {"Gelu"};
    const auto is_tanh = [](const Operation* operation) { return operation->name() == "Tanh"; };
    if (std::ranges::any_of(match.operations, is_tanh)) node.Set("approximate", std::string("tanh"));
    return FusePointwise(egraph, id, match, node);
  });
}

Rule FuseHardSwish() {
  const Formula clipped = {"Clip", {X() + 3.0, 0.0, 6.0}};
  return FusionRule("fuse-hard-swish", 14,
                    {X() * Apply("HardSigmoid", X()), X() * clipped / 6.0, X() * (clipped / 6.0),
                     X() * clipped * (1 / 6.0), X() * (clipped * (1 / 6.0))},
                    [](const TensorEGraph& egraph, Id id, const Match& match) -> std::optional<Rule::Action> {
                      const Node& inner = match.operations[1]->spelling.node;
                      if (inner.op == "HardSigmoid" && (std::abs(inner.GetOr("alpha", 0.2F) - 1 / 6.0) > 0x1p-24 ||
                                                        inner.GetOr("beta", 0.5F) != 0.5F)) {
                        return std::nullopt;
                      }
                      return FusePointwise(egraph, id, match, {"HardSwish"});
                    });
}

Rule FuseLayerNorm() {
  const Formula centred = X() - Apply("ReduceMean", X());
  std::vector<Formula> formulas;
  for (const Formula& square : {Power(centred, 2), centred * centred}) {
    formulas.push_back(centred / Apply("Sqrt", Apply("ReduceMean", square) + Formula::Variable(1)));
  }
  return FusionRule("fuse-layer-norm", 17, std::move(formulas), Normalization);
}

}  // namespace untwist::internal
