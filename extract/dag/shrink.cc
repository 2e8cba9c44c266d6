#include "extract/dag/shrink.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "egraph/internal/union_find.h"
#include "extract/dag/reductions.h"

namespace untwist::dag::internal {
namespace {

std::vector<Shrunk::Part> Split(const Instance& instance, const Draft& draft) {
  egraph::internal::UnionFind sets;
  for (int eclass = 0; eclass < instance.classes(); ++eclass) sets.Add();
  for (int node = 0; node < instance.nodes(); ++node) {
    for (const int child : instance.children(node)) {
      const egraph::Id a = sets.Find(instance.class_of(node));
      if (const egraph::Id b = sets.Find(child); a != b) sets.Join(a, b);
    }
  }
  std::vector<int> part_of(instance.classes(), kNone);
  std::vector<int> numbers(instance.classes());
  std::vector<int> counts;
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    int& part = part_of[sets.Find(eclass)];
    if (part == kNone) {
      part = static_cast<int>(counts.size());
      counts.push_back(0);
    }
    part_of[eclass] = part;
    numbers[eclass] = counts[part]++;
  }
  std::vector<Shrunk::Part> parts(counts.size());
  std::vector<int> children;
  for (int eclass = 0; eclass < instance.classes(); ++eclass) {
    for (const Draft::Node& node : draft.classes[eclass]) {
      children.clear();
      for (const int child : node.children) children.push_back(numbers[child]);
      parts[part_of[eclass]].instance.Add(numbers[eclass], node.cost, children);
      parts[part_of[eclass]].origins.push_back(node.origin);
    }
  }
  std::vector<std::vector<int>> roots(parts.size());
  for (const int root : instance.roots()) roots[part_of[root]].push_back(numbers[root]);
  for (size_t i = 0; i < parts.size(); ++i) parts[i].instance.Finish(counts[i], std::move(roots[i]));
  std::ranges::stable_sort(parts, {}, [](const Shrunk::Part& part) { return part.instance.size(); });
  return parts;
}

}  // namespace

Nodes Shrunk::Expand(const std::vector<Nodes>& answers) const {
  std::vector<int> sets = taken;
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const int node : answers[i]) sets.push_back(parts[i].origins[node]);
  }
  return origins.Expand(std::move(sets));
}

std::optional<Shrunk> Shrink(Draft draft, Budget& budget) {
  // A round that takes less than this part of the size is the last.
  constexpr int64_t kLeastGain = 100;
  Instance instance = draft.Compact();
  const auto apply = [&](const auto& reduction) {
    budget.Spend(instance.size());
    if (reduction(instance, draft, budget)) instance = draft.Compact();
  };
  for (bool is_last = false;;) {
    const int64_t size = instance.size();
    apply(DropUnderivable);
    if (std::ranges::any_of(draft.roots, [&](int root) { return draft.classes[root].empty(); })) return std::nullopt;
    if (is_last || budget.IsOver()) break;
    for (const auto& reduction : {DropImplied, FreeRoots, Inline}) apply(reduction);
    is_last = (size - instance.size()) * kLeastGain <= size;
    apply(DropDominated);
    is_last &= (size - instance.size()) * kLeastGain <= size;
  }
  return Shrunk{Split(instance, draft), draft.paid, std::move(draft.origins), std::move(draft.taken)};
}

}  // namespace untwist::dag::internal
