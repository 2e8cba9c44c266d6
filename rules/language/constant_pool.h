// Constants that are computed only when somebody reads them.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

using ConstantId = uint32_t;

// Each entry is one tensor, or all the results of one operator. Tensors are flat: their dimensions mean nothing.
class ConstantPool {
 public:
  using Compute = std::function<absl::StatusOr<Tensors>(const Tensors& operands)>;

  // Equal tensors get one id. Their bytes are shared, not copied.
  ConstantId Store(const Tensor& tensor);

  // An entry of `bytes` that `compute` makes of the tensors of `operands`. Nothing if it is far larger than the stored
  // constants that it comes from: a few nodes can describe more than any memory holds.
  std::optional<ConstantId> Defer(std::vector<ConstantId> operands, int64_t bytes, Compute compute);

  // Computes the entry, unless that is done. An error means that the evaluator declined.
  absl::StatusOr<Tensor> Read(ConstantId id) const;

  bool IsComputed(ConstantId id) const { return entries_[id].value.has_value(); }
  bool HasFailed(ConstantId id) const { return IsComputed(id) && !entries_[id].value->ok(); }

 private:
  struct Entry {
    std::vector<ConstantId> operands;
    Compute compute;
    int64_t most_bytes = 0;  // Of anything that is computed from it.
    mutable std::optional<absl::StatusOr<Tensors>> value;
  };

  absl::StatusOr<Tensors> ComputeFromOperands(const Entry& entry) const;

  std::deque<Entry> entries_;
  absl::flat_hash_map<Tensor, ConstantId> stored_;
};

}  // namespace untwist::internal
