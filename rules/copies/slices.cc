// Other spellings of a Slice, at sizes that may be symbolic.
#include <algorithm>

#include "rules/copies/part.h"
#include "rules/layout/pieces.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

bool IsSliced(const Axis& axis) { return axis.kind != Axis::Kind::kFree; }

// The axes of one Slice that does what `first` and then `second` do, if they act along different axes.
std::optional<Axes> BothCrops(const Axes& first, const Axes& second) {
  std::optional<std::vector<AxisPiece>> pieces = CutAxes(first, 1, SizesOn(second, 0));
  if (!pieces) return std::nullopt;
  for (int index = 0; index < std::ssize(second); ++index) {
    if (!IsSliced(second[index])) continue;
    const auto piece = std::ranges::find(*pieces, index, &AxisPiece::dimension);
    if (std::ranges::count(*pieces, index, &AxisPiece::dimension) != 1 || IsSliced(piece->axis)) return std::nullopt;
    piece->axis = second[index];
  }
  return Normalize(AxesOf(*pieces));
}

Rule::Action EquateWithSlice(Id id, Id x, const Axes& axes) {
  return [=](TensorEGraph& g) {
    if (const std::optional<Id> slice = AddSlice(g, x, axes)) g.Union(id, *slice);
  };
}

void MergeCropsAt(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  if (site.operation->name() != "Slice") return;
  for (const ENode node : egraph.Nodes(site.ports[0])) {
    const Operation* first = egraph.OperationOf(node, "Slice");
    if (first == nullptr || !first->signature) continue;
    const std::optional<Axes> both = BothCrops(first->signature->axes, site.operation->signature->axes);
    if (!both || std::ssize(*both) > egraph.analysis().max_rank()) continue;
    // At constant sizes they merge as selections.
    const auto is_open = [](const Axis& axis) { return !axis.sizes[0].is_constant(); };
    const bool is_symbolic = std::any_of(std::ranges::find_if(*both, IsSliced),
                                         std::find_if(both->rbegin(), both->rend(), IsSliced).base(), is_open);
    if (is_symbolic && offers.Admit(Offers::OfFamilies(egraph, {site.ports[1], node.children[0]}))) {
      actions.push_back(EquateWithSlice(site.ports[1], node.children[0], *both));
    }
  }
}

// The one integer that the class holds, if it is a constant or follows from sizes.
Dim IntegerOf(const TensorEGraph& egraph, Id id) {
  if (egraph.data(id).size != 1) return Dim::Unknown();
  if (const std::optional<Tensor> value = egraph.ValueOf(id)) return value->To<int64_t>()[0];
  for (const ENode node : egraph.Nodes(id)) {
    if (node.op.kind == Term::Kind::kSizes) return egraph.tables().sizes[node.op.index][0];
  }
  return Dim::Unknown();
}

// Where the Gather runs, each index is within the axis, so the Slice clamps nothing.
void SliceRangeAt(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  if (site.operation->name() != "Gather" || egraph.data(site.ports[1]).constant) return;
  for (const ENode node : egraph.Nodes(site.ports[1])) {
    if (egraph.OperationOf(node, "Range") == nullptr || IntegerOf(egraph, node.children[2]) != 1) continue;
    const Dim first = IntegerOf(egraph, node.children[0]);
    const std::optional<Part> part = PartOf(*site.operation, site.ports, 0);
    if (!part || !IsFromInputs(first) || first.Lowest() < 0 || !offers.Admit({site.ports[2]})) continue;
    const Axis rows = {Axis::Kind::kScalable, 1, {part->size, part->count}, {first}};
    actions.push_back(
        EquateWithSlice(site.ports[2], site.ports[0],
                        {{.sizes = {part->outer, part->outer}}, rows, {.sizes = {part->inner, part->inner}}}));
  }
}

}  // namespace

Rule MergeCrops() { return OnSites("merge-crops", 0, 1, MergeCropsAt); }

Rule SliceRanges() { return OnSites("gather-of-range-as-slice", 0, 1, SliceRangeAt); }

}  // namespace untwist::internal
