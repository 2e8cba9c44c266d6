#include "rules/layout/moves.h"

#include <algorithm>

namespace untwist::internal {
namespace {

// Whether `layout` may change the order of the terms that the operator combines.
bool MayReorderSums(Axes axes, int port, const Layout& layout) {
  int summed = 0;
  for (Axis& axis : axes) {
    if (axis.kind != Axis::Kind::kFree || axis.role == 0) continue;
    axis.kind = Axis::Kind::kWhole;
    ++summed;
  }
  return summed > 1 || Reorder(axes, port, layout).empty();
}

}  // namespace

Move::Move(const Operation& original, Variant variant, const LayoutTable& table)
    : original_(&original), unspelled_(std::move(variant.axes)) {
  for (Layout& layout : variant.layouts) layouts_.push_back(table.Intern(std::move(layout)));
}

std::optional<uint32_t> Move::Spell(const TensorEGraph& egraph) {
  std::optional<Axes> axes = std::exchange(unspelled_, std::nullopt);
  const size_t most_axes = std::max<size_t>(egraph.analysis().max_rank(), original_->signature->axes.size());
  if (!axes || axes->size() > most_axes) return operation_;
  if (std::optional<Operation> operation = original_->Over(*std::move(axes), egraph.opset())) {
    operation_ = egraph.tables().operations.Intern(*std::move(operation));
  }
  return operation_;
}

Moves::Moves(const Operation& operation, bool may_reorder_sums)
    : operation_(&operation), may_reorder_sums_(may_reorder_sums) {
  absl::flat_hash_map<Shape, int> firsts;
  for (int port = 0; port < operation.ports(); ++port) {
    first_alike_.push_back(firsts.try_emplace(SizesOn(operation.signature->axes, port), port).first->second);
  }
}

absl::Span<Move> Moves::With(int port, LayoutId layout, const LayoutTable& table) {
  const auto [found, is_new] = moves_.try_emplace({FirstAlike(port), layout});
  const Axes& axes = operation_->signature->axes;
  if (is_new && (may_reorder_sums_ || !MayReorderSums(axes, port, table[layout]))) {
    for (Variant& variant : Reorder(axes, port, table[layout])) {
      found->second.emplace_back(*operation_, std::move(variant), table);
    }
  }
  return absl::MakeSpan(found->second);
}

}  // namespace untwist::internal
