// A growing array for the tables that have a row for each e-node.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace untwist::egraph::internal {

// It grows by realloc, which moves large blocks without touching their pages. A std::vector touches twice its size.
template <typename T>
class PlainArray {
 public:
  PlainArray() = default;
  PlainArray(const PlainArray& other) {
    for (size_t i = 0; i < other.size(); ++i) push_back(other[i]);
  }
  PlainArray(PlainArray&& other) noexcept { Swap(other); }
  PlainArray& operator=(PlainArray other) noexcept {
    Swap(other);
    return *this;
  }
  ~PlainArray() { std::free(data_); }

  size_t size() const { return size_; }
  const T* data() const { return data_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }

  void push_back(T value) {
    if (size_ == capacity_) Grow();
    new (data_ + size_++) T(value);
  }

 private:
  void Swap(PlainArray& other) {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  [[gnu::noinline]] void Grow() {
    const size_t capacity = std::max<size_t>(2 * capacity_, 16);
    void* const data = std::realloc(data_, capacity * sizeof(T));
    if (data == nullptr) throw std::bad_alloc();
    data_ = static_cast<T*>(data);
    capacity_ = capacity;
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

template <typename T>
using Array = std::conditional_t<std::is_trivially_copyable_v<T> && alignof(T) <= alignof(std::max_align_t),
                                 PlainArray<T>, std::vector<T>>;

}  // namespace untwist::egraph::internal
