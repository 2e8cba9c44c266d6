// Operators that equal others, for which more rules hold.
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "rules/algebra/affine.h"
#include "rules/language/build.h"
#include "rules/rules.h"
#include "rules/weights/linear.h"

namespace untwist::internal {
namespace {

std::optional<Affine> BatchNormAsAffine(const TensorEGraph& egraph, const Operation& norm,
                                        absl::Span<const Id> children) {
  const Node& node = norm.spelling.node;
  const Shape& shape = norm.spelling.shapes[0];
  if (norm.results() != 1 || node.GetOr<int64_t>("training_mode", 0) != 0 || node.GetOr<int64_t>("spatial", 1) != 1 ||
      shape.size() < 2 || !shape[1].is_constant() || Product(shape).is_unknown() || Product(shape) == 0) {
    return std::nullopt;
  }
  std::vector<std::vector<double>> values;  // Scale, bias, mean and variance.
  for (const Id child : children.subspan(1)) {
    const std::optional<Tensor> value = egraph.ValueOf(child);
    if (!value || value->size() != shape[1].constant()) return std::nullopt;
    values.push_back(value->To<double>());
  }
  for (size_t i = 0; i < values[0].size(); ++i) {
    values[0][i] /= std::sqrt(values[3][i] + node.GetOr("epsilon", 1e-5F));
    values[1][i] -= values[2][i] * values[0][i];
  }
  const Ints dims = {1, shape[1].constant(), 1};
  return IfTame({children[0],
                 norm.types[0],
                 {shape[0], shape[1], Product(absl::MakeSpan(shape).subspan(2))},
                 Tensor::From(DataType::kFloat64, dims, values[0]),
                 Tensor::From(DataType::kFloat64, dims, values[1])});
}

// Runtimes fuse a quantized MatMul, but not every quantized Gemm.
bool IsDequantized(const TensorEGraph& egraph, Id id) {
  for (const Id member : egraph.Family(id)) {
    for (const ENode node : egraph.Nodes(member)) {
      const Operation* operation = egraph.OperationOf(node);
      if (operation != nullptr && operation->name() == "DequantizeLinear") return true;
    }
  }
  return false;
}

void OfferGemm(const TensorEGraph& egraph, const Site& site, Actions& actions) {
  const Operation& product = *site.operation;
  if (product.name() != "MatMul" || !IsFloat(product.types[0]) || egraph.opset() < kOptionalBiasSince) return;
  const std::vector<Shaped> inputs = InputsOf(product, site.ports);
  const Shape& right = inputs[1].shape;
  const Shape matrix = {right.end()[-2], right.back()};
  if (Product(right) != Product(matrix) || IsDequantized(egraph, inputs[0].id) || IsDequantized(egraph, inputs[1].id))
    return;
  const Shape& left = inputs[0].shape;
  const Shape rows = {Product(absl::MakeSpan(left).first(left.size() - 1)), left.back()};
  actions.push_back([=, result = site.ports.back()](TensorEGraph& g) {
    EquateWithNode(g, result, {"Gemm"}, {{inputs[0].id, rows}, {inputs[1].id, matrix}});
  });
}

// With one coordinate for each index, and no batch.
void OfferGather(const Operation& gather, const ENode& node, Actions& actions) {
  std::vector<Shaped> inputs = InputsOf(gather, node.children);
  Shape& indices = inputs[1].shape;
  if (gather.spelling.node.GetOr<int64_t>("batch_dims", 0) != 0 || indices.empty() || indices.back() != 1) return;
  if (Product(inputs[0].shape).is_unknown()) return;
  indices.pop_back();
  actions.push_back([id = node.eclass, inputs](TensorEGraph& g) { EquateWithNode(g, id, {"Gather"}, inputs); });
}

}  // namespace

Rule GatherNdAsGather() {
  return {"gather-nd-as-gather", 0, [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              for (const ENode node : egraph.Nodes(id)) {
                const Operation* gather = egraph.OperationOf(node);
                if (gather != nullptr && gather->op != nullptr && gather->name() == "GatherND")
                  OfferGather(*gather, node, actions);
              }
            }
          }};
}

Rule SpellOutBatchNorm() {
  return {"batch-norm-as-arithmetic", 0,
          [](const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            for (const Id id : classes) {
              for (const ENode node : egraph.Nodes(id)) {
                const Operation* norm = egraph.OperationOf(node);
                if (norm == nullptr || norm->op == nullptr || norm->name() != "BatchNormalization") continue;
                if (const std::optional<Affine> affine = BatchNormAsAffine(egraph, *norm, node.children)) {
                  actions.push_back([=](TensorEGraph& g) { g.Union(id, AddAffine(g, *affine, 2)); });
                }
              }
            }
          }};
}

Rule MatMulAsGemm() {
  return {"matmul-as-gemm", 0,
          [seen = std::make_shared<absl::flat_hash_set<int>>()](const TensorEGraph& egraph,
                                                                absl::Span<const Id> classes, Actions& actions) {
            for (const int site : egraph.SitesAt(classes)) {
              if (seen->insert(site).second) OfferGemm(egraph, egraph.site(site), actions);
            }
          }};
}

}  // namespace untwist::internal
