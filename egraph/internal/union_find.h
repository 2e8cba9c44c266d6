// Disjoint sets of ids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "egraph/id.h"
#include "egraph/internal/array.h"

namespace untwist::egraph::internal {

// Union by weight. An id's root changes only when its set at least doubles in weight, which bounds both the length of
// a path and how often anything that counts towards the weight is renamed.
class UnionFind {
 public:
  // Adds the set {size()}, of weight 1.
  void Add() {
    parents_.push_back(static_cast<Id>(parents_.size()));
    weights_.push_back(1);
  }

  Id Find(Id id) const {
    // Most paths are this short, and steps that are always taken are never mispredicted.
    id = parents_[parents_[id]];
    while (parents_[id] != id) id = parents_[id];
    return id;
  }

  void Prefetch(Id id) const { __builtin_prefetch(&parents_[id]); }
  void PrefetchWeight(Id root) const { __builtin_prefetch(&weights_[root]); }

  void AddWeight(Id root) { ++weights_[root]; }

  // Joins two distinct roots. Returns first the one that stays a root, then the other.
  std::pair<Id, Id> Join(Id a, Id b) {
    if (weights_[a] < weights_[b] || (weights_[a] == weights_[b] && b < a)) std::swap(a, b);
    parents_[b] = a;
    weights_[a] += weights_[b];
    return {a, b};
  }

  size_t size() const { return parents_.size(); }

 private:
  Array<Id> parents_;
  Array<uint32_t> weights_;
};

}  // namespace untwist::egraph::internal
