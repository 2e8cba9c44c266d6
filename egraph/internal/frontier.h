// Where rules have to look again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"

namespace untwist::egraph::internal {

// The classes that changed, and their ancestors by distance.
class Frontier {
 public:
  // Starts again from `changed`, which is canonical and ascending.
  void Reset(std::vector<Id> changed, size_t id_count) {
    if (!within_.empty()) {
      for (const Id id : within_.back()) reached_[id] = false;
    }
    reached_.resize(id_count);
    for (const Id id : changed) reached_[id] = true;
    within_.assign(1, changed);
    rim_ = std::move(changed);
  }

  // The classes at most `depth` steps above a changed one, ascending. The e-graph must be as it was at Reset().
  template <typename G>
  absl::Span<const Id> Within(const G& egraph, int depth) {
    while (within_.size() <= static_cast<size_t>(depth) && !rim_.empty()) Widen(egraph);
    return within_[std::min<size_t>(depth, within_.size() - 1)];
  }

 private:
  template <typename G>
  void Widen(const G& egraph) {
    for (const Id id : std::exchange(rim_, {})) {
      for (const auto& parent : egraph.Parents(id)) {
        if (reached_[parent.eclass]) continue;
        reached_[parent.eclass] = true;
        rim_.push_back(parent.eclass);
      }
    }
    std::sort(rim_.begin(), rim_.end());
    std::vector<Id> wider(within_.back().size() + rim_.size());
    std::merge(within_.back().begin(), within_.back().end(), rim_.begin(), rim_.end(), wider.begin());
    within_.push_back(std::move(wider));
  }

  std::vector<std::vector<Id>> within_;  // By depth.
  std::vector<Id> rim_;                  // What the last depth added.
  std::vector<bool> reached_;            // By id: whether it is in the last of `within_`.
};

}  // namespace untwist::egraph::internal
