#include "extract/target/runtime.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "ir/attributes.h"
#include "ir/ops/schema_rows.h"

namespace untwist::internal {
namespace {

// A quantized product is fused only if it stays a MatMul, with its weight where it was.
bool KeepsQuantizedProduct(const Newcomer& product) {
  const TensorEGraph& egraph = product.egraph;
  const auto is_dequantized = [&](Id id) { return egraph.Has(id, "DequantizeLinear"); };
  const auto is_alike = [&](const Source::Use* use) { return use->node->Is(product.operation.name()); };
  return std::ranges::all_of(std::array{0, 1}, [&](size_t port) {
    const Id operand = product.operands[port];
    const auto reads_it = [&](const Source::Use* use) {
      return port < use->operands.size() && egraph.Find(use->operands[port]) == operand;
    };
    if (product.rivals.empty() || egraph.data(operand).constant) return true;
    if (egraph.data(operand).is_weight && std::ranges::none_of(product.rivals, reads_it)) return false;
    return std::ranges::any_of(product.rivals, is_alike) ||
           std::ranges::none_of(egraph.Family(operand), is_dequantized);
  });
}

// A quantized unit stays whole, and is not cut into narrower ones.
bool HasRival(const Newcomer& newcomer) { return !newcomer.rivals.empty(); }

bool IsOfCommonFloats(const Newcomer& newcomer) {
  return newcomer.operation.types[0] == DataType::kFloat32 || newcomer.operation.types[0] == DataType::kFloat16;
}

// Before opset 12, ONNX Runtime has a Max and a Min of float64, but no Clip.
bool HasClipKernel(const Newcomer& clip) {
  return clip.egraph.opset() >= 12 || IsOfCommonFloats(clip) ||
         std::ranges::any_of(clip.rivals, [](const Source::Use* use) { return use->node->Is("Clip"); });
}

// It is faster than a Mul and an Add only where ONNX Runtime takes it into the blocked layout of a Conv.
bool LeadsThroughReluToConv(const Newcomer& norm) {
  const Shape& shape = norm.operation.spelling.shapes[0];
  for (const ENode relu : norm.egraph.Parents(norm.result)) {
    if (norm.egraph.OperationOf(relu, "Relu") == nullptr) continue;
    for (const ENode reader : norm.egraph.Parents(relu.eclass)) {
      const Operation* conv = norm.egraph.OperationOf(reader, "Conv");
      const Shape& read = conv != nullptr ? conv->spelling.shapes[0] : shape;
      if (conv != nullptr && read.size() > 2 && read[0] == shape[0] && read[1] == shape[1]) return true;
    }
  }
  return false;
}

// From opset 19, ONNX Runtime takes one axis's pads for another's when it counts them.
bool HasEvenPads(const Newcomer& pool) {
  const auto is_even = [](const Node& node) {
    const Ints pads = node.GetOr<Ints>("pads", {});
    return pads.size() <= 2 || IsAll(node, "pads", pads[0]);
  };
  return pool.egraph.opset() < 19 ||
         (is_even(pool.operation.spelling.node) &&
          std::ranges::all_of(pool.rivals, [&](const Source::Use* use) { return is_even(*use->node); }));
}

// ONNX Runtime broadcasts the mask of an attention over batches and heads, but not over queries.
bool HasMaskForEachQuery(const Newcomer& attention) {
  const std::vector<Shape>& shapes = attention.operation.spelling.shapes;
  const std::vector<Spelling::Operand>& inputs = attention.operation.spelling.operands;
  const size_t position = attention.operation.name() == "Attention" ? 3 : 5;
  const auto* mask = position < inputs.size() ? std::get_if<Spelling::Port>(&inputs[position]) : nullptr;
  if (mask == nullptr) return true;
  return shapes[mask->index].size() > 1 && (shapes[mask->index].end()[-2] != 1 || shapes[0].end()[-2] == 1);
}

constexpr std::pair<absl::string_view, bool (*)(const Newcomer&)> kConditions[] = {
    {"MatMul|Gemm", KeepsQuantizedProduct},
    {"QuantizeLinear|DequantizeLinear", HasRival},
    {"Gelu|HardSwish", IsOfCommonFloats},
    {"BatchNormalization", LeadsThroughReluToConv},
    {"AveragePool", HasEvenPads},
    {"Attention|com.microsoft.MultiHeadAttention", HasMaskForEachQuery},
    {"Attention|com.microsoft.MultiHeadAttention|RotaryEmbedding|RMSNormalization|PRelu", IsOfCommonFloats},
    {"Clip", HasClipKernel},
};

}  // namespace

bool IsLegal(const Newcomer& newcomer) {
  return newcomer.operation.op == nullptr || std::ranges::all_of(kConditions, [&](const auto& condition) {
           return !IsAmong(newcomer.operation.name(), condition.first) || condition.second(newcomer);
         });
}

void SetWishes(const Target& target, const CostModel& costs, LanguageOptions& language) {
  // Folding this would turn a quantized model into a float one, four times the size.
  language.never_folded = {"DequantizeLinear"};
  for (const auto& [name, surcharge] : costs.surcharges) language.spelled_out.insert(name);
  language.spelled_out.insert(target.forbidden.begin(), target.forbidden.end());
  for (const SchemaRow& row : target.allowed ? StandardSchemaRows() : absl::Span<const SchemaRow>()) {
    for (const std::string& op : std::vector<std::string>(absl::StrSplit(row.ops, ' '))) {
      if (!target.Allows(op)) language.spelled_out.insert(op);
    }
  }
  language.wanted = costs.preferred;
  language.approximated = target.approximated;
  language.narrows_indices = target.forbidden_types.contains(DataType::kInt64);
}

}  // namespace untwist::internal
