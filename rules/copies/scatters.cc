// A ScatterND with constant indices, as plain copies.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "ir/ops/moving.h"
#include "rules/copies/selection.h"
#include "rules/language/build.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// The indices of a Gather that stands for a ScatterND take 4 bytes each.
constexpr int64_t kMostGathered = 1 << 24;

// x[:, indices, :] = updates, where no index comes twice. With a reduction, the two are combined by that operator.
struct Assignment {
  Selection target;
  Id updates;
  const char* reduction = nullptr;

  // The result is a selection from the concatenation of x and the updates.
  Joint joint() const { return {target.outer, {target.size, std::ssize(target.indices)}, target.inner}; }
  Selection FromBoth() const {
    Selection both = {egraph::kNoId, target.outer, target.size + std::ssize(target.indices), target.inner,
                      Iota(target.size)};
    for (int64_t i = 0; i < std::ssize(target.indices); ++i) both.indices[target.indices[i]] = target.size + i;
    return both;
  }
};

// Moves the outermost `count` of the selected axis to `outer`, if each such block is selected alike.
bool SplitOffOuter(Selection& selection, int64_t count) {
  Ints& indices = selection.indices;
  if (std::ssize(indices) % count != 0) return false;
  const int64_t length = std::ssize(indices) / count;
  const int64_t size = selection.size / count;
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] != indices[i % length] % size + i / length * size) return false;
  }
  indices.resize(length);
  selection.outer = selection.outer * count;
  selection.size = size;
  return true;
}

// Moves the innermost `count` to `inner`, if only whole runs of that length are selected.
bool SplitOffInner(Selection& selection, int64_t count) {
  const Ints& indices = selection.indices;
  if (std::ssize(indices) % count != 0) return false;
  Ints runs;
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    if (i % count == 0) runs.push_back(indices[i] / count);
    if (indices[i] != runs.back() * count + i % count) return false;
  }
  selection = {selection.x, selection.outer, selection.size / count, selection.inner * count, std::move(runs)};
  return true;
}

// The position that each tuple names in a tensor of `dims`, if all are in range and differ.
std::optional<Ints> PositionsOf(const Tensor& tuples, const Ints& dims) {
  const int64_t count = tuples.size() / std::ssize(dims);
  Ints positions(count);
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) {
    const absl::StatusOr<Ints> column = ReadIndices(tuples.Strided({count}, {std::ssize(dims)}, axis), dims[axis]);
    if (!column.ok()) return std::nullopt;
    for (int64_t i = 0; i < count; ++i) positions[i] = positions[i] * dims[axis] + (*column)[i];
  }
  Ints sorted = positions;
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted) == sorted.end() ? std::optional(std::move(positions)) : std::nullopt;
}

std::optional<Assignment> AssignmentOf(const TensorEGraph& egraph, const ENode& node) {
  const Operation* scatter = egraph.OperationOf(node, "ScatterND");
  if (scatter == nullptr || !egraph.data(node.children[1]).constant) return std::nullopt;
  const absl::Span<const Dim> shape = scatter->spelling.shapes[0];
  const Shape& tuples = scatter->spelling.shapes[1];
  const DataType type = scatter->types[0];
  const int64_t addressed = tuples.empty() ? 0 : tuples.back().constant();
  if (addressed < 1 || addressed > std::ssize(shape) || Product(tuples) == 0 || Product(shape) == 0 ||
      Product(shape).is_unknown() || !CanRearrange(type, egraph.opset())) {
    return std::nullopt;
  }
  const std::optional<Ints> dims = ToInts(shape.first(addressed));
  const std::optional<Tensor> indices = dims ? egraph.ValueOf(node.children[1]) : std::nullopt;
  std::optional<Ints> positions = indices ? PositionsOf(*indices, *dims) : std::nullopt;
  const Dim inner = Product(shape.subspan(addressed));
  if (!positions || egraph.data(node.children[2]).size != inner * std::ssize(*positions)) return std::nullopt;

  Assignment assignment = {{node.children[0], 1, *CountElements(*dims), inner, *std::move(positions)},
                           node.children[2]};
  if (const std::string reduction = scatter->spelling.node.GetOr<std::string>("reduction", "none");
      reduction != "none") {
    if ((reduction != "add" && reduction != "mul") || BitsOf(type) < 32) return std::nullopt;
    assignment.reduction = reduction == "add" ? "Add" : "Mul";
  }
  auto first = dims->begin();
  auto last = dims->end();
  while (first != last && SplitOffOuter(assignment.target, *first)) ++first;
  while (first != last && SplitOffInner(assignment.target, last[-1])) --last;
  return assignment;
}

// The assignment that gives the class and only overwrites, if there is one.
std::optional<Assignment> OverwriteOf(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    std::optional<Assignment> assignment = AssignmentOf(egraph, node);
    if (assignment && assignment->reduction == nullptr) return assignment;
  }
  return std::nullopt;
}

// Assignments to boxes of one tensor, the latest first.
struct Patchwork {
  struct Patch {
    Box box;
    Id updates;
  };

  Selection under;  // What the earliest writes over.
  std::vector<Patch> patches;

  // The part `region` of the result. It is cut wherever a patch that shows in it begins or ends.
  Shaped Add(Builder& add, const Box& region) const {
    std::vector<std::set<int64_t>> cuts(region.dims.size());
    Patch source = {{region.dims, Ints(cuts.size()), region.dims}, under.x};
    for (const Patch& patch : patches) {
      bool meets = true;
      for (size_t axis = 0; axis < cuts.size(); ++axis) {
        meets &= patch.box.starts[axis] < region.ends[axis] && region.starts[axis] < patch.box.ends[axis];
      }
      bool covers = meets;
      for (size_t axis = 0; meets && axis < cuts.size(); ++axis) {
        for (const int64_t edge : {patch.box.starts[axis], patch.box.ends[axis]}) {
          if (edge <= region.starts[axis] || edge >= region.ends[axis]) continue;
          cuts[axis].insert(edge);
          covers = false;
        }
      }
      if (!covers) continue;
      source = patch;
      break;
    }
    const int64_t axis = std::ranges::find_if_not(cuts, &std::set<int64_t>::empty) - cuts.begin();
    if (axis == std::ssize(cuts)) return AddPart(add, source, region);
    cuts[axis].insert(region.ends[axis]);
    std::vector<Shaped> parts;
    Box part = region;
    for (const int64_t end : cuts[axis]) {
      part.ends[axis] = end;
      parts.push_back(Add(add, part));
      part.starts[axis] = end;
    }
    return add("Concat", std::move(parts), {{"axis", axis + 1}});
  }

  Shaped AddPart(Builder& add, const Patch& patch, const Box& region) const {
    Shaped whole = {patch.updates, {under.outer}};
    Ints starts;
    Ints ends;
    Ints axes;
    for (int64_t axis = 0; axis < std::ssize(region.dims); ++axis) {
      whole.shape.emplace_back(patch.box.ends[axis] - patch.box.starts[axis]);
      if (whole.shape.back() == region.ends[axis] - region.starts[axis]) continue;
      starts.push_back(region.starts[axis] - patch.box.starts[axis]);
      ends.push_back(region.ends[axis] - patch.box.starts[axis]);
      axes.push_back(axis + 1);
    }
    whole.shape.push_back(under.inner);
    return axes.empty() ? whole
                        : add("Slice", {whole, Shaped::OfInts(starts), Shaped::OfInts(ends), Shaped::OfInts(axes)});
  }

  // Puts `earlier` below the others, if it cuts the tensor as they do, and the parts stay few.
  bool Extend(const Assignment& earlier) {
    std::optional<Box> box = BoxOf(earlier.target);
    if (!box) return false;
    if (box->dims.size() > 1 && box->dims.back() == 1) {
      for (Ints* list : {&box->dims, &box->starts, &box->ends}) list->pop_back();
    }
    if (!patches.empty() && (box->dims != patches[0].box.dims || earlier.target.outer != under.outer ||
                             std::pow(patches.size() + 1, box->dims.size()) > kMostParts)) {
      return false;
    }
    patches.push_back({*std::move(box), earlier.updates});
    under = earlier.target;
    return true;
  }
};

// As Slices and Concats: of the assignment alone, and together with those before it.
void OfferPatchworks(const TensorEGraph& egraph, Id id, const Assignment& assignment, Actions& actions) {
  Patchwork patchwork;
  if (!patchwork.Extend(assignment)) return;
  const auto offer = [&] {
    actions.push_back([id, patchwork](TensorEGraph& g) {
      const Ints& dims = patchwork.patches[0].box.dims;
      Builder add(g, id);
      add.Equate(patchwork.Add(add, {dims, Ints(dims.size()), dims}));
    });
  };
  offer();
  std::optional<Assignment> earlier = OverwriteOf(egraph, patchwork.under.x);
  while (earlier && patchwork.Extend(*earlier)) earlier = OverwriteOf(egraph, patchwork.under.x);
  if (patchwork.patches.size() > 1) offer();
}

// `selection` of the result of `assignment`, as one of the updates or of what they are written over, if it is that.
void OfferSource(const TensorEGraph& egraph, Id id, Selection selection, std::optional<Assignment> assignment,
                 Actions& actions) {
  for (int depth = 0; assignment && depth < kMostParts; ++depth) {
    if (assignment->target.size > kMostIndices) break;
    const std::optional<Selection> both = Compose(assignment->FromBoth(), selection);
    const std::optional<Selection> source =
        both ? WithinOnePart(assignment->joint(), {assignment->target.x, assignment->updates}, *both) : std::nullopt;
    if (!source) break;
    selection = *source;
    actions.push_back([id, selection](TensorEGraph& g) {
      if (const std::optional<Id> added = AddSelection(g, selection)) g.Union(id, *added);
    });
    assignment = OverwriteOf(egraph, selection.x);
  }
}

// Any assignment is a Gather: from the updates if they fill all, and else from their concatenation with x.
void AddGather(TensorEGraph& egraph, Id id, const Assignment& assignment) {
  const auto& [x, outer, size, inner, indices] = assignment.target;
  Builder add(egraph, id);
  Selection result = assignment.FromBoth();
  Shaped source = {assignment.updates, {outer, std::ssize(indices), inner}};
  if (std::ssize(indices) < size) {
    source = add("Concat", {{x, {outer, size, inner}}, source}, {{"axis", int64_t{1}}});
  } else {
    result.size = size;
    for (int64_t& index : result.indices) index -= size;
  }
  result.x = source.id;
  if (const std::optional<Id> added = source.is_given() ? AddSelection(egraph, result) : std::nullopt)
    egraph.Union(id, *added);
}

// scatter(x, i, u, reduction=add) = scatter(x, i, x[i] + u)
void AddOverwrite(TensorEGraph& egraph, Id id, const Assignment& assignment, Application scatter) {
  const std::optional<Id> old = AddSelection(egraph, assignment.target);
  if (!old) return;
  Builder add(egraph, id);
  Shaped& updates = scatter.inputs[2];
  updates = add(assignment.reduction, {{*old, updates.shape}, updates});
  scatter.node.Erase("reduction");
  add.Equate(add.Results(std::move(scatter))[0]);
}

void Search(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  if (!egraph.Has(id, "ScatterND") || egraph.data(id).constant) return;
  const bool is_asked = egraph.analysis().options().spelled_out.contains("ScatterND");
  for (const ENode node : egraph.Nodes(id)) {
    if (egraph.OperationOf(node, "ScatterND") == nullptr || !egraph.data(node.children[1]).constant ||
        !offers.Admit({id, node.children[0], node.children[1], node.children[2]})) {
      continue;
    }
    const std::optional<Assignment> assignment = AssignmentOf(egraph, node);
    if (!assignment) continue;
    if (assignment->reduction != nullptr) {
      actions.push_back([=, scatter = ApplicationOf(egraph, *egraph.OperationOf(node), node.children)](
                            TensorEGraph& g) { AddOverwrite(g, id, *assignment, scatter); });
      continue;
    }
    OfferPatchworks(egraph, id, *assignment, actions);
    const Selection& target = assignment->target;
    if (std::ssize(target.indices) == target.size || (is_asked && target.size <= kMostGathered))
      actions.push_back([=](TensorEGraph& g) { AddGather(g, id, *assignment); });
    for (const int index : egraph.SitesAt({id})) {
      const Site& reader = egraph.site(index);
      if (reader.span > 1 || !Selects(reader.operation) || egraph.Find(reader.ports[0]) != id) continue;
      auto result = reader.ports.begin() + reader.operation->operands;
      for (const Selection& selection : SelectionsOf(egraph, reader.operation, reader.ports))
        OfferSource(egraph, *result++, selection, assignment, actions);
    }
  }
}

}  // namespace

Rule ScatterAsCopies() { return OnClasses("scatter-as-copies", 0, Search); }

}  // namespace untwist::internal
