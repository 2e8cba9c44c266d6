// The window that convolutions and pools slide over the spatial axes: all but the first two.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Unimplemented if the window of `node` has attributes that we do not understand, whatever its operands.
absl::Status CheckWindow(const Node& node);

// The window along one spatial axis.
struct WindowAxis {
  Dim kernel;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  // From its first tap to its last.
  Dim Reach() const { return (kernel - 1) * dilation + 1; }
};

using Window = std::vector<WindowAxis>;

// The attribute with `count` values, each `fallback` if the node has none.
absl::StatusOr<Ints> PerAxis(const Node& node, absl::string_view attribute, size_t count, int64_t fallback);

// The window of a node that passed CheckWindow. Its `kernel_shape` takes the place of `kernel`, if it has one.
absl::StatusOr<Window> WindowOf(const Node& node, const Shape& kernel);

// Whether `auto_pad` asks for pads that make the result as large as the input, but for the stride.
bool PadsAutomatically(const Node& node);

// Shares out `total` padding as `auto_pad` says. False if it is so far below 0 that runtimes disagree.
bool SharePadding(const Node& node, int64_t total, WindowAxis& axis);

// The window with the automatic pads that give `positions` over an input of `sizes`.
absl::StatusOr<Window> WithPads(const Node& node, Window window, const Ints& sizes, const Ints& positions);

// The number of positions of a window that must fit in the padded `size`, or that is padded automatically.
Dim CountPositions(const Node& node, const WindowAxis& axis, const Dim& size);

// What a tap may read instead of an element.
inline constexpr int64_t kPadding = -1;
inline constexpr int64_t kPastPadding = -2;

// A matrix with a row for each tap of the kernel and a column for each of `positions`: the index that is read in a
// buffer of `sizes`.
absl::StatusOr<Ints> TapsOf(const Window& window, const Ints& sizes, const Ints& positions);

// The sizes along the spatial axes.
template <typename Sizes>
Sizes Spatial(const Sizes& sizes) {
  return Sizes(sizes.begin() + 2, sizes.end());
}

}  // namespace untwist::internal
