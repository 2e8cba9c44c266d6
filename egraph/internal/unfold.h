// The term that a choice of e-nodes spells.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "egraph/id.h"
#include "egraph/pattern.h"

namespace untwist::egraph::internal {

// `chosen(id)` gives a NodeRef, and leads to no cycle. Each class becomes one part.
template <typename Op, typename Chosen>
Pattern<Op> Unfold(Id root, const Chosen& chosen) {
  std::vector<typename Pattern<Op>::Part> parts;
  absl::flat_hash_map<Id, uint32_t> indices;
  for (std::vector<Id> open = {root}; !open.empty();) {
    const Id id = open.back();
    const auto node = chosen(id);
    for (auto child = node.children.rbegin(); child != node.children.rend(); ++child) {
      if (!indices.contains(*child)) open.push_back(*child);
    }
    if (open.back() != id) continue;
    open.pop_back();
    if (!indices.try_emplace(id, static_cast<uint32_t>(parts.size())).second) continue;
    parts.push_back({node.op, 0, {}});
    for (const Id child : node.children) parts.back().children.push_back(indices.at(child));
  }
  return Pattern<Op>(std::move(parts));
}

}  // namespace untwist::egraph::internal
