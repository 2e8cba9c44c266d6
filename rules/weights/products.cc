// Operators that are products of another kind, for which more rules hold.
#include <cmath>
#include <utility>

#include "ir/attributes.h"
#include "rules/equations.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

bool AreFloatMatrices(Match& match) {
  return IsFloat(match.type()) && match["x"].shape.size() == 2 && match["y"].shape.size() == 2;
}

// conv(transpose(x), w, b) = transpose(gemm(x, w, b)), for a kernel of one position and an x with its channels last.
std::optional<Rule::Action> PointwiseGemm(Match& match) {
  const ENode& node = *match.steps[0]->node;
  const Operation& operation = match.operation();
  const Shape& kernel = operation.spelling.shapes[1];
  if (kernel.size() < 3 || Product(absl::MakeSpan(kernel).subspan(2)) != 1) return std::nullopt;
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
    if (!value || value->size() != shape[1].constant()) return std::nullopt;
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
      Equation("matmul-as-gemm", "MatMul(x, y) = Gemm(x, y)").If(AreFloatMatrices),  // Motion then finds its flags.
      Equation("pointwise-conv-as-gemm", "Conv(Transpose(x), w)").Then(PointwiseGemm).Rounds(Rounding::kOfSums),
      Equation("batch-norm-as-arithmetic", "BatchNormalization(x)").Then(ScaleAndShift).Rounds(Rounding::kOfSums),
  };
}

}  // namespace untwist::internal
