// conv(space_to_depth(x), w) = conv(x, w'), with a kernel, strides and pads that are as many times larger as a block is
// wide. w' has the elements of w in another order.
#include <algorithm>
#include <utility>

#include "rules/copies/selection.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"
#include "rules/weights/map.h"

namespace untwist::internal {
namespace {

// `conv` on the `source` that `back` makes of its operand, if that moves one block of channels behind each spatial
// axis.
std::optional<Rule::Action> OnPatches(Id id, LinearMap conv, Id source, const Layout& back) {
  const std::optional<std::vector<CommonFactor>> factors = Refine(back.sizes(), conv.shape);
  if (!factors) return std::nullopt;
  // The weight is [outputs, the factors of the channels..., the taps of each spatial axis...].
  Shape weight = {conv.kernel.outputs};
  Ints places;
  for (const CommonFactor& factor : *factors) {
    places.push_back(std::ssize(weight));
    if (factor.right == 1) weight.push_back(factor.size);
  }
  const int64_t first_tap = std::ssize(weight);
  for (const WindowAxis& axis : conv.kernel.window) weight.push_back(axis.kernel);

  Ints perm = {0};
  Ints blocks(conv.shape.size(), 1);
  int dim = 0;  // Of the source, whose factors are met in their order.
  for (const int64_t part : back.perm()) {
    for (size_t i = 0; i < factors->size(); ++i) {
      const CommonFactor& factor = (*factors)[i];
      if (factor.left != part) continue;
      if (factor.right == 1) {
        dim = std::max(dim, 1);
        blocks[dim] *= factor.size.constant();
        perm.push_back(places[i]);
        continue;
      }
      if (factor.size != conv.shape[factor.right] || factor.right != (factor.right == 0 ? dim : std::max(dim, 1) + 1)) {
        return std::nullopt;
      }
      dim = factor.right;
      if (dim > 0) perm.push_back(first_tap + dim - 2);
    }
  }
  const int64_t block = blocks.back();
  if (block == 1 || std::count(blocks.begin() + 2, blocks.end(), block) != std::ssize(blocks) - 2) return std::nullopt;
  conv.x = source;
  conv.shape[1] = conv.kernel.inputs = blocks[1];
  for (size_t i = 2; i < conv.shape.size(); ++i) {
    WindowAxis& axis = conv.kernel.window[i - 2];
    if (axis.dilation != 1) return std::nullopt;
    axis = {axis.kernel * block, axis.stride * block, 1, axis.pad_before * block, axis.pad_after * block};
    conv.shape[i] = conv.shape[i] * block;
  }
  return [=](TensorEGraph& g) mutable {
    Builder add(g, id);
    conv.weight = g.AddView(conv.weight, Layout::Transposing(weight, perm));
    add.Equate(AddMap(g, add, conv));
  };
}

// x[:, :, starts[0]::steps[0], starts[1]::steps[1]], where the steps divide the sizes.
struct Phase {
  Id x;
  Shape shape;
  Ints starts = {0, 0};
  Ints steps = {1, 1};
};

// `phase` as one of the operand of `slice`, which gives its x.
std::optional<Phase> Before(Phase phase, const Operation& slice, Id operand) {
  const Axes& axes = slice.signature->axes;
  const Shape sizes = SizesOn(axes, 1);
  const Shape shape = phase.shape;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].kind == Axis::Kind::kFree) continue;
    const std::vector<Dim>& bounds = axes[i].parameters;
    const Dim inner = Product(absl::MakeSpan(sizes).subspan(i + 1));
    const size_t dim = inner == 1 ? 1 : 0;
    if (axes[i].kind != Axis::Kind::kWhole || !bounds[0].is_constant() || !bounds[2].is_constant() ||
        (dim == 0 && inner != shape[3]) || sizes[i] != shape[dim + 2] || sizes[i] * bounds[2] != axes[i].sizes[0] ||
        bounds[0].constant() < 0 || bounds[0].constant() >= bounds[2].constant() || phase.steps[dim] != 1) {
      return std::nullopt;
    }
    phase.starts[dim] = bounds[0].constant();
    phase.steps[dim] = bounds[2].constant();
    phase.shape[dim + 2] = axes[i].sizes[0];
  }
  phase.x = operand;
  return phase;
}

// Follows Slices from `phase` until it has a step along both axes.
std::optional<Phase> Completed(const TensorEGraph& egraph, const Phase& phase) {
  if (phase.steps[0] > 1 && phase.steps[1] > 1) return phase;
  for (const ENode node : egraph.Nodes(phase.x)) {
    const Operation* slice = egraph.OperationOf(node, "Slice");
    const std::optional<Phase> wider =
        slice != nullptr && slice->signature ? Before(phase, *slice, egraph.Find(node.children[0])) : std::nullopt;
    if (auto whole = wider && wider->steps != phase.steps ? Completed(egraph, *wider) : std::nullopt) return whole;
  }
  return std::nullopt;
}

// The image whose phases `concat` joins along the channels of `shape`, row by row or column by column, and the layout
// that puts them back.
std::optional<std::pair<Id, Layout>> JoinedImage(const TensorEGraph& egraph, const ENode& concat, Shape shape) {
  const std::optional<Joint> joint = JointOf(egraph.OperationOf(concat));
  const int64_t parts = std::ssize(concat.children);
  if (!joint || shape.size() != 4 || joint->outer != shape[0] || shape[1].constant() % parts != 0 ||
      std::ranges::count(joint->sizes, joint->sizes[0]) != parts) {
    return std::nullopt;
  }
  shape[1] = shape[1].constant() / parts;
  const std::optional<Phase> first = Completed(egraph, {concat.children[0], shape});
  if (!first || first->steps[0] != first->steps[1] || first->steps[0] * first->steps[1] != parts) return std::nullopt;
  const int64_t block = first->steps[0];
  bool by_rows = true;
  bool by_columns = true;
  for (int64_t i = 0; i < parts; ++i) {
    const std::optional<Phase> phase = Completed(egraph, {concat.children[i], shape});
    if (!phase || phase->x != first->x || phase->steps != first->steps) return std::nullopt;
    by_rows &= phase->starts == Ints{i / block, i % block};
    by_columns &= phase->starts == Ints{i % block, i / block};
  }
  if (!by_rows && !by_columns) return std::nullopt;
  return std::pair(first->x, Layout::Transposing({shape[0], block, block, shape[1], shape[2], shape[3]},
                                                 {0, 3, 4, by_rows ? 1 : 2, 5, by_rows ? 2 : 1}));
}

void OfferPatches(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Id> x = egraph.OperationOf(node, "Conv") != nullptr ? DataOfMap(egraph, node) : std::nullopt;
    if (!x || (egraph.LayoutOf(*x).rank() < 4 && !egraph.Has(*x, "Concat"))) continue;
    const std::optional<LinearMap> conv = MapOf(egraph, node);
    if (!conv || conv->kernel.groups != 1 || conv->shape.size() < 4) continue;
    const auto offer = [&](Id source, const Layout& back) {
      const Offers::Key key = Offers::OfFamilies(egraph, {id, source});
      if (back.is_identity() || !offers.IsOpen(key)) return;
      if (std::optional<Rule::Action> action = OnPatches(id, *conv, source, back)) {
        offers.Admit(key);
        actions.push_back(*std::move(action));
      }
    };
    for (const Id member : egraph.Family(*x)) {
      if (const std::optional<Layout> back = egraph.LayoutOf(*x).Inverse().Then(egraph.LayoutOf(member)))
        offer(member, *back);
    }
    for (const ENode concat : egraph.Nodes(*x)) {
      if (const auto image = JoinedImage(egraph, concat, conv->shape)) offer(image->first, image->second);
    }
  }
}

}  // namespace

Rule ConvolvePatches() { return OnClasses("convolve-patches", 1, OfferPatches); }

}  // namespace untwist::internal
