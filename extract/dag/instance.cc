#include "extract/dag/instance.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace untwist::dag::internal {
namespace {

// A tree may be exponentially dearer than its DAG.
constexpr double kDearest = std::numeric_limits<double>::max();

int UsingClasses(const Instance& instance, int eclass) {
  int count = 0;
  int last = kNone;
  for (const int user : instance.users(eclass)) {
    if (std::exchange(last, instance.class_of(user)) != instance.class_of(user)) ++count;
  }
  return count;
}

}  // namespace

void Instance::Add(int eclass, double cost, absl::Span<const int> children) {
  classes_.push_back(eclass);
  costs_.push_back(cost);
  children_.insert(children_.end(), children.begin(), children.end());
  first_children_.push_back(static_cast<int>(children_.size()));
}

void Instance::Finish(int classes, std::vector<int> roots) {
  roots_ = std::move(roots);
  first_nodes_.assign(classes + 1, 0);
  for (const int eclass : classes_) ++first_nodes_[eclass + 1];
  std::partial_sum(first_nodes_.begin(), first_nodes_.end(), first_nodes_.begin());
  first_users_.assign(classes + 1, 0);
  for (const int child : children_) ++first_users_[child];
  std::partial_sum(first_users_.begin(), first_users_.end(), first_users_.begin());
  users_.resize(children_.size());
  for (int node = nodes() - 1; node >= 0; --node) {
    for (const int child : children(node)) users_[--first_users_[child]] = node;
  }
}

double Instance::CostOf(const Nodes& nodes) const {
  double total = 0;
  for (const int node : nodes) total += cost(node);
  return total;
}

Derivation Derive(const Instance& instance, absl::Span<const double> costs, Combine combine) {
  Derivation result = {std::vector<int>(instance.classes(), kNone), std::vector<double>(instance.classes(), kInfinity)};
  std::vector<int> missing(instance.nodes());
  std::vector<double> below(instance.nodes());
  std::vector<bool> is_done(instance.classes());
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> ready;
  const auto offer = [&](int node) {
    const int eclass = instance.class_of(node);
    const double value = std::min(costs[node] + below[node], kDearest);
    if (costs[node] == kInfinity || is_done[eclass] || value >= result.values[eclass]) return;
    result.values[eclass] = value;
    result.best[eclass] = node;
    ready.emplace(value, eclass);
  };
  for (int node = 0; node < instance.nodes(); ++node) {
    missing[node] = static_cast<int>(instance.children(node).size());
    if (missing[node] == 0) offer(node);
  }
  while (!ready.empty()) {
    auto [value, eclass] = ready.top();
    ready.pop();
    if (is_done[eclass]) continue;
    is_done[eclass] = true;
    result.order.push_back(eclass);
    if (combine == Combine::kShare) value /= std::max(UsingClasses(instance, eclass), 1);
    for (const int user : instance.users(eclass)) {
      below[user] = combine == Combine::kMax ? std::max(below[user], value) : below[user] + value;
      if (--missing[user] == 0) offer(user);
    }
  }
  return result;
}

Nodes Needed(const Instance& instance, absl::Span<const int> chosen) {
  Nodes nodes;
  std::vector<bool> is_seen(instance.classes());
  std::vector<std::pair<int, size_t>> open;  // A node, and its next child.
  const auto visit = [&](int eclass) {
    if (!is_seen[eclass]) open.emplace_back(chosen[eclass], 0);
    is_seen[eclass] = true;
  };
  for (const int root : instance.roots()) {
    for (visit(root); !open.empty();) {
      auto& [node, next] = open.back();
      if (next < instance.children(node).size()) {
        visit(instance.children(node)[next++]);
      } else {
        nodes.push_back(node);
        open.pop_back();
      }
    }
  }
  return nodes;
}

Nodes ChoiceFrom(const Instance& instance, const Nodes& nodes) {
  std::vector<double> costs(instance.nodes(), kInfinity);
  for (const int node : nodes) costs[node] = instance.cost(node);
  return Needed(instance, Derive(instance, costs, Combine::kSum).best);
}

}  // namespace untwist::dag::internal
