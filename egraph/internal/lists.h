// Many linked lists in two flat arrays.
#pragma once

#include <cstdint>
#include <utility>

#include "egraph/id.h"
#include "egraph/internal/array.h"

namespace untwist::egraph::internal {

// Lists and elements are both numbered from 0 in order of creation, and an element is in one list at most. Every
// operation takes constant time.
class Lists {
 public:
  void AddList() { ends_.push_back({}); }

  // Creates the next element, at the end of `list`.
  void Append(Id list) {
    const auto element = static_cast<uint32_t>(links_.size());
    const uint32_t last = std::exchange(ends_[list].last, element);
    links_.push_back({last, kNoId});
    (last == kNoId ? ends_[list].first : links_[last].next) = element;
  }

  void Remove(Id list, uint32_t element) {
    const Link link = links_[element];
    (link.previous == kNoId ? ends_[list].first : links_[link.previous].next) = link.next;
    (link.next == kNoId ? ends_[list].last : links_[link.next].previous) = link.previous;
  }

  // Moves all of `from` to `into`. The list whose first element is the older goes in front.
  void Splice(Id into, Id from) {
    Ends back = std::exchange(ends_[from], {});
    if (back.first == kNoId) return;
    Ends& front = ends_[into];
    if (back.first < front.first) std::swap(front, back);
    if (back.first == kNoId) return;
    links_[front.last].next = back.first;
    links_[back.first].previous = std::exchange(front.last, back.last);
  }

  // These return kNoId at the end of the list.
  uint32_t First(Id list) const { return ends_[list].first; }
  uint32_t Next(uint32_t element) const { return links_[element].next; }

  void Prefetch(Id list) const { __builtin_prefetch(&ends_[list]); }
  void PrefetchElement(uint32_t element) const {
    if (element != kNoId) __builtin_prefetch(&links_[element]);
  }

 private:
  struct Ends {
    uint32_t first = kNoId;
    uint32_t last = kNoId;
  };

  struct Link {
    uint32_t previous;
    uint32_t next;
  };

  Array<Ends> ends_;
  Array<Link> links_;
};

}  // namespace untwist::egraph::internal
