// Keeps the fusion of a chain of n operators from offering all n * n stretches of it.
#pragma once

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "egraph/id.h"

namespace untwist::internal {

// Each site of a chain fuses back to the head of the chain, and to the few nearest values, which it meets first. One of
// those may be computed anyway, for another user.
class ChainStarts {
 public:
  // Whether `site` may now fuse back to `start`. True at most once for each pair.
  bool Admit(int site, egraph::Id start, bool is_head) {
    constexpr int kMostNearStarts = 3;
    if (!is_head && near_starts_[site] >= kMostNearStarts) return false;
    if (!admitted_.insert({site, start}).second) return false;
    if (!is_head) ++near_starts_[site];
    return true;
  }

 private:
  absl::flat_hash_set<std::pair<int, egraph::Id>> admitted_;
  absl::flat_hash_map<int, int> near_starts_;
};

}  // namespace untwist::internal
