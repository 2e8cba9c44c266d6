// Turns a cursor into something that a range-based for loop accepts.
#pragma once

#include <cstddef>
#include <iterator>
#include <utility>

namespace untwist::egraph::internal {

// `Cursor` is copyable and has done(), Get() and Advance().
template <typename Cursor>
class CursorRange {
 public:
  using value_type = decltype(std::declval<const Cursor&>().Get());

  // Two iterators are equal if both or neither are at the end.
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = typename CursorRange::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = value_type;

    explicit iterator(Cursor cursor) : cursor_(cursor) {}

    value_type operator*() const { return cursor_.Get(); }
    iterator& operator++() {
      cursor_.Advance();
      return *this;
    }
    bool operator==(const iterator& other) const { return cursor_.done() == other.cursor_.done(); }

   private:
    Cursor cursor_;
  };

  explicit CursorRange(Cursor first) : first_(first) {}

  iterator begin() const { return iterator(first_); }
  iterator end() const { return iterator(Cursor()); }
  bool empty() const { return first_.done(); }

 private:
  Cursor first_;
};

}  // namespace untwist::egraph::internal
