#include "rules/language/constant_pool.h"

#include <algorithm>
#include <utility>

#include "ir/status.h"

namespace untwist::internal {
namespace {

// A computed constant may be this large, or this many times the largest stored one that it comes from.
constexpr int64_t kAlwaysComputable = int64_t{16} << 20;
constexpr int64_t kMostGrowth = 8;

// A step on the way to a constant is dropped if it has this size, and is no larger than the constant. Few are read
// again.
constexpr int64_t kFewestBytesDropped = int64_t{64} << 10;

}  // namespace

ConstantId ConstantPool::Store(const Tensor& tensor) {
  const Tensor flat = tensor.Reshaped({tensor.size()});
  const auto [found, is_new] = stored_.try_emplace(flat, entries_.size());
  if (is_new) entries_.push_back({{}, nullptr, kMostGrowth * flat.StoredBytes(), Tensors{flat}});
  return found->second;
}

std::optional<ConstantId> ConstantPool::Defer(std::vector<ConstantId> operands, int64_t bytes, Compute compute) {
  int64_t most_bytes = kAlwaysComputable;
  for (const ConstantId operand : operands) most_bytes = std::max(most_bytes, entries_[operand].most_bytes);
  if (bytes > most_bytes) return std::nullopt;
  entries_.push_back({std::move(operands), std::move(compute), most_bytes});
  return entries_.size() - 1;
}

absl::StatusOr<Tensor> ConstantPool::Read(ConstantId id) const {
  std::vector<ConstantId> stack = {id};
  std::vector<ConstantId> steps;
  while (!stack.empty()) {
    const Entry& entry = entries_[stack.back()];
    const size_t depth = stack.size();
    for (const ConstantId operand : entry.operands) {
      if (!entry.value && !IsComputed(operand)) stack.push_back(operand);
    }
    if (stack.size() > depth) continue;
    if (!entry.value && depth > 1) steps.push_back(stack.back());
    if (!entry.value) entry.value = ComputeFromOperands(entry);
    stack.pop_back();
  }
  const absl::StatusOr<Tensors>& value = *entries_[id].value;
  if (!value.ok()) return value.status();
  for (const ConstantId step : steps) {
    const Tensors& tensors = **entries_[step].value;
    const int64_t bytes = tensors.size() == 1 ? tensors[0].StoredBytes() : 0;
    if (bytes >= kFewestBytesDropped && bytes <= value->front().StoredBytes()) entries_[step].value.reset();
  }
  return value->front();
}

absl::StatusOr<Tensors> ConstantPool::ComputeFromOperands(const Entry& entry) const {
  Tensors operands;
  for (const ConstantId operand : entry.operands) {
    const absl::StatusOr<Tensors>& value = *entries_[operand].value;
    RETURN_IF_ERROR(value.status());
    operands.insert(operands.end(), value->begin(), value->end());
  }
  return entry.compute(operands);
}

}  // namespace untwist::internal
