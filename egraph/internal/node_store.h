// The e-nodes of an e-graph, hashconsed. It knows nothing of which ids are equal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/array.h"
#include "egraph/internal/hashcons.h"

namespace untwist::egraph::internal {

// One child position of one node. Slots count up from 0 in order of creation, and those of a node are consecutive.
using Slot = uint32_t;

// Nodes count up from 0 in order of creation. No two live nodes have the same operator and children.
template <typename Op>
class NodeStore {
 public:
  // The live node with these contents, or kNoId.
  Id Find(const Op& op, absl::Span<const Id> children) const { return Find(Hash(op, children), op, children); }

  // Find() for each row of `children`. A search waits for memory three times, so each step is taken for all rows before
  // the next. `hashes` gets what Insert() needs for each.
  template <typename Arity>
  void FindEach(const Op& op, Arity arity, const Id* children, absl::Span<Id> nodes, uint32_t* hashes) const {
    const auto row = [&](size_t i) { return absl::Span<const Id>(children + i * arity, arity); };
    const uint32_t op_hash = Hash(op, {});
    for (size_t i = 0; i < nodes.size(); ++i) hashcons_.Prefetch(hashes[i] = op_hash + Hash(row(i)));
    for (size_t i = 0; i < nodes.size(); ++i) {
      nodes[i] = Guess(hashes[i]);
    }
    for (const Id node : nodes) {
      if (node != kNoId) __builtin_prefetch(children_.data() + nodes_[node].first);
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i] != kNoId && !Is(nodes[i], op, row(i))) nodes[i] = Find(op, row(i));
    }
  }

  // Finds or creates the node with these contents, and says whether it is new. `children` must not point into the
  // store.
  std::pair<Id, bool> Insert(const Op& op, absl::Span<const Id> children) {
    return Insert(Hash(op, children), op, children);
  }

  std::pair<Id, bool> Insert(uint32_t hash, const Op& op, absl::Span<const Id> children) {
    if (const Id found = Find(hash, op, children); found != kNoId) return {found, false};
    return {Create(hash, op, children), true};
  }

  // Replaces the child in a slot of a live node, in time that does not depend on the arity. The old child must never be
  // used again. If the node now equals another, that other is returned, and one of the two dies: this one, unless only
  // the other is pruned. Otherwise it returns kNoId.
  Id Rename(Slot slot, Id child) {
    const Id id = owner(slot);
    Record& node = nodes_[id];
    hashcons_.Erase(node.hash, id);
    node.hash = HashAfterRename(slot, child);
    if (!uses_[slot].repeat) uses_[slot].repeat = !Claim(id, child);
    children_[slot] = child;
    const Id congruent = Find(node.hash, node.op, children(id));
    if (congruent != kNoId && (pruned(id) || pruned(congruent))) --pruned_count_;
    if (congruent != kNoId && (pruned(id) || !pruned(congruent))) {
      node.epoch = kDead;
      return congruent;
    }
    if (congruent != kNoId) {
      hashcons_.Erase(node.hash, congruent);
      nodes_[congruent].epoch = kDead;
    }
    node.epoch = epoch_;
    hashcons_.Insert(node.hash, id);
    return congruent;
  }

  // Brings into the cache what Rename() will read for each slot, where `find(id)` gives its new child. As in
  // FindEach(), the waits overlap. Returns, in `congruent`, a likely result for each, or kNoId.
  template <typename FindChild>
  void PrefetchRenames(absl::Span<const Slot> slots, const FindChild& find, Id* congruent) const {
    for (const Slot slot : slots) {
      __builtin_prefetch(&children_[slot]);
      __builtin_prefetch(&nodes_[owner(slot)]);
    }
    for (size_t i = 0; i < slots.size(); ++i) {
      hashcons_.Prefetch(nodes_[owner(slots[i])].hash);
      hashcons_.Prefetch(congruent[i] = HashAfterRename(slots[i], find(children_[slots[i]])));
    }
    for (size_t i = 0; i < slots.size(); ++i) congruent[i] = Guess(congruent[i]);
    for (size_t i = 0; i < slots.size(); ++i) {
      if (congruent[i] != kNoId) __builtin_prefetch(children_.data() + nodes_[congruent[i]].first);
    }
  }

  // A pruned node is live, and can be found, but it is not counted and all its slots are repeats.
  void Prune(Id node) {
    nodes_[node].is_pruned = 1;
    for (uint32_t i = 0; i < nodes_[node].arity; ++i) uses_[nodes_[node].first + i].repeat = 1;
    ++pruned_count_;
  }

  const Op& op(Id node) const { return nodes_[node].op; }
  absl::Span<const Id> children(Id node) const { return {children_.data() + nodes_[node].first, nodes_[node].arity}; }
  Slot first_slot(Id node) const { return nodes_[node].first; }
  bool live(Id node) const { return nodes_[node].epoch != kDead; }
  bool pruned(Id node) const { return nodes_[node].is_pruned != 0; }

  // A node is new if it was created, renamed or touched in the last epoch to have ended, or since.
  bool is_new(Id node) const { return nodes_[node].epoch + 1 >= epoch_; }
  void Touch(Id node) { nodes_[node].epoch = epoch_; }
  void EndEpoch() { ++epoch_; }

  Id owner(Slot slot) const { return uses_[slot].node; }
  Id child(Slot slot) const { return children_[slot]; }

  // True for all but one of the slots in which a node has the same child.
  bool repeat(Slot slot) const { return uses_[slot].repeat != 0; }

  size_t live_count() const { return hashcons_.size() - pruned_count_; }

 private:
  struct Record {
    Record(const Op& op, Slot first, uint32_t arity, uint32_t hash, uint32_t epoch)
        : op(op), first(first), arity(arity), hash(hash), epoch(epoch) {}

    Op op;
    Slot first;
    uint32_t arity : 31;
    uint32_t is_pruned : 1 = 0;
    uint32_t hash;
    uint32_t epoch;
  };

  struct Use {
    Id node : 31;
    uint32_t repeat : 1;
  };

  static constexpr uint32_t kLongestScan = 16;
  static constexpr uint32_t kDead = 0;

  static uint32_t Hash(uint32_t position, Id child) {
    uint64_t bits = ((uint64_t{position} + 1) << 32 | child) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
    return static_cast<uint32_t>(bits >> 32);
  }

  // A sum, so that one term can be replaced.
  static uint32_t Hash(absl::Span<const Id> children) {
    uint32_t hash = 0;
    for (uint32_t i = 0; i < children.size(); ++i) hash += Hash(i, children[i]);
    return hash;
  }

  static uint32_t Hash(const Op& op, absl::Span<const Id> children) {
    return static_cast<uint32_t>(absl::Hash<Op>()(op)) + Hash(children);
  }

  uint32_t HashAfterRename(Slot slot, Id child) const {
    const Record& node = nodes_[owner(slot)];
    return node.hash + Hash(slot - node.first, child) - Hash(slot - node.first, children_[slot]);
  }

  // A node with this hash, or kNoId. Its record is on the way into the cache.
  Id Guess(uint32_t hash) const {
    const Id node = hashcons_.Find(hash, [](Id /*node*/) { return true; });
    if (node != kNoId) __builtin_prefetch(&nodes_[node]);
    return node;
  }

  bool Is(Id id, const Op& op, absl::Span<const Id> children) const {
    const Record& node = nodes_[id];
    if (node.arity != children.size() || !(node.op == op)) return false;
    // Most nodes are too narrow for a call of memcmp to pay.
    for (uint32_t i = 0; i < children.size(); ++i) {
      if (children_[node.first + i] != children[i]) return false;
    }
    return true;
  }

  Id Find(uint32_t hash, const Op& op, absl::Span<const Id> children) const {
    return hashcons_.Find(hash, [&](Id id) { return Is(id, op, children); });
  }

  Id Create(uint32_t hash, const Op& op, absl::Span<const Id> children) {
    const auto node = static_cast<Id>(nodes_.size());
    nodes_.emplace_back(op, static_cast<Slot>(children_.size()), static_cast<uint32_t>(children.size()), hash, epoch_);
    for (const Id child : children) {
      uses_.push_back({node, !Claim(node, child)});
      children_.push_back(child);
    }
    hashcons_.Insert(hash, node);
    return node;
  }

  // Call before storing `child` in a slot of `id`. Returns whether that slot is the first to stand for it.
  bool Claim(Id id, Id child) {
    const Record& node = nodes_[id];
    if (node.arity > kLongestScan) return wide_uses_.insert({id, child}).second;
    for (Slot slot = node.first; slot < node.first + node.arity && slot < children_.size(); ++slot) {
      if (children_[slot] == child && !uses_[slot].repeat) return false;
    }
    return true;
  }

  Array<Record> nodes_;
  Array<Id> children_;  // By slot.
  Array<Use> uses_;     // By slot.
  Hashcons hashcons_;
  uint32_t epoch_ = kDead + 1;
  size_t pruned_count_ = 0;
  absl::flat_hash_set<std::pair<Id, Id>> wide_uses_;  // Node and child, for nodes too wide to scan.
};

}  // namespace untwist::egraph::internal
