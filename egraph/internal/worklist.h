// A set of ids that wait for something to be done.
#pragma once

#include <functional>
#include <queue>
#include <vector>

#include "egraph/id.h"

namespace untwist::egraph::internal {

// Gives out the smallest id first. Children are mostly older than their parents, so that order visits most ids once.
class Worklist {
 public:
  bool empty() const { return heap_.empty(); }
  bool Contains(Id id) const { return id < waiting_.size() && waiting_[id]; }

  // Does nothing if `id` is already waiting.
  void Push(Id id) {
    if (Contains(id)) return;
    if (id >= waiting_.size()) waiting_.resize(2 * waiting_.size() + id + 1);
    waiting_[id] = true;
    heap_.push(id);
  }

  Id Pop() {
    const Id id = heap_.top();
    heap_.pop();
    waiting_[id] = false;
    return id;
  }

 private:
  std::priority_queue<Id, std::vector<Id>, std::greater<>> heap_;
  std::vector<bool> waiting_;
};

}  // namespace untwist::egraph::internal
