// The same operator with plainer operands, or with fewer results.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "rules/equations.h"

namespace untwist::internal {
namespace {

// The first result of these does not depend on whether the others are asked for, unless a Dropout is in training.
std::optional<Rule::Action> FirstResultAlone(Match& match) {
  if (match.operation().distinct || match.egraph.data(match.id).size.is_unknown()) return std::nullopt;
  Application alone = match.application();
  alone.results = 1;
  return Equate(match.id, std::move(alone));
}

// to / from, if that is one fraction at every size, and a float holds it exactly.
std::optional<float> ScaleBetween(const Dim& from, const Dim& to) {
  constexpr int64_t kDenominator = 256;
  const std::optional<Dim> scaled = from == 0 ? std::nullopt : ExactDiv(to * kDenominator, from);
  if (!scaled || !scaled->is_constant() || scaled->constant() < 1 || scaled->constant() >= kDenominator * kDenominator)
    return std::nullopt;
  return static_cast<float>(scaled->constant()) / kDenominator;
}

// resize(x, sizes=shape(x) * s) = resize(x, scales=s)
std::optional<Rule::Action> ByScales(Match& match) {
  constexpr int kScales = 2;
  constexpr int kSizes = 3;
  Application resize = match.application();
  const Shape from = resize.inputs[0].shape;
  const Shape& to = match.operation().spelling.shapes.back();
  if (std::ssize(resize.inputs) <= kSizes || Product(resize.inputs[kSizes].shape) == 0 || ToInts(to) ||
      from.size() != to.size() || Product(from).is_unknown() ||
      resize.node.GetOr<std::string>("coordinate_transformation_mode", "") == "tf_crop_and_resize" ||
      resize.node.GetOr<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch") {
    return std::nullopt;
  }
  std::vector<float> scales;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    const std::optional<float> scale = ScaleBetween(from[axis], to[axis]);
    if (!scale) return std::nullopt;
    scales.push_back(*scale);
  }
  resize.node.Erase("axes");
  resize.inputs.resize(kSizes);
  resize.inputs[kScales] = Shaped::Of(Tensor::From(DataType::kFloat32, {std::ssize(scales)}, scales));
  return Equate(match.id, std::move(resize));
}

std::optional<Rule::Action> WithNarrowIndices(Match& match) {
  if (!match.egraph.analysis().options().narrows_indices || match.operation().types[1] != DataType::kInt64)
    return std::nullopt;
  const std::optional<Tensor> wide = match["i"].ValueIn(match.egraph);
  if (!wide || !std::ranges::all_of(wide->To<int64_t>(), [](int64_t index) { return std::in_range<int32_t>(index); }))
    return std::nullopt;
  Application narrow = match.application();
  narrow.inputs[1] = Shaped::Of(Tensor::From(DataType::kInt32, wide->dims(), wide->To<int64_t>()));
  return Equate(match.id, std::move(narrow));
}

}  // namespace

Equations Operands() {
  return {
      Equation("drop-unread-results", "Dropout|MaxPool|LayerNormalization(x)[0]").Then(FirstResultAlone),
      Equation("resize-by-scales", "Resize(x)").Then(ByScales),
      Equation("narrow-indices", "Gather|GatherElements|Scatter|ScatterElements(x, i)").Then(WithNarrowIndices),
  };
}

}  // namespace untwist::internal
