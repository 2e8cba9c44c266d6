// The standard's operators as simpler ones, for a target that lacks them. Those that are also fused are in
// definitions.cc.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "ir/ops/numeric.h"
#include "rules/algebra/affine.h"
#include "rules/equations.h"
#include "rules/match/spell.h"

namespace untwist::internal {
namespace {

using Results = std::vector<Shaped>;

// The axes of `x` from `first` on.
Shaped AxisList(int64_t first, const Shaped& x) {
  const Ints axes = Iota(std::ssize(x.shape));
  return Shaped::OfInts({axes.begin() + (first < 0 ? first + std::ssize(axes) : first), axes.end()});
}

// `vector`, so that it broadcasts along axis 1 of `x`.
Shaped ByChannel(Shaped vector, const Shaped& x) {
  vector.shape.resize(x.shape.size() - 1, 1);
  return vector;
}

Shaped Deviation(Builder& add, const Node& norm, const Shaped& variance) {
  return add("Sqrt", {add("Add", {variance, add.Number(norm.GetOr("epsilon", 1e-5F), variance)})});
}

// What a LayerNormalization from `axis` on gives. The scale and the bias broadcast to x.
Results Normalized(Builder& add, Application norm, int64_t axis) {
  norm.inputs.resize(3);
  const Shaped &x = norm.inputs[0], &scale = norm.inputs[1], &bias = norm.inputs[2];
  const Shaped axes = AxisList(axis, x);
  const Shaped mean = norm.node.op == "RMSNormalization" ? Shaped() : add("ReduceMean", {x, axes});
  const Shaped centred = mean.is_given() ? add("Sub", {x, mean}) : x;
  const Shaped deviation = Deviation(add, norm.node, add("ReduceMean", {add("Mul", {centred, centred}), axes}));
  const Shaped scaled = add("Mul", {add("Div", {centred, deviation}), scale});
  Results results = {bias.is_given() ? add("Add", {scaled, bias}) : scaled};
  if (norm.results > 1) results.push_back(mean);
  if (norm.results > 2) results.push_back(add("Reciprocal", {deviation}));
  return results;
}

Results LayerNorm(Builder& add, const Application& norm) {
  return Normalized(add, norm, norm.node.GetOr<int64_t>("axis", -1));
}

Results InstanceNorm(Builder& add, Application norm) {
  if (norm.inputs[0].shape.size() < 3) return {};
  for (const int i : {1, 2}) norm.inputs[i] = ByChannel(norm.inputs[i], norm.inputs[0]);
  return Normalized(add, std::move(norm), 2);
}

// Over [batch, group, channel, the rest]. Before opset 21, the channels of a group share their scale and bias.
Results GroupNorm(Builder& add, Application norm) {
  const auto groups = norm.node.GetOr<int64_t>("num_groups", 0);
  for (Shaped& input : norm.inputs) {
    const Shape shape = input.shape;
    const size_t axis = &input == &norm.inputs.front() ? 1 : 0;
    const std::optional<Dim> each = groups > 0 && axis < shape.size() ? ExactDiv(shape[axis], groups) : std::nullopt;
    if (!each) return {};
    input.shape = {axis == 1 ? shape[0] : Dim(1), groups, *each, Product(absl::MakeSpan(shape).subspan(axis + 1))};
  }
  return Normalized(add, std::move(norm), 2);
}

Results BatchNorm(Builder& add, const Application& norm) {
  const Shaped& x = norm.inputs[0];
  if (norm.node.GetOr<int64_t>("training_mode", 0) != 0 || norm.node.GetOr<int64_t>("spatial", 1) != 1 ||
      x.shape.size() < 2) {
    return {};
  }
  const auto input = [&](int i) { return ByChannel(norm.inputs[i], x); };
  const Shaped scale = add("Div", {input(1), Deviation(add, norm.node, input(4))});
  return {add("Add", {add("Mul", {add("Sub", {x, input(3)}), scale}), input(2)})};
}

// ONNX Runtime adds the bias of a Gemm only if beta is not 0, as BLAS does.
Results Gemm(Builder& add, const Application& gemm) {
  const auto matrix = [&](int i, const char* flag) {
    return gemm.node.GetOr<int64_t>(flag, 0) != 0 ? add("Transpose", {gemm.inputs[i]}) : gemm.inputs[i];
  };
  const auto times = [&](const char* name, const Shaped& value) {
    const float factor = gemm.node.GetOr(name, 1.0F);
    return factor == 1 ? value : add("Mul", {value, add.Number(factor, value)});
  };
  const Shaped product = times("alpha", add("MatMul", {matrix(0, "transA"), matrix(1, "transB")}));
  const bool has_bias = gemm.inputs.size() > 2 && gemm.inputs[2].is_given() && gemm.node.GetOr("beta", 1.0F) != 0;
  return {has_bias ? add("Add", {product, times("beta", gemm.inputs[2])}) : product};
}

std::optional<Rule::Action> GemmAsMatMul(Match& match) {
  const Node& gemm = match.operation().spelling.node;
  const bool scales = gemm.GetOr("alpha", 1.0F) != 1 || gemm.GetOr("beta", 1.0F) != 1;
  return scales && !IsFloat(match.type()) ? std::nullopt : std::optional(Respell(match, Gemm, /*widens=*/scales));
}

Results SumOrMean(Builder& add, const Application& all) {
  Shaped sum = all.inputs[0];
  for (const Shaped& term : absl::MakeSpan(all.inputs).subspan(1)) sum = add("Add", {sum, term});
  return {all.node.op == "Sum" ? sum : add("Div", {sum, add.Number(static_cast<double>(all.inputs.size()), sum)})};
}

// A ReduceSum with a step before it, after it, or both.
Results Reduction(Builder& add, Application sum) {
  const std::string op = std::exchange(sum.node.op, "ReduceSum");
  Shaped& x = sum.inputs[0];
  if (op != "ReduceLogSum") x = op == "ReduceL1" ? add("Abs", {x}) : add("Mul", {x, x});
  const Results total = add.Results(std::move(sum));
  return op == "ReduceL2" ? Results{add("Sqrt", total)} : op == "ReduceLogSum" ? Results{add("Log", total)} : total;
}

Results GlobalPool(Builder& add, const Application& pool) {
  const Shaped& x = pool.inputs[0];
  if (x.shape.size() < 3) return {};
  return {add(pool.node.op == "GlobalMaxPool" ? "ReduceMax" : "ReduceMean", {x, AxisList(2, x)})};
}

std::optional<Rule::Action> SplitAsSlices(Match& match) {
  const auto spell = [shapes = match.operation().spelling.shapes](Builder& add, const Application& split) {
    const Shaped& x = split.inputs[0];
    const auto axis = split.node.GetOr<int64_t>("axis", 0);
    Results parts;
    Dim end = 0;
    for (const Shape& part : absl::MakeSpan(shapes).last(split.results)) {
      if (part.size() != x.shape.size()) return Results();
      const int64_t place = axis < 0 ? axis + std::ssize(part) : axis;
      const Dim start = std::exchange(end, end + part[place]);
      parts.push_back(add("Slice", {x, Shaped::OfSizes({start}), Shaped::OfSizes({end}), Shaped::OfInts({place})}));
    }
    return parts;
  };
  if (Product(match["x"].shape).is_unknown()) return std::nullopt;
  return Respell(match, spell, /*widens=*/false);
}

// A choice rather than a product, since what is dropped may be infinite.
std::optional<Rule::Action> TriluAsWhere(Match& match) {
  const auto spell = [is_bool = match.type() == DataType::kBool](Builder& add, const Application& trilu) {
    const Shaped& x = trilu.inputs[0];
    const auto positions = [&](const Dim& count) {
      return add("Range", {Shaped::OfSize(0), Shaped::OfSize(count), Shaped::OfSize(1)});
    };
    Shaped rows = positions(x.shape[x.shape.size() - 2]);
    rows.shape.emplace_back(1);
    const Shaped diagonals = add("Sub", {positions(x.shape.back()), rows});
    const Shaped k = trilu.inputs.size() > 1 && trilu.inputs[1].is_given() ? trilu.inputs[1] : Shaped::OfSize(0);
    const Shaped drops = add(trilu.node.GetOr<int64_t>("upper", 1) != 0 ? "Less" : "Greater", {diagonals, k});
    return Results{is_bool ? add("And", {x, add("Not", {drops})}) : add("Where", {drops, add.Number(0, x), x})};
  };
  if (match["x"].shape.size() < 2 || !IsReal(match.type())) return std::nullopt;
  return Respell(match, spell, /*widens=*/false);
}

bool IsOfFloats(Match& match) { return IsFloat(match.type()); }
bool IsOfWideFloats(Match& match) { return IsFloat(match.type()) && BitsOf(match.type()) >= 32; }

// Before opset 8, Max and Min do not broadcast. A bound that is NaN would reach the result.
bool HasPlainBounds(Match& match) {
  return IsFloat(match.type()) && match.egraph.opset() >= 8 &&
         (!match.values.contains("a") || (match.Number("a") && match.Number("a") <= match.Number("b")));
}

// The same operator in float32, where its formula applies.
std::optional<Rule::Action> InFloat32(Match& match) {
  if (!IsFloat(match.type()) || IsOfWideFloats(match)) return std::nullopt;
  return Respell(match, &Builder::Results, /*widens=*/true);
}

Equation::Computed OfFloats(const Spell& spell) {
  return [spell](Match& match) -> std::optional<Rule::Action> {
    // A BatchNormalization may have been fused from arithmetic, and its spelling would be fused again.
    const bool is_spelled = match.operation().name() == "BatchNormalization" && IsAffine(match.egraph, match.id);
    if (!IsFloat(match.type()) || Product(match["x"].shape).is_unknown() || is_spelled) return std::nullopt;
    return Respell(match, spell, /*widens=*/true);
  };
}

}  // namespace

Equations SpellingsOut() {
  Equations all;
  const auto formula = [&](absl::string_view text, const Equation::Guard& holds) {
    all.push_back(OnRequest(Equation("spell-out", text).If(holds).Rounds()));
  };
  const auto procedure = [&](absl::string_view ops, const Equation::Computed& side, const char* rest = "(x)") {
    for (const absl::string_view op : absl::StrSplit(ops, ' '))
      all.push_back(OnRequest(Equation("spell-out", absl::StrCat(op, rest)).Then(side).Rounds()));
  };
  formula("HardSwish(x) = x * HardSigmoid(x, alpha=0.16666667)", IsOfFloats);
  formula("HardSigmoid(x, alpha=a, beta=b) = Clip(x * a + b, 0, 1)", IsOfFloats);
  formula("Mish(x) = x * Tanh(Softplus(x))", IsOfFloats);
  formula("Swish(x, alpha=a) = x * Sigmoid(x * a)", IsOfFloats);
  formula("Softsign(x) = x / (Abs(x) + 1)", IsOfFloats);
  formula("LeakyRelu(x, alpha=a) = Where(Less(x, 0), x * a, x)", IsOfFloats);

  procedure("Gelu Softplus Elu Selu Celu ThresholdedRelu", InFloat32);
  // Rounding 1 + e loses a small e, so its logarithm is held between two bounds that meet at 0.
  formula(
      absl::StrReplaceAll("Softplus(x) = Relu(x) + Min(Max(Log(@ + 1), @ / (@ + 1)), @)", {{"@", "Exp(Neg(Abs(x)))"}}),
      IsOfWideFloats);
  formula("Elu(x, alpha=a) = Where(Less(x, 0), (Exp(x) - 1) * a, x)", IsOfWideFloats);
  formula("Selu(x, alpha=a, gamma=g) = Where(Less(x, 0), (Exp(x) - 1) * a, x) * g", IsOfWideFloats);
  formula("Celu(x, alpha=a) = Where(Less(x, 0), (Exp(x / a) - 1) * a, x)", IsOfWideFloats);
  formula("ThresholdedRelu(x, alpha=a) = Where(Greater(x, a), x, 0)", IsOfWideFloats);

  procedure("LayerNormalization RMSNormalization", OfFloats(LayerNorm), "(x, g)");
  procedure("LayerNormalization", OfFloats(LayerNorm), "(x, g)[0]");
  procedure("InstanceNormalization", OfFloats(InstanceNorm), "(x, g)");
  procedure("GroupNormalization", OfFloats(GroupNorm), "(x, g)");
  procedure("BatchNormalization", OfFloats(BatchNorm), "(x, g)");
  procedure("Gemm", GemmAsMatMul, "(x, y, c?)");
  procedure("Sum Mean", OfFloats(SumOrMean));
  procedure("ReduceL1 ReduceL2 ReduceLogSum ReduceSumSquare", OfFloats(Reduction));
  procedure("GlobalAveragePool GlobalMaxPool", OfFloats(GlobalPool));

  // These do the same arithmetic, or none.
  for (const Equation& equation : {
           Equation("spell-out-exactly", "Split(x)").Then(SplitAsSlices),
           Equation("spell-out-exactly", "Split(x)[0]").Then(SplitAsSlices),
           Equation("spell-out-exactly", "Trilu(x)").Then(TriluAsWhere),
           Equation("spell-out-exactly", "Reciprocal(x) = 1 / x").If(IsOfFloats),
           Equation("spell-out-exactly", "Neg(x) = x * -1").If(IsOfFloats),
           Equation("spell-out-exactly", "Relu(x) = Max(x, 0)").If(HasPlainBounds),
           Equation("spell-out-exactly", "Clip(x, a, b) = Min(Max(x, a), b)").If(HasPlainBounds),
           Equation("spell-out-exactly", "GreaterOrEqual(x, y) = Or(Greater(x, y), Equal(x, y))"),
           Equation("spell-out-exactly", "LessOrEqual(x, y) = Or(Less(x, y), Equal(x, y))"),
       }) {
    all.push_back(OnRequest(equation));
  }

  // This is no equality: the sides differ by up to 0.0004.
  const auto is_allowed = [](Match& match) {
    return IsFloat(match.type()) && match.egraph.analysis().options().approximated.contains("Erf");
  };
  all.push_back(OnRequest(Equation("approximate", "Erf(x) = Tanh((x + x * x * x * 0.08943) * 1.1283791670955126)")
                              .If(is_allowed)
                              .Rounds()));
  return all;
}

}  // namespace untwist::internal
