// The classes that every derivation of a class derives too.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "extract/dag/budget.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// It follows only the few thousand classes that have the most users, so it may miss a need, but never invents one.
class Needs {
 public:
  // `order` is that of a Derivation that reached every class.
  Needs(const Instance& instance, absl::Span<const int> order, Budget& budget);

  // Whether `needed` is `eclass`, or must be derived before it.
  bool Has(int eclass, int needed) const {
    const int bit = bits_[needed];
    return eclass == needed || (bit != kNone && (sets_[eclass * words_ + bit / 64] >> bit % 64 & 1) != 0);
  }

  // The classes that one of `classes` is known to need.
  std::vector<int> Of(absl::Span<const int> classes) const;

 private:
  void Settle(const Instance& instance, absl::Span<const int> order, Budget& budget);

  std::vector<int> followed_;
  std::vector<int> bits_;  // By class: its place in `followed_`, or kNone.
  size_t words_;
  std::vector<uint64_t> sets_;
};

}  // namespace untwist::dag::internal
