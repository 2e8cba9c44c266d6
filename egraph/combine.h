// The union and the intersection of e-graphs. Those that are read are rebuilt, and their pruned nodes may be left out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/id.h"

namespace untwist::egraph {

// Adds every term and equality of `from` to another e-graph, and rebuilds that. It may have another analysis, and with
// `translate(op)` another language. Returns, for each id of `from`, its canonical class there.
template <typename Into, typename From, typename Translate = std::identity>
std::vector<Id> AddAll(Into& into, const From& from, const Translate& translate = {}) {
  std::vector<Id> ids(from.id_count(), kNoId);
  std::queue<Id> reached;
  std::vector<bool> is_done(from.id_count());
  std::vector<Id> children;
  const auto add = [&](const auto& node) {
    children.clear();
    for (const Id child : node.children) children.push_back(ids[child]);
    const Id id = into.Add(translate(node.op), children);
    if (ids[node.eclass] != kNoId) {
      into.Union(ids[node.eclass], id);
    } else {
      ids[node.eclass] = id;
      reached.push(node.eclass);
    }
  };
  for (const Id id : from.Classes()) {
    for (const auto& node : from.Nodes(id)) {
      if (node.children.empty()) add(node);
    }
  }
  for (; !reached.empty(); reached.pop()) {
    is_done[reached.front()] = true;
    for (const auto& node : from.Parents(reached.front())) {
      if (std::all_of(node.children.rbegin(), node.children.rend(), [&](Id id) { return is_done[id]; })) add(node);
    }
  }
  into.Rebuild();
  for (Id id = 0; id < ids.size(); ++id) {
    if (ids[from.Find(id)] != kNoId) ids[id] = into.Find(ids[from.Find(id)]);
  }
  return ids;
}

namespace internal {

// Finds, from the leaves up, the pairs of classes that have a term in common.
template <typename Into, typename A, typename B>
class Intersection {
 public:
  Intersection(Into& into, const A& a, const B& b) : into_(into), a_(a), b_(b), partners_(a.id_count()) {}

  void Add() {
    for (const Id id : a_.Classes()) {
      for (const Node& node : a_.Nodes(id)) {
        if (node.children.empty()) TryChildren(node, {});
      }
    }
    for (; !pairs_.empty(); pairs_.pop()) {
      const auto [in_a, in_b] = pairs_.front();
      partners_[in_a].push_back(in_b);
      for (const Node& node : a_.Parents(in_a)) Pair(node, in_b);
    }
    into_.Rebuild();
  }

 private:
  using Node = NodeRef<typename A::Operator>;

  // Pairs `node` with at least those nodes of `b_` that have the child `used`. Looking up each choice of partners for
  // its children is quick unless it is wide, and reading the parents of `used` is quick unless they are many.
  void Pair(const Node& node, Id used) {
    constexpr size_t kMostChoices = 64;
    size_t choices = 1;
    for (const Id child : node.children) choices = std::min(choices * partners_[child].size(), kMostChoices + 1);
    if (choices > kMostChoices) {
      for (const Node& other : b_.Parents(used)) {
        if (other.op == node.op && other.children.size() == node.children.size()) TryChildren(node, other.children);
      }
      return;
    }
    std::vector<Id> children(node.children.size());
    for (size_t choice = 0; choice < choices; ++choice) {
      for (size_t i = 0, rest = choice; i < children.size(); rest /= partners_[node.children[i++]].size()) {
        children[i] = partners_[node.children[i]][rest % partners_[node.children[i]].size()];
      }
      TryChildren(node, children);
    }
  }

  void TryChildren(const Node& node, absl::Span<const Id> children_in_b) {
    const std::optional<Id> in_b = b_.Lookup(node.op, children_in_b);
    if (!in_b) return;
    std::vector<Id> children;
    for (size_t i = 0; i < children_in_b.size(); ++i) {
      const auto found = ids_.find(std::pair(node.children[i], children_in_b[i]));
      if (found == ids_.end()) return;
      children.push_back(found->second);
    }
    const Id id = into_.Add(node.op, children);
    const auto [entry, is_new] = ids_.try_emplace({node.eclass, *in_b}, id);
    if (is_new) pairs_.push(entry->first);
    into_.Union(entry->second, id);
  }

  Into& into_;
  const A& a_;
  const B& b_;
  absl::flat_hash_map<std::pair<Id, Id>, Id> ids_;  // In `into_`, by pair.
  std::queue<std::pair<Id, Id>> pairs_;
  std::vector<std::vector<Id>> partners_;  // By class of `a_`, from the pairs visited so far.
};

}  // namespace internal

// Adds the terms that both `a` and `b` have to a third e-graph, makes those equal that are equal in both, and rebuilds.
template <typename Into, typename A, typename B>
void AddCommon(Into& into, const A& a, const B& b) {
  internal::Intersection<Into, A, B>(into, a, b).Add();
}

}  // namespace untwist::egraph
