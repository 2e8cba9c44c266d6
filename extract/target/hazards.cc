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

}  // namespace

HazardFinder::HazardFinder(const Loaded& loaded) : egraph_(loaded.egraph) {
  const std::vector<InputValue>& inputs = egraph_.tables().inputs;
  if (!inputs.empty() && inputs[0].shape.size() > 1) batch_ = inputs[0].shape[0];
  for (const Source::Value& value : loaded.source.values) {
    Precedent& precedent = precedents_[egraph_.data(value.id).root];
    precedent.rank = std::max(precedent.rank, value.shape.size());
    precedent.has_batch &= value.shape.size() > 1 && value.shape[0] == batch_;
  }
}

HazardFinder::Precedent HazardFinder::PrecedentOf(Id id) const {
  const auto found = id == egraph::kNoId ? precedents_.end() : precedents_.find(egraph_.data(id).root);
  return found == precedents_.end() ? Precedent{.has_batch = false} : found->second;
}

std::optional<Dim> HazardFinder::BatchOf(Id id) const {
  return PrecedentOf(id).has_batch && !egraph_.data(id).is_weight ? batch_ : std::nullopt;
}

Hazards HazardFinder::Of(const Newcomer& newcomer) const {
  Hazards hazards = OfOperator(egraph_, newcomer.operation, newcomer.operands);
  const bool is_rescaled = hazards[kRescaledWeight];
  for (const Source::Use* rival : newcomer.rivals) {
    if (hazards.any()) hazards &= ~OfOperator(egraph_, egraph_.tables().operations[rival->term.index], rival->operands);
  }
  hazards[kRescaledWeight] = is_rescaled;
  hazards[kHighRank] = OfShape(newcomer.result, newcomer.operation.spelling.shapes.back())[kHighRank];
  return hazards;
}

Hazards HazardFinder::OfView(Id id, const Layout& layout) const {
  const std::optional<Dim> batch = BatchOf(id);
  const bool keeps_batch = !batch || batch == 1 || layout.perm()[0] == 0;
  // A batch of 1 is no factor of a layout, but it is an axis of the Transpose.
  const size_t rank = layout.rank() + (batch == 1 ? 1 : 0);
  return Hazards()
      .set(kHighRank, rank > std::max(kHighestCommonRank, PrecedentOf(id).rank))
      .set(kMergedBatch, !keeps_batch);
}

Hazards HazardFinder::OfShape(Id id, const Shape& shape) const {
  const std::optional<Dim> batch = BatchOf(id);
  return Hazards()
      .set(kHighRank, shape.size() > std::max(kHighestCommonRank, PrecedentOf(id).rank))
      .set(kMergedBatch, batch && (shape.size() < 2 || shape[0] != batch));
}

}  // namespace untwist::internal
