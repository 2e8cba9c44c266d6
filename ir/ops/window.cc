#include "ir/ops/window.h"

#include <algorithm>
#include <string>
#include <utility>

#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

std::string AutoPad(const Node& node) { return node.GetOr<std::string>("auto_pad", "NOTSET"); }

// The taps over the axes so far, given those over the axes before `axis`, which have `columns`.
Ints ExtendTaps(const Ints& taps, int64_t columns, const WindowAxis& axis, int64_t size, int64_t positions) {
  Ints extended;
  extended.reserve(taps.size() * axis.kernel.constant() * positions);
  for (auto row = taps.begin(); row != taps.end(); row += columns) {
    for (int64_t tap = 0; tap < axis.kernel.constant(); ++tap) {
      for (int64_t i = 0; i < columns * positions; ++i) {
        const int64_t outer = row[i / positions];
        const int64_t index = i % positions * axis.stride + tap * axis.dilation - axis.pad_before;
        const int64_t inner = index >= size + axis.pad_after ? kPastPadding
                              : index < 0 || index >= size   ? kPadding
                                                             : index;
        extended.push_back(outer < 0 || inner < 0 ? std::min(outer, inner) : outer * size + inner);
      }
    }
  }
  return extended;
}

}  // namespace

absl::Status CheckWindow(const Node& node) {
  const std::string auto_pad = AutoPad(node);
  if (auto_pad != "NOTSET" && auto_pad != "VALID" && !PadsAutomatically(node)) {
    return Unsupported("auto_pad is ", Quoted(auto_pad));
  }
  for (const Attribute& attribute : node.attributes) {
    const Ints* values = std::get_if<Ints>(&attribute.value);
    if (values == nullptr) continue;
    const int64_t lowest = attribute.name == "pads" || attribute.name == "output_padding" ? 0 : 1;
    const int64_t highest = attribute.name == "pads" && auto_pad != "NOTSET" ? 0 : Dim::kLargestSymbol;
    for (const int64_t value : *values) {
      if (value < lowest || value > highest) return Unsupported(attribute.name, " holds ", value);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Ints> PerAxis(const Node& node, absl::string_view attribute, size_t count, int64_t fallback) {
  Ints values = node.GetOr(attribute, Ints{});
  if (values.empty()) values.assign(count, fallback);
  if (values.size() != count) return Invalid(attribute, " has ", values.size(), " values but needs ", count);
  return values;
}

absl::StatusOr<Window> WindowOf(const Node& node, const Shape& kernel) {
  const size_t rank = kernel.size();
  ASSIGN_OR_RETURN(const Ints given, PerAxis(node, "kernel_shape", rank, 0));
  ASSIGN_OR_RETURN(const Ints strides, PerAxis(node, "strides", rank, 1));
  ASSIGN_OR_RETURN(const Ints dilations, PerAxis(node, "dilations", rank, 1));
  ASSIGN_OR_RETURN(const Ints pads, PerAxis(node, "pads", 2 * rank, 0));
  Window window;
  for (size_t i = 0; i < rank; ++i) {
    if (given[i] > 0 && Differ(given[i], kernel[i])) return Invalid("kernel_shape is not ", ToString(kernel));
    window.push_back({given[i] > 0 ? Dim(given[i]) : kernel[i], strides[i], dilations[i], pads[i], pads[rank + i]});
  }
  return window;
}

bool PadsAutomatically(const Node& node) { return AutoPad(node) == "SAME_UPPER" || AutoPad(node) == "SAME_LOWER"; }

bool SharePadding(const Node& node, int64_t total, WindowAxis& axis) {
  const int64_t padding = std::max<int64_t>(total, 0);
  axis.pad_before = AutoPad(node) == "SAME_UPPER" ? padding / 2 : padding - padding / 2;
  axis.pad_after = padding - axis.pad_before;
  return total >= -1;
}

absl::StatusOr<Window> WithPads(const Node& node, Window window, const Ints& sizes, const Ints& positions) {
  for (size_t i = 0; PadsAutomatically(node) && i < window.size(); ++i) {
    const Dim total = Dim(positions[i] - 1) * window[i].stride + window[i].Reach() - sizes[i];
    if (!total.is_constant() || !SharePadding(node, total.constant(), window[i])) {
      return Unsupported("the stride is longer than the automatically padded window");
    }
  }
  return window;
}

Dim CountPositions(const Node& node, const WindowAxis& axis, const Dim& size) {
  if (PadsAutomatically(node)) return FloorDiv(size + (axis.stride - 1), axis.stride);
  const Dim count = FloorDiv(size + axis.pad_before + axis.pad_after - axis.Reach(), axis.stride) + 1;
  return count.Highest() < 0 ? Dim::Unknown() : count;
}

absl::StatusOr<Ints> TapsOf(const Window& window, const Ints& sizes, const Ints& positions) {
  constexpr int64_t kMostTaps = int64_t{1} << 27;
  Ints factors = positions;
  for (const WindowAxis& axis : window) factors.push_back(axis.kernel.constant());
  const std::optional<int64_t> count = CountElements(factors);
  if (!count || *count == 0 || *count > kMostTaps) return Unsupported("the windows are empty or too many");
  Ints taps = {0};
  int64_t columns = 1;
  for (size_t i = 0; i < window.size(); ++i) {
    taps = ExtendTaps(taps, columns, window[i], sizes[i], positions[i]);
    columns *= positions[i];
  }
  return taps;
}

}  // namespace untwist::internal
