// Any chain of reshapes and transposes, as one permutation of a flat buffer.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "ir/dim.h"
#include "ir/tensor.h"

namespace untwist::internal {

// Cuts a buffer into factors and reads them in another order. Factors of size 1 are dropped, and factors that are
// neighbours before and after are merged, so equal permutations are equal Layouts whatever shapes spelled them.
//
// [2,3,5,7] under perm [0,2,3,1] has sizes [2,3,35] and perm [0,2,1].
class Layout {
 public:
  // The identity, on a buffer of any size.
  Layout() = default;

  // What a Transpose by `perm` does to a tensor of `shape`. No size may be the constant 0.
  static Layout Transposing(absl::Span<const Dim> shape, absl::Span<const int64_t> perm);

  bool is_identity() const { return perm_.empty(); }
  int rank() const { return static_cast<int>(perm_.size()); }

  // The factors of the source, outermost first.
  const Shape& sizes() const { return sizes_; }

  // Factor i of the result is factor `perm()[i]` of the source.
  const Ints& perm() const { return perm_; }

  Layout Inverse() const;

  // This layout and then `next`, if their factors have a common refinement: 2x3 and 3x2 have none.
  std::optional<Layout> Then(const Layout& next) const;

  // Permutes the elements of `tensor`, keeping its dimensions. The sizes must be constant.
  Tensor Apply(const Tensor& tensor) const;

  std::string ToString() const;

  friend bool operator==(const Layout&, const Layout&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Layout& layout) {
    return H::combine(std::move(state), layout.sizes_, layout.perm_);
  }

 private:
  Shape sizes_;
  Ints perm_;
};

// A factor common to two shapes: part of dimension `left` of one, and of dimension `right` of the other.
struct CommonFactor {
  Dim size;
  int left;
  int right;
};

// The coarsest factors, outermost first and none of size 1, that refine both shapes of one buffer.
std::optional<std::vector<CommonFactor>> Refine(absl::Span<const Dim> left, absl::Span<const Dim> right);

// Element i is `values[perm[i]]`.
template <typename Values>
auto Permute(const Values& values, absl::Span<const int64_t> perm) {
  std::vector<typename Values::value_type> result;
  result.reserve(perm.size());
  for (const int64_t from : perm) result.push_back(values[from]);
  return result;
}

Ints InversePerm(absl::Span<const int64_t> perm);

// 0, 1, ..., count - 1
Ints Iota(int64_t count);

// The strides of a row-major tensor.
Ints StridesOf(absl::Span<const int64_t> dims);

}  // namespace untwist::internal
