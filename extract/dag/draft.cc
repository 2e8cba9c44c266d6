#include "extract/dag/draft.h"

#include <algorithm>

namespace untwist::dag::internal {

Nodes Origins::Expand(std::vector<int> sets) const {
  Nodes nodes;
  std::vector<bool> is_seen(nodes_ + joins_.size());
  while (!sets.empty()) {
    const int set = sets.back();
    sets.pop_back();
    if (is_seen[set]) continue;
    is_seen[set] = true;
    if (set < nodes_) {
      nodes.push_back(set);
    } else {
      sets.insert(sets.end(), {joins_[set - nodes_].first, joins_[set - nodes_].second});
    }
  }
  return nodes;
}

Draft::Draft(const Instance& original, const std::vector<bool>& keeps, std::vector<int> roots)
    : classes(original.classes()), roots(std::move(roots)), origins(original.nodes()) {
  for (int node = 0; node < original.nodes(); ++node) {
    if (!keeps[node]) continue;
    Node& copy = classes[original.class_of(node)].emplace_back();
    copy.cost = original.cost(node);
    copy.origin = node;
    copy.children.assign(original.children(node).begin(), original.children(node).end());
  }
}

Instance Draft::Compact() {
  std::ranges::sort(roots);
  roots.erase(std::unique(roots.begin(), roots.end()), roots.end());
  std::vector<int> numbers(classes.size(), kNone);
  for (const int root : roots) numbers[root] = 0;
  for (std::vector<int> open = roots; !open.empty();) {
    const int eclass = open.back();
    open.pop_back();
    for (const Node& node : classes[eclass]) {
      for (const int child : node.children) {
        if (std::exchange(numbers[child], 0) == kNone) open.push_back(child);
      }
    }
  }
  int count = 0;
  for (size_t eclass = 0; eclass < classes.size(); ++eclass) {
    if (numbers[eclass] == kNone) continue;
    numbers[eclass] = count;
    classes[count++].swap(classes[eclass]);
  }
  classes.resize(count);
  for (int& root : roots) root = numbers[root];
  Instance instance;
  for (int eclass = 0; eclass < count; ++eclass) {
    for (Node& node : classes[eclass]) {
      for (int& child : node.children) child = numbers[child];
      instance.Add(eclass, node.cost, node.children);
    }
  }
  instance.Finish(count, roots);
  return instance;
}

}  // namespace untwist::dag::internal
