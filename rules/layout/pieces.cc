#include "rules/layout/pieces.h"

#include "ir/layout.h"

namespace untwist::internal {

std::optional<std::vector<AxisPiece>> CutAxes(const Axes& axes, int port, const Shape& shape) {
  const std::optional<std::vector<CommonFactor>> factors = Refine(SizesOn(axes, port), shape);
  if (!factors) return std::nullopt;
  std::vector<AxisPiece> pieces;
  auto factor = factors->begin();
  for (int index = 0; index < std::ssize(axes); ++index) {
    const Axis& axis = axes[index];
    if (axis.sizes[port] == 1) pieces.push_back({axis});
    for (; factor != factors->end() && factor->left == index; ++factor) {
      pieces.push_back({axis, factor->right});
      if (factor->size == axis.sizes[port]) continue;
      if (axis.kind != Axis::Kind::kFree) return std::nullopt;
      for (Dim& size : pieces.back().axis.sizes) size = size == 1 ? size : factor->size;
    }
  }
  return pieces;
}

Axes AxesOf(const std::vector<AxisPiece>& pieces) {
  Axes axes;
  axes.reserve(pieces.size());
  for (const AxisPiece& piece : pieces) axes.push_back(piece.axis);
  return axes;
}

bool IsFromInputs(const Dim& size) {
  bool all = !size.is_unknown();
  size.ForEachSymbol([&](const Dim::Atom& symbol) { all &= symbol.from_input; });
  return all;
}

}  // namespace untwist::internal
