// Many linked lists in two flat arrays.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "egraph/id.h"
#include "egraph/internal/array.h"

namespace untwist::egraph::internal {

// Lists and elements are both numbered from 0 in order of creation, and an element is in one list at most. Every
// operation takes constant time.
class Lists {
 public:
  void AddList() { heads_.push_back(kNoId); }

  // Creates the next element, at the end of `list`.
  void Append(Id list) {
    const auto element = static_cast<uint32_t>(links_.size());
    if (heads_[list] == kNoId) {
      links_.push_back({element, element});
      heads_[list] = element;
      return;
    }
    const uint32_t last = std::exchange(links_[heads_[list]].previous, element);
    links_.push_back({last, heads_[list]});
    links_[last].next = element;
  }

  void Remove(Id list, uint32_t element) {
    const Link link = links_[element];
    links_[link.previous].next = link.next;
    links_[link.next].previous = link.previous;
    if (heads_[list] == element) heads_[list] = link.next == element ? kNoId : link.next;
  }

  // Moves all of `from` to `into`. The list whose first element is the older goes in front.
  void Splice(Id into, Id from) { heads_[into] = Concatenate(heads_[into], std::exchange(heads_[from], kNoId)); }

  // These return kNoId at the end of the list.
  uint32_t First(Id list) const { return heads_[list]; }
  uint32_t Next(Id list, uint32_t element) const {
    const uint32_t next = links_[element].next;
    return next == heads_[list] ? kNoId : next;
  }

 private:
  struct Link {
    uint32_t previous;
    uint32_t next;
  };

  // Joins the rings that start at `a` and `b`, either of which may be kNoId, and returns the start of the result.
  uint32_t Concatenate(uint32_t a, uint32_t b) {
    if (a != kNoId && b != kNoId) {
      links_[links_[a].previous].next = b;
      links_[links_[b].previous].next = a;
      std::swap(links_[a].previous, links_[b].previous);
    }
    return std::min(a, b);
  }

  Array<uint32_t> heads_;
  Array<Link> links_;
};

}  // namespace untwist::egraph::internal
