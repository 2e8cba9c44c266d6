// The index from an e-node's contents to its id.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "egraph/id.h"
#include "egraph/internal/array.h"

namespace untwist::egraph::internal {

// An open-addressed table of ids. The caller hashes and compares, so a key is stored once, where the node is, and its
// hash can be updated one child at a time.
class Hashcons {
 public:
  // The id inserted with `hash` for which `matches(id)` holds, or kNoId.
  template <typename Predicate>
  Id Find(uint32_t hash, const Predicate& matches) const {
    for (size_t i = Wrap(hash); cells_[i].id != kNoId; i = Wrap(i + 1)) {
      if (cells_[i].hash == hash && matches(cells_[i].id)) return cells_[i].id;
    }
    return kNoId;
  }

  void Prefetch(uint32_t hash) const { __builtin_prefetch(&cells_[Wrap(hash)]); }

  // `id` must be absent.
  void Insert(uint32_t hash, Id id) {
    if (2 * ++size_ > mask_ + 1) Grow();
    Place({hash, id});
  }

  // `id` must have been inserted with `hash`.
  void Erase(uint32_t hash, Id id) {
    size_t hole = Wrap(hash);
    while (cells_[hole].id != id) hole = Wrap(hole + 1);
    for (size_t i = Wrap(hole + 1); cells_[i].id != kNoId; i = Wrap(i + 1)) {
      const bool probed_past_hole = Wrap(i - cells_[i].hash) >= Wrap(i - hole);
      if (probed_past_hole) cells_[std::exchange(hole, i)] = cells_[i];
    }
    cells_[hole] = {};
    --size_;
  }

  size_t size() const { return size_; }

 private:
  struct Cell {
    uint32_t hash = 0;
    Id id = kNoId;
  };

  size_t Wrap(size_t index) const { return index & mask_; }

  void Place(Cell cell) {
    size_t i = Wrap(cell.hash);
    while (cells_[i].id != kNoId) i = Wrap(i + 1);
    cells_[i] = cell;
  }

  [[gnu::noinline]] void Grow() {
    mask_ = 2 * mask_ + 1;
    for (const Cell& cell : std::exchange(cells_, PlainArray<Cell>(mask_ + 1, {}))) {
      if (cell.id != kNoId) Place(cell);
    }
  }

  size_t mask_ = 15;
  PlainArray<Cell> cells_ = PlainArray<Cell>(mask_ + 1, {});
  size_t size_ = 0;
};

}  // namespace untwist::egraph::internal
