#include "ir/layout.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// The indices of `keys`, from the least key up; equal keys keep their order.
Ints SortedOrder(const Ints& keys) {
  Ints order = Iota(std::ssize(keys));
  std::ranges::sort(order, {}, [&](int64_t index) { return std::pair(keys[index], index); });
  return order;
}

}  // namespace

Layout Layout::Transposing(absl::Span<const Dim> shape, absl::Span<const int64_t> perm) {
  Ints kept;
  kept.reserve(perm.size());
  std::copy_if(perm.begin(), perm.end(), std::back_inserter(kept), [&](int64_t axis) { return shape[axis] != 1; });
  if (std::is_sorted(kept.begin(), kept.end())) return {};

  Layout layout;
  Ints starts;  // Where in the result each factor of the source goes.
  starts.reserve(kept.size());
  layout.sizes_.reserve(kept.size());
  int64_t previous = -2;
  for (const int64_t position : SortedOrder(kept)) {
    if (position == previous + 1) {
      layout.sizes_.back() = layout.sizes_.back() * shape[kept[position]];
    } else {
      layout.sizes_.push_back(shape[kept[position]]);
      starts.push_back(position);
    }
    previous = position;
  }
  layout.perm_ = SortedOrder(starts);
  return layout;
}

Layout Layout::Inverse() const {
  Layout inverse;
  inverse.sizes_ = Permute(sizes_, perm_);
  inverse.perm_ = InversePerm(perm_);
  return inverse;
}

std::optional<Layout> Layout::Then(const Layout& next) const {
  if (is_identity() || next.is_identity()) return is_identity() ? next : *this;
  const std::optional<std::vector<CommonFactor>> factors = Refine(Permute(sizes_, perm_), next.sizes_);
  if (!factors) return std::nullopt;
  const Ints destination = InversePerm(next.perm_);
  Shape sizes;
  Ints before;
  Ints after;
  for (const CommonFactor& factor : *factors) {
    sizes.push_back(factor.size);
    before.push_back(perm_[factor.left]);
    after.push_back(destination[factor.right]);
  }
  const Ints source_order = SortedOrder(before);
  return Transposing(Permute(sizes, source_order), Permute(InversePerm(source_order), SortedOrder(after)));
}

Tensor Layout::Apply(const Tensor& tensor) const {
  if (is_identity()) return tensor;
  const std::optional<Ints> dims = ToInts(sizes_);
  UNTWIST_CHECK(dims && CountElements(*dims) == tensor.size());
  return tensor.Strided(Permute(*dims, perm_), Permute(StridesOf(*dims), perm_)).Reshaped(tensor.dims());
}

std::string Layout::ToString() const {
  return absl::StrCat(internal::ToString(sizes_), "->[", absl::StrJoin(perm_, ","), "]");
}

std::optional<std::vector<CommonFactor>> Refine(absl::Span<const Dim> left, absl::Span<const Dim> right) {
  std::vector<CommonFactor> factors;
  int i = -1;
  int j = -1;
  Dim a = 1;  // What remains of left[i].
  Dim b = 1;
  while (true) {
    while (a == 1 && i + 1 < std::ssize(left)) a = left[++i];
    while (b == 1 && j + 1 < std::ssize(right)) b = right[++j];
    if (a == 1 || b == 1) return a == b ? std::optional(std::move(factors)) : std::nullopt;
    if (const std::optional<Dim> rest = ExactDiv(a, b); rest && rest->Lowest() >= 0) {
      factors.push_back({std::exchange(b, 1), i, j});
      a = *rest;
    } else if (const std::optional<Dim> other = ExactDiv(b, a); other && other->Lowest() >= 0) {
      factors.push_back({std::exchange(a, 1), i, j});
      b = *other;
    } else {
      return std::nullopt;
    }
  }
}

Ints InversePerm(absl::Span<const int64_t> perm) {
  Ints inverse(perm.size());
  for (int64_t i = 0; i < std::ssize(perm); ++i) inverse[perm[i]] = i;
  return inverse;
}

Ints Iota(int64_t count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Ints StridesOf(absl::Span<const int64_t> dims) {
  Ints strides(dims.size(), 1);
  for (size_t i = dims.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * dims[i - 1];
  return strides;
}

}  // namespace untwist::internal
