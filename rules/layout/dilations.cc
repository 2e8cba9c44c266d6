// A Conv on each phase of an image, which TensorFlow moves into the batch, is a dilated Conv on the whole.
#include <algorithm>
#include <utility>

#include "ir/ops/window.h"
#include "rules/equations.h"

namespace untwist::internal {
namespace {

// The factors of a Conv's batch, and for each spatial axis the one that holds its phase, or -1.
struct Phases {
  Shape batch;
  Ints factors;

  int64_t Along(size_t axis) const { return factors[axis] < 0 ? 1 : batch[factors[axis]].constant(); }

  // From a tensor of `shape` with the phases in its batch, to one with each just inside its axis.
  Layout Interleaving(const Shape& shape) const {
    Shape cut = batch;
    cut.insert(cut.end(), shape.begin() + 1, shape.end());
    Ints perm = Iota(std::ssize(batch) + 1);
    std::erase_if(perm, [&](int64_t factor) { return std::ranges::count(factors, factor) > 0; });
    for (int64_t axis = 0; axis < std::ssize(factors); ++axis) {
      perm.push_back(std::ssize(batch) + 1 + axis);
      if (factors[axis] >= 0) perm.push_back(factors[axis]);
    }
    return Layout::Transposing(cut, perm);
  }
};

// The constant factors of the batch that `layout` puts just inside a spatial axis of `shape`, if there are any.
std::optional<Phases> PhasesOf(const Shape& shape, const Layout& layout) {
  const std::optional<std::vector<CommonFactor>> factors = Refine(shape, layout.sizes());
  if (!factors) return std::nullopt;
  Phases phases = {{}, Ints(shape.size() - 2, -1)};
  for (const CommonFactor& factor : *factors) {
    if (factor.left == 0) phases.batch.push_back(factor.size);
  }
  Ints order;  // Of the factors, in that layout.
  for (const int64_t source : layout.perm()) {
    for (int64_t i = 0; i < std::ssize(*factors); ++i) {
      if ((*factors)[i].right == source) order.push_back(i);
    }
  }
  for (size_t i = 1; i < order.size(); ++i) {
    const CommonFactor& factor = (*factors)[order[i]];
    const int axis = (*factors)[order[i - 1]].left;
    const auto is_of_axis = [&](const CommonFactor& other) { return other.left == axis; };
    if (factor.left == 0 && factor.size.is_constant() && axis >= 2 && std::ranges::count_if(*factors, is_of_axis) == 1)
      phases.factors[axis - 2] = order[i];
  }
  return std::ranges::max(phases.factors) >= 0 ? std::optional(std::move(phases)) : std::nullopt;
}

std::optional<Rule::Action> Dilated(Match& match) {
  const TensorEGraph& egraph = match.egraph;
  const Shape& shape = match["x"].shape;
  const Shape& result = match.operation().spelling.shapes.back();
  const Shape& kernel = match["w"].shape;
  if (shape.size() < 3 || shape[0] == 1 || result.size() != shape.size() || kernel.size() != shape.size() ||
      Product(result) == 0 || Product(shape) == 0 || Product(Spatial(kernel)) == 1) {
    return std::nullopt;
  }
  const Node& node = match.operation().spelling.node;
  const absl::StatusOr<Window> window = WindowOf(node, Spatial(kernel));
  if (!window.ok() || PadsAutomatically(node)) return std::nullopt;
  for (const Id member : egraph.Family(match["x"].id)) {
    const LayoutId layout = egraph.LayoutBetween(match["x"].id, member).value_or(kIdentity);
    const std::optional<Phases> phases =
        layout != kIdentity ? PhasesOf(shape, egraph.tables().layouts[layout]) : std::nullopt;
    if (!phases) continue;
    Application conv = match.application();
    Shape& whole = conv.inputs[0].shape;
    Ints dilations;
    Ints pads(2 * window->size());
    for (size_t axis = 0; axis < window->size(); ++axis) {
      const WindowAxis& along = (*window)[axis];
      const int64_t rate = phases->Along(axis);
      if (rate > 1 && along.stride != 1) return std::nullopt;
      whole[0] = *ExactDiv(whole[0], rate);
      whole[axis + 2] = whole[axis + 2] * rate;
      dilations.push_back(along.dilation * rate);
      pads[axis] = along.pad_before * rate;
      pads[axis + window->size()] = along.pad_after * rate;
    }
    conv.node.Erase("auto_pad");
    conv.node.Set("dilations", std::move(dilations));
    conv.node.Set("pads", std::move(pads));
    return [conv, id = match.id, of_data = phases->Interleaving(shape),
            of_result = phases->Interleaving(result)](TensorEGraph& g) mutable {
      conv.inputs[0].id = g.AddView(conv.inputs[0].id, of_data);
      Equate(g.AddView(id, of_result), conv)(g);
    };
  }
  return std::nullopt;
}

}  // namespace

Equations Dilations() { return {Equation("dilate-conv", "Conv(x, w)").Then(Dilated).Rounds(Rounding::kOfSums)}; }

}  // namespace untwist::internal
