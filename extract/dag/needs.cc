#include "extract/dag/needs.h"

#include <algorithm>
#include <numeric>

namespace untwist::dag::internal {

Needs::Needs(const Instance& instance, absl::Span<const int> order, Budget& budget)
    : followed_(instance.classes()), bits_(instance.classes(), kNone) {
  constexpr int kMostFollowed = 2048;
  std::iota(followed_.begin(), followed_.end(), 0);
  if (instance.classes() > kMostFollowed) {
    std::ranges::stable_sort(followed_, std::greater<>(), [&](int eclass) { return instance.users(eclass).size(); });
    followed_.resize(kMostFollowed);
  }
  for (int bit = 0; bit < std::ssize(followed_); ++bit) bits_[followed_[bit]] = bit;
  words_ = (followed_.size() + 63) / 64;
  sets_.assign(words_ * instance.classes(), ~uint64_t{0});
  Settle(instance, order, budget);
}

// The greatest fixpoint of: a class needs itself, and whatever each of its nodes needs through some child.
void Needs::Settle(const Instance& instance, absl::Span<const int> order, Budget& budget) {
  std::vector<bool> is_stale(instance.classes(), true);
  std::vector<uint64_t> of_node(words_);
  for (bool changed = true; changed;) {
    changed = false;
    for (const int eclass : order) {
      if (!is_stale[eclass]) continue;
      is_stale[eclass] = false;
      uint64_t* const set = &sets_[eclass * words_];
      uint64_t lost = 0;
      for (int node = instance.begin(eclass); node < instance.end(eclass); ++node) {
        std::ranges::fill(of_node, 0);
        if (bits_[eclass] != kNone) of_node[bits_[eclass] / 64] = uint64_t{1} << bits_[eclass] % 64;
        for (const int child : instance.children(node)) {
          for (size_t i = 0; i < words_; ++i) of_node[i] |= sets_[child * words_ + i];
        }
        for (size_t i = 0; i < words_; ++i) {
          lost |= set[i] & ~of_node[i];
          set[i] &= of_node[i];
        }
        budget.Spend(1 + (instance.children(node).size() * words_) / 16);
      }
      if (lost == 0) continue;
      changed = true;
      for (const int user : instance.users(eclass)) is_stale[instance.class_of(user)] = true;
    }
    // Short of the fixpoint, the sets claim too much.
    if (changed && budget.IsOver()) {
      std::ranges::fill(sets_, 0);
      return;
    }
  }
}

std::vector<int> Needs::Of(absl::Span<const int> classes) const {
  std::vector<uint64_t> all(words_);
  for (const int eclass : classes) {
    for (size_t i = 0; i < words_; ++i) all[i] |= sets_[eclass * words_ + i];
  }
  std::vector<int> needed;
  for (size_t bit = 0; bit < followed_.size(); ++bit) {
    if ((all[bit / 64] >> bit % 64 & 1) != 0) needed.push_back(followed_[bit]);
  }
  return needed;
}

}  // namespace untwist::dag::internal
