#include "extract/target/hazards.h"

#include <algorithm>
#include <variant>

namespace untwist::internal {
namespace {

constexpr size_t kHighestCommonRank = 4;

Hazards OfProduct(const TensorEGraph& egraph, const Operation& product, absl::Span<const Id> operands) {
  const Spelling& spelling = product.spelling;
  const int left = std::get<Spelling::Port>(spelling.operands[0]).index;
  const int right = std::get<Spelling::Port>(spelling.operands[1]).index;
  const ClassData& rows = egraph.data(operands[left]);
  const ClassData& columns = egraph.data(operands[right]);
  const Shape& stack = spelling.shapes[right];
  Hazards hazards;
  if (rows.is_weight && columns.is_weight) return hazards;
  hazards[kGemm] = product.name() == "Gemm";
  hazards[kMatMul] = product.name() == "MatMul" && columns.is_weight;
  hazards[kWeightOnLeft] = rows.is_weight;
  hazards[kTransposedRows] = spelling.node.GetOr<int64_t>("transA", 0) != 0;
  hazards[kRescaledWeight] = rows.is_rescaled || columns.is_rescaled;
  hazards[kBatchedWeight] = columns.is_weight && stack.size() > 2 && Product(stack) != stack.end()[-2] * stack.back();
  return hazards;
}

Hazards OfOperator(const TensorEGraph& egraph, const Operation& operation, absl::Span<const Id> operands) {
  if (operation.op == nullptr) return {};
  if (IsAmong(operation.name(), "MatMul|Gemm")) return OfProduct(egraph, operation, operands);
  return Hazards().set(kRecentOperator, IsAmong(operation.name(), "Attention|RotaryEmbedding|RMSNormalization|Swish"));
}

Hazards OfSpelling(const Spelling& form, bool has_weight) {
  const Node& node = form.node;
  const auto rank = std::ssize(form.shapes[0]);
  const int64_t axis = node.GetOr<int64_t>("axis", -1);
  return Hazards()
      .set(kStackedRows, node.Is("MatMul") && has_weight && rank > 3)
      .set(kWideNormalization,
           (node.Is("LayerNormalization") || node.Is("RMSNormalization")) && axis != -1 && axis != rank - 1);
}

}  // namespace

HazardFinder::HazardFinder(const Loaded& loaded) : egraph_(loaded.egraph) {
  const std::vector<InputValue>& inputs = egraph_.tables().inputs;
  if (!inputs.empty() && inputs[0].shape.size() > 1) batch_ = inputs[0].shape[0];
  for (const Source::Value& value : loaded.source.values) {
    Precedent& precedent = precedents_[egraph_.data(value.id).root];
    precedent.rank = std::max(precedent.rank, value.shape.size() - std::ranges::count(value.shape, Dim(1)));
    precedent.has_batch &= value.shape.size() > 1 && value.shape[0] == batch_;
  }
  for (const Source::Use& use : loaded.source.uses) {
    if (!IsAmong(use.node->op, "MatMul|Gemm|Conv") || use.operands.size() < 2) continue;
    if (!egraph_.data(use.operands[1]).is_weight) continue;
    Precedent& precedent = precedents_[egraph_.data(use.operands[0]).root];
    precedent.meets_weight = true;
    precedent.has_stacked_rows |= use.form && OfSpelling(*use.form, true)[kStackedRows];
    precedent.meets_matmul |= use.node->Is("MatMul");
    precedent.meets_gemm |= use.node->Is("Gemm");
  }
}

HazardFinder::Precedent HazardFinder::PrecedentOf(Id id) const {
  const auto found = id == egraph::kNoId ? precedents_.end() : precedents_.find(egraph_.data(id).root);
  return found == precedents_.end() ? Precedent{.has_batch = false} : found->second;
}

std::optional<Dim> HazardFinder::BatchOf(Id id) const {
  return PrecedentOf(id).has_batch && !egraph_.data(id).is_weight ? batch_ : std::nullopt;
}

size_t HazardFinder::HighestRank(Id id) const {
  return std::max(kHighestCommonRank, PrecedentOf(id).rank + (BatchOf(id) == 1 ? 1 : 0));
}

Hazards HazardFinder::Of(const Newcomer& newcomer) const {
  Hazards hazards = OfOperator(egraph_, newcomer.operation, newcomer.operands);
  const bool is_rescaled = hazards[kRescaledWeight];
  for (const Source::Use* rival : newcomer.rivals) {
    if (hazards.any()) hazards &= ~OfOperator(egraph_, egraph_.tables().operations[rival->term.index], rival->operands);
  }
  hazards[kRescaledWeight] = is_rescaled;
  if (hazards[kGemm] || hazards[kMatMul]) {
    // A product may also take after those that read its rows in the input.
    const auto is_gemm_or_conv = [](const Source::Use* use) { return IsAmong(use->node->op, "Gemm|Conv"); };
    const Precedent rows = PrecedentOf(newcomer.operands[0]);
    if (rows.meets_gemm && !rows.meets_matmul) hazards.reset(kGemm);
    if (rows.meets_matmul || (!rows.meets_weight && std::ranges::none_of(newcomer.rivals, is_gemm_or_conv)))
      hazards.reset(kMatMul);
  }
  hazards[kHighRank] = newcomer.operation.spelling.shapes.back().size() > HighestRank(newcomer.result);
  return hazards;
}

Hazards HazardFinder::OfForm(const Newcomer& newcomer, const Spelling& form) const {
  const bool has_weight = newcomer.operands.size() > 1 && egraph_.data(newcomer.operands[1]).is_weight;
  Hazards hazards = OfSpelling(form, has_weight);
  for (const Source::Use* rival : newcomer.rivals) {
    if (hazards.any() && rival->form) hazards &= ~OfSpelling(*rival->form, has_weight);
  }
  // Where a sum or a selection has made a new product, its rows tell how the input would have written it.
  if (hazards[kStackedRows] && PrecedentOf(newcomer.operands[0]).has_stacked_rows) hazards.reset(kStackedRows);
  return hazards;
}

Hazards HazardFinder::OfView(Id id, const Layout& layout) const {
  const std::optional<Dim> batch = BatchOf(id);
  const bool keeps_batch = !batch || batch == 1 || layout.perm()[0] == 0;
  // A batch of 1 is no factor of a layout, but it is an axis of the Transpose.
  const size_t rank = layout.rank() + (batch == 1 ? 1 : 0);
  return Hazards().set(kHighRank, rank > HighestRank(id)).set(kMergedBatch, !keeps_batch);
}

Hazards HazardFinder::OfShape(Id id, const Shape& shape) const {
  const std::optional<Dim> batch = BatchOf(id);
  return Hazards()
      .set(kHighRank, shape.size() > HighestRank(id))
      .set(kMergedBatch, batch && (shape.size() < 2 || shape[0] != batch));
}

}  // namespace untwist::internal
