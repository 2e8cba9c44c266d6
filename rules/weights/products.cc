// Operators that are products of another kind, for which more rules hold.
#include <cmath>
#include <utility>

#include "ir/attributes.h"
#include "ir/ops/numeric.h"
#include "rules/equations.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

bool AreFloatMatrices(Match& match) {
  return IsFloat(match.type()) && match["x"].shape.size() == 2 && match["y"].shape.size() == 2;
}

bool ReadsMatrices(const TensorEGraph& /*egraph*/, const Operation& product, absl::Span<const Id> /*operands*/) {
  return product.spelling.shapes[0].size() == 2 && product.spelling.shapes[1].size() == 2;
}

bool HasNoWeight(const TensorEGraph& egraph, const Operation& /*operation*/, absl::Span<const Id> operands) {
  return !egraph.data(operands[0]).is_weight && !egraph.data(operands[1]).is_weight;
}

bool HasOnePosition(const TensorEGraph& /*egraph*/, const Operation& conv, absl::Span<const Id> /*operands*/) {
  const Shape& kernel = conv.spelling.shapes[1];
  return kernel.size() >= 3 && Product(absl::MakeSpan(kernel).subspan(2)) == 1;
}

// x @ y + b = gemm(x, y, b), for a b that is one row and no constant.
std::optional<Rule::Action> BiasedGemm(Match& match) {
  const Operation& sum = match.operation(0);
  const Shape& result = match.operation(1).spelling.shapes.back();
  const ClassData& bias = match.egraph.data(match["b"].id);
  if (!IsFloat(match.type()) || !sum.signature || bias.is_weight || result.size() != 2 || bias.size != result[1]) {
    return std::nullopt;
  }
  const int port = match.egraph.Find(match.steps[0]->node->children[0]) == match.egraph.Find(match["b"].id) ? 0 : 1;
  Application gemm = match.application(1);
  if (sum.spelling.shapes[port] != Shape{1, result[1]} || sum.spelling.shapes.back() != result ||
      gemm.inputs[0].shape.size() != 2 || gemm.inputs[1].shape.size() != 2) {
    return std::nullopt;
  }
  gemm.node.op = "Gemm";
  gemm.inputs.push_back({match["b"].id, {result[1]}});
  return Equate(match.id, std::move(gemm));
}

// A Gemm with both flags, to which motion does not lead: no one order of axes has both operands transposed.
std::optional<Rule::Action> FlaggedGemm(Match& match) {
  Application gemm = match.application();
  if (!match.operation().signature) return std::nullopt;
  for (const auto& [operand, flag] : {std::pair(&gemm.inputs[0], "transA"), std::pair(&gemm.inputs[1], "transB")}) {
    if (match.egraph.data(operand->id).is_weight) return std::nullopt;
    if (gemm.node.GetOr<int64_t>(flag, 0) != 0) continue;
    const Layout transposing = Layout::Transposing(operand->shape, {1, 0});
    const std::optional<Id> view = match.egraph.FindView(operand->id, transposing);
    if (!view || transposing.is_identity()) return std::nullopt;
    *operand = {*view, {operand->shape[1], operand->shape[0]}};
    gemm.node.Set(flag, int64_t{1});
  }
  return Equate(match.id, std::move(gemm));
}

// conv(transpose(x), w, b) = transpose(gemm(x, w, b)), for a kernel of one position and an x with its channels last.
std::optional<Rule::Action> PointwiseGemm(Match& match) {
  const ENode& node = *match.steps[0]->node;
  const Operation& operation = match.operation();
  const Shape& kernel = operation.spelling.shapes[1];
  if (!HasOnePosition(match.egraph, operation, node.children)) return std::nullopt;
  const std::optional<Linear> conv = LinearOf(match.egraph, node);
  if (!conv || conv->weight != 1 || conv->data().shape.size() != kernel.size() || conv->data().shape[1] != kernel[1] ||
      conv->node.GetOr<int64_t>("group", 1) != 1 || !IsAll(conv->node, "strides", 1) || !IsAll(conv->node, "pads", 0)) {
    return std::nullopt;
  }
  const Channels& out = conv->in_result;
  const Layout of_data = Layout::Transposing({out.outer, kernel[1], out.inner}, {0, 2, 1});
  const Layout of_result = Layout::Transposing({out.outer, out.count, out.inner}, {0, 2, 1});
  const bool is_there =
      match.egraph.FindView(conv->data().id, of_data) || match.egraph.FindView(node.eclass, of_result);
  if (!is_there || of_data.is_identity() || of_result.is_identity()) return std::nullopt;
  Application gemm = {{.op = "Gemm", .attributes = {{"transB", int64_t{1}}}}, conv->inputs};
  gemm.inputs[0].shape = {out.outer * out.inner, kernel[1]};
  gemm.inputs[1].shape.resize(2);
  return [=, result = node.eclass](TensorEGraph& g) mutable {
    gemm.inputs[0].id = g.AddView(gemm.inputs[0].id, of_data);
    Equate(g.AddView(result, of_result), gemm)(g);
  };
}

// batchnorm(x) = x * s + t, for constant statistics.
std::optional<Rule::Action> ScaleAndShift(Match& match) {
  if (IsAffine(match.egraph, match.id)) return std::nullopt;
  const auto [node, inputs, results] = match.application();
  // An exact one may only go where every runtime puts it: into a Conv.
  if (match.egraph.data(match.id).is_exact && !match.egraph.Has(inputs[0].id, "Conv|ConvTranspose"))
    return std::nullopt;
  const Shape& shape = inputs[0].shape;
  if (node.GetOr<int64_t>("training_mode", 0) != 0 || node.GetOr<int64_t>("spatial", 1) != 1 || shape.size() < 2 ||
      !shape[1].is_constant() || Product(shape).is_unknown() || Product(shape) == 0) {
    return std::nullopt;
  }
  std::vector<std::vector<double>> values;  // Scale, bias, mean and variance.
  for (const Shaped& input : absl::MakeSpan(inputs).subspan(1)) {
    const std::optional<Tensor> value = match.egraph.ValueOf(input.id);
    if (!value || !IsReal(value->type()) || value->size() != shape[1].constant()) return std::nullopt;
    values.push_back(value->To<double>());
  }
  for (size_t i = 0; i < values[0].size(); ++i) {
    values[0][i] /= std::sqrt(values[3][i] + node.GetOr("epsilon", 1e-5F));
    values[1][i] -= values[2][i] * values[0][i];
  }
  const auto by_channel = [&](int i) {
    return Tensor::From(DataType::kFloat64, {1, shape[1].constant(), 1}, values[i]);
  };
  const Shape extents = {shape[0], shape[1], Product(absl::MakeSpan(shape).subspan(2))};
  const std::optional<Affine> affine = IfTame({inputs[0].id, match.type(), extents, by_channel(0), by_channel(1)});
  if (!affine) return std::nullopt;
  return [id = match.id, affine](TensorEGraph& g) { g.Union(id, AddAffine(g, *affine, 2)); };
}

}  // namespace

Equations Products() {
  return {
      // Motion then finds its flags.
      Equation("matmul-as-gemm", "MatMul(x, y) = Gemm(x, y)").At(ReadsMatrices).If(AreFloatMatrices),
      Equation("transposes-into-gemm", "Gemm(x, y, b?)").At(HasNoWeight).Then(FlaggedGemm),
      Equation("add-into-gemm", "Add(MatMul(x, y), b)").Then(BiasedGemm).Rounds(),
      Equation("pointwise-conv-as-gemm", "Conv(Transpose(x), w)")
          .At(HasOnePosition)
          .Then(PointwiseGemm)
          .Rounds(Rounding::kOfSums),
      Equation("batch-norm-as-arithmetic", "BatchNormalization(x)").Then(ScaleAndShift).Rounds(Rounding::kOfSums),
  };
}

}  // namespace untwist::internal
