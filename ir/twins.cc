#include "ir/twins.h"

#include <algorithm>

#include "ir/attributes.h"
#include "ir/ops/op.h"

namespace untwist::internal {
namespace {

// Larger constants are known by their names alone.
constexpr int64_t kMostElements = 64;

// Of the nodes that differ only in their attributes, this many are remembered.
constexpr size_t kMostRivals = 8;

}  // namespace

const std::string& Twins::FirstLike(const std::string& name) {
  for (const Node* node : std::exchange(waiting_, {})) Compare(*node);
  return FirstSoFar(name);
}

const std::string& Twins::FirstSoFar(const std::string& name) const {
  const auto found = firsts_.find(name);
  return found != firsts_.end() ? *found->second : name;
}

const std::string& Twins::Canonical(const std::string& name) {
  if (name.empty()) return name;
  const std::optional<Tensor>& tensor = values_.at(name).tensor;
  if (tensor && tensor->size() <= kMostElements) return *constants_.try_emplace(*tensor, &name).first->second;
  return FirstSoFar(name);
}

void Twins::Compare(const Node& node) {
  const Op* op = FindOp(node, opset_);
  if (op == nullptr || op->is_random != nullptr || node.inputs.empty()) return;
  std::vector<absl::string_view> key = {node.IsStandard() ? absl::string_view() : node.domain, node.op};
  for (const std::string& input : node.inputs) key.emplace_back(Canonical(input));
  std::vector<const Node*>& rivals = nodes_[std::move(key)];
  const auto twin = std::ranges::find_if(rivals, [&](const Node* other) {
    return SameAttributes(node, *other) &&
           std::ranges::equal(node.outputs, other->outputs, {}, &std::string::empty, &std::string::empty);
  });
  if (twin != rivals.end()) {
    for (size_t i = 0; i < node.outputs.size(); ++i) firsts_[node.outputs[i]] = &(*twin)->outputs[i];
  } else if (rivals.size() < kMostRivals) {
    rivals.push_back(&node);
  }
}

}  // namespace untwist::internal
