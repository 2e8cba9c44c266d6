// The variants of operations in other layouts. A model repeats its layers, so each is worked out once.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// One variant of an operation.
class Move {
 public:
  Move(const Operation& original, Variant variant, const LayoutTable& table);

  // For each port, from the original's buffer to the variant's.
  const std::vector<LayoutId>& layouts() const { return layouts_; }

  // Its index in `Tables::operations`, if it can be spelled within the limit on rank.
  std::optional<uint32_t> Spell(const TensorEGraph& egraph);

 private:
  const Operation* original_;
  std::vector<LayoutId> layouts_;
  std::optional<Axes> unspelled_;
  std::optional<uint32_t> operation_;
};

// The variants of one operation, which has a signature.
class Moves {
 public:
  Moves(const Operation& operation, bool may_reorder_sums);

  // The first port of the same sizes. The two have the same layout in every variant.
  int FirstAlike(int port) const { return first_alike_[port]; }

  // As Reorder. They stay in place for as long as this lives.
  absl::Span<Move> With(int port, LayoutId layout, const LayoutTable& table);

 private:
  const Operation* operation_;
  bool may_reorder_sums_;
  std::vector<int> first_alike_;
  absl::flat_hash_map<std::pair<int, LayoutId>, std::vector<Move>> moves_;
};

}  // namespace untwist::internal
