#include "extract/dag/bound.h"

#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

namespace untwist::dag::internal {
namespace {

template <typename Key>
using MinQueue = std::priority_queue<std::pair<Key, int>, std::vector<std::pair<Key, int>>, std::greater<>>;

class Ascent {
 public:
  Ascent(const Instance& instance, Budget& budget)
      : instance_(instance),
        budget_(budget),
        bound_{0, instance.costs(), Derive(instance, instance.costs(), Combine::kMax).values},
        missing_(instance.nodes()),
        is_free_(instance.classes()),
        zones_(instance.classes()) {
    for (int node = 0; node < instance.nodes(); ++node)
      missing_[node] = static_cast<int>(instance.children(node).size());
    for (int node = 0; node < instance.nodes(); ++node) Release(node);
  }

  // Small cuts go first, since they use up the least.
  Bound Run() && {
    MinQueue<size_t> roots;
    for (const int root : instance_.roots()) roots.emplace(0, root);
    while (!roots.empty() && !budget_.IsOver()) {
      const int root = roots.top().second;
      roots.pop();
      if (is_free_[root]) continue;
      FindCut(root);
      if (roots.empty() || cut_.size() <= roots.top().first + roots.top().first / 4) Pay();
      roots.emplace(cut_.size(), root);
    }
    return std::move(bound_);
  }

 private:
  // If `node` now derives its class for nothing, follows that upwards.
  void Release(int node) {
    for (open_.assign(1, node); !open_.empty();) {
      const int next = open_.back();
      open_.pop_back();
      const int eclass = instance_.class_of(next);
      if (missing_[next] > 0 || bound_.left[next] > 0 || is_free_[eclass]) continue;
      is_free_[eclass] = true;
      for (const int user : instance_.users(eclass)) {
        if (--missing_[user] == 0) open_.push_back(user);
      }
    }
  }

  bool StartsInside(int node) const {
    return std::ranges::any_of(instance_.children(node), [&](int child) { return zones_[child] == zone_; });
  }

  // A node with no cost left must not be in the cut, so the zone takes in one of its children: the dearest.
  void FindCut(int root) {
    cut_.clear();
    zones_[root] = ++zone_;
    for (open_.assign(1, root); !open_.empty();) {
      const int eclass = open_.back();
      open_.pop_back();
      budget_.Spend(instance_.end(eclass) - instance_.begin(eclass));
      for (int node = instance_.begin(eclass); node < instance_.end(eclass); ++node) {
        if (bound_.left[node] > 0) {
          cut_.push_back(node);
        } else if (!StartsInside(node)) {
          open_.push_back(std::ranges::max(instance_.children(node), {},
                                           [&](int child) { return is_free_[child] ? -1 : bound_.heights[child]; }));
          zones_[open_.back()] = zone_;
        }
      }
    }
    std::erase_if(cut_, [&](int node) { return StartsInside(node); });
  }

  void Pay() {
    double least = kInfinity;
    for (const int node : cut_) least = std::min(least, bound_.left[node]);
    bound_.value += least;
    for (const int node : cut_) bound_.left[node] -= least;
    for (const int node : cut_) Release(node);
  }

  const Instance& instance_;
  Budget& budget_;
  Bound bound_;
  std::vector<int> missing_;    // By node: its children that are not free.
  std::vector<char> is_free_;   // By class: whether nodes with no cost left derive it.
  std::vector<int64_t> zones_;  // By class: the last zone that held it.
  int64_t zone_ = 0;
  Nodes cut_;
  std::vector<int> open_;
};

}  // namespace

Bound Ascend(const Instance& instance, Budget& budget) { return Ascent(instance, budget).Run(); }

// A choice has a path from a root down to the node, and one from there to a leaf. They share no node.
std::vector<double> BoundsWith(const Instance& instance, const Bound& bound) {
  std::vector<double> above(instance.classes(), kInfinity);
  MinQueue<double> open;
  for (const int root : instance.roots()) open.emplace(above[root] = 0, root);
  while (!open.empty()) {
    const auto [distance, eclass] = open.top();
    open.pop();
    if (distance > above[eclass]) continue;
    for (int node = instance.begin(eclass); node < instance.end(eclass); ++node) {
      for (const int child : instance.children(node)) {
        if (distance + bound.left[node] < above[child]) open.emplace(above[child] = distance + bound.left[node], child);
      }
    }
  }
  const std::vector<double> below = Derive(instance, bound.left, Combine::kMax).values;
  std::vector<double> bounds(instance.nodes());
  for (int node = 0; node < instance.nodes(); ++node) {
    for (const int child : instance.children(node)) bounds[node] = std::max(bounds[node], below[child]);
    bounds[node] += bound.value + above[instance.class_of(node)] + bound.left[node];
  }
  return bounds;
}

}  // namespace untwist::dag::internal
