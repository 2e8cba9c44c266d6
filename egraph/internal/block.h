// The memory behind an array.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace untwist::egraph::internal {

// It grows without touching its pages, where a std::vector touches twice its size. Large tables are read at
// random, so on Linux they ask for huge pages, which saves most page faults and misses of the TLB.
class Block {
 public:
  Block() = default;
  Block(Block&& other) noexcept : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  Block& operator=(Block other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Block() {
#ifdef __linux__
    if (bytes_ >= kHugePage) {
      munmap(data_, bytes_);
      return;
    }
#endif
    std::free(data_);
  }

  void* data() const { return data_; }
  size_t bytes() const { return bytes_; }

  [[gnu::noinline]] void Grow(size_t bytes) {
#ifdef __linux__
    if (bytes >= kHugePage) return Map((bytes + kHugePage - 1) / kHugePage * kHugePage);
#endif
    void* const data = std::realloc(data_, bytes);
    if (data == nullptr) throw std::bad_alloc();
    data_ = data;
    bytes_ = bytes;
  }

 private:
#ifdef __linux__
  static constexpr size_t kHugePage = size_t{2} << 20;

  void Map(size_t bytes) {
    const bool is_mapped = bytes_ >= kHugePage;
    void* const data = is_mapped ? mremap(data_, bytes_, bytes, MREMAP_MAYMOVE)
                                 : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    madvise(data, bytes, MADV_HUGEPAGE);
    if (!is_mapped && data_ != nullptr) {
      std::memcpy(data, data_, bytes_);
      std::free(data_);
    }
    data_ = data;
    bytes_ = bytes;
  }
#endif

  void* data_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace untwist::egraph::internal
