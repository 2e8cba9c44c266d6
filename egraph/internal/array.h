// A growing array for the tables that have a row for each e-node.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "egraph/internal/block.h"

namespace untwist::egraph::internal {

template <typename T>
class PlainArray {
 public:
  PlainArray() = default;
  PlainArray(size_t size, T value) {
    Reserve(size);
    end_ = std::uninitialized_fill_n(data(), size, value);
  }
  PlainArray(const PlainArray& other) {
    Reserve(other.size());
    end_ = std::uninitialized_copy(other.begin(), other.end(), data());
  }
  PlainArray(PlainArray&& other) noexcept { Swap(other); }
  PlainArray& operator=(PlainArray other) noexcept {
    Swap(other);
    return *this;
  }

  size_t size() const { return end_ - data(); }
  T* data() { return static_cast<T*>(block_.data()); }
  const T* data() const { return static_cast<const T*>(block_.data()); }
  const T* begin() const { return data(); }
  const T* end() const { return end_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }

  // A row that is put together elsewhere and then copied makes the processor wait for all its pending writes.
  template <typename... Fields>
  void emplace_back(Fields... fields) {
    if (end_ == limit_) [[unlikely]] {
      Reserve(std::max<size_t>(2 * size(), 16));
    }
    new (end_++) T{fields...};
  }

  void push_back(T value) { emplace_back(value); }

  void Truncate(size_t size) { end_ = data() + size; }

 private:
  void Swap(PlainArray& other) {
    std::swap(block_, other.block_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  [[gnu::noinline]] void Reserve(size_t capacity) {
    const size_t count = size();
    if (capacity > 0) block_.Grow(capacity * sizeof(T));
    end_ = data() + count;
    limit_ = data() + block_.bytes() / sizeof(T);
  }

  Block block_;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

template <typename T>
using Array = std::conditional_t<std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t),
                                 PlainArray<T>, std::vector<T>>;

}  // namespace untwist::egraph::internal
