// Numbers values in order of first sight.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"

namespace untwist::internal {

// References to the values stay valid. Numbering a value changes the meaning of no number, so it counts as const.
template <typename T>
class Interner {
 public:
  uint32_t Intern(T value) const {
    if (const std::optional<uint32_t> known = Find(value)) return *known;
    const uint32_t index = Append(std::move(value));
    indices_.emplace(&values_.back(), index);
    return index;
  }

  // A number for `value` that no other value gets, even an equal one.
  uint32_t Append(T value) const {
    values_.push_back(std::move(value));
    return values_.size() - 1;
  }

  std::optional<uint32_t> Find(const T& value) const {
    const auto found = indices_.find(&value);
    return found == indices_.end() ? std::nullopt : std::optional(found->second);
  }

  const T& operator[](uint32_t index) const { return values_[index]; }

 private:
  struct Hash {
    size_t operator()(const T* value) const { return absl::HashOf(*value); }
  };
  struct Equal {
    bool operator()(const T* a, const T* b) const { return a == b || *a == *b; }
  };

  mutable std::deque<T> values_;
  mutable absl::flat_hash_map<const T*, uint32_t, Hash, Equal> indices_;
};

}  // namespace untwist::internal
