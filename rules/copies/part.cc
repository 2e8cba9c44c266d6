#include "rules/copies/part.h"

#include <algorithm>
#include <utility>

#include "rules/algebra/quantized.h"
#include "rules/language/build.h"
#include "rules/layout/pieces.h"

namespace untwist::internal {
namespace {

using Kind = Axis::Kind;

// The same rows of dimension `axis` of another tensor.
Part Along(Part part, absl::Span<const Dim> shape, size_t axis) {
  part.outer = Product(shape.first(axis));
  part.size = shape[axis];
  part.inner = Product(shape.subspan(axis + 1));
  return part;
}

// The one piece of `pieces` that the rows of `part` are along. It is cut out of the axes of `port`.
std::optional<size_t> FindRows(const Axes& axes, int port, const Part& part, Axes& pieces) {
  const auto cut = CutAxes(axes, port, {part.outer, part.size, part.inner});
  if (!cut || std::ranges::count(*cut, 1, &AxisPiece::dimension) != 1) return std::nullopt;
  pieces = AxesOf(*cut);
  return std::ranges::find(*cut, 1, &AxisPiece::dimension) - cut->begin();
}

// Whether it is the first row or the last, which an axis has whether or not it is broadcast.
bool IsAnEnd(const TensorEGraph& egraph, const Part& part) {
  if (part.indices == egraph::kNoId || part.count != 1 || !IsInteger(egraph.data(part.indices).type)) return false;
  const std::optional<Tensor> index = egraph.ValueOf(part.indices);
  return index && (index->To<int64_t>() == Ints{0} || index->To<int64_t>() == Ints{-1});
}

std::optional<Narrowed> ThroughView(const Layout& layout, const Part& part) {
  const std::optional<std::vector<CommonFactor>> factors =
      Refine(Permute(layout.sizes(), layout.perm()), {part.outer, part.size, part.inner});
  if (!factors || std::ranges::count(*factors, 1, &CommonFactor::right) != 1) return std::nullopt;
  Ints order = Iota(std::ssize(*factors));  // As the operand has them.
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return layout.perm()[(*factors)[i].left]; });
  Shape shape;
  size_t rows = 0;
  for (const int64_t i : order) {
    if ((*factors)[i].right == 1) rows = shape.size();
    shape.push_back((*factors)[i].size);
  }
  Narrowed view = {{Along(part, shape, rows)}};
  shape[rows] = part.count;
  view.layout = Layout::Transposing(shape, InversePerm(order));
  return view;
}

std::optional<Narrowed> ThroughSignature(const TensorEGraph& egraph, const Operation& operation, const Part& part) {
  Axes axes;
  const std::optional<size_t> rows = FindRows(operation.signature->axes, operation.operands, part, axes);
  if (!rows) return std::nullopt;
  const Axis axis = axes[*rows];
  const bool is_plain = axis.role == 0 || operation.name() == "Gather";  // The other role is that of its indices.
  const bool may_broadcast = axis.kind == Kind::kWhole && axis.role == 0 && axis.parameters.empty();
  if (axis.kind == Kind::kFree ? !is_plain : !may_broadcast || !IsAnEnd(egraph, part)) return std::nullopt;

  Narrowed narrowed;
  for (int port = 0; port < operation.operands; ++port) {
    narrowed.operands.push_back(axis.sizes[port] == 1 ? std::nullopt
                                                      : std::optional(Along(part, SizesOn(axes, port), *rows)));
  }
  axes[*rows].kind = Kind::kFree;
  for (Dim& size : axes[*rows].sizes) size = size == 1 ? size : part.count;
  narrowed.operation = operation.Over(Normalize(axes), egraph.opset());
  return narrowed.operation ? std::optional(std::move(narrowed)) : std::nullopt;
}

// The queries are the last dimension but one of Q, of the mask and of the result. Causality and windows count them.
std::optional<Narrowed> ThroughQueries(Operation attention, const Part& part) {
  const Node& node = attention.spelling.node;
  if (node.GetOr<int64_t>("is_causal", 0) != 0 || node.GetOr<int64_t>("left_window_size", -1) != -1 ||
      node.GetOr<int64_t>("right_window_size", -1) != -1 || attention.spelling.operands.size() > 4) {
    return std::nullopt;
  }
  std::vector<Shape>& shapes = attention.spelling.shapes;
  if (shapes.back().size() < 3 || Along(part, shapes.back(), shapes.back().size() - 2) != part) return std::nullopt;
  Narrowed narrowed = {std::vector<std::optional<Part>>(attention.operands)};
  for (int port = 0; port < attention.ports(); ++port) {
    Shape& shape = shapes[port];
    if (Product(shape).is_unknown()) return std::nullopt;
    if (port == 1 || port == 2 || shape.size() < 2 || shape.end()[-2] == 1) continue;
    if (shape.end()[-2] != part.size) return std::nullopt;
    if (port < attention.operands) narrowed.operands[port] = Along(part, shape, shape.size() - 2);
    shape.end()[-2] = part.count;
  }
  narrowed.operation = std::move(attention);
  return narrowed;
}

std::optional<Part> PartOfGather(const Axes& axes, Id indices) {
  const size_t gathered = std::ranges::find(axes, Kind::kWhole, &Axis::kind) - axes.begin();
  const Part part = Along({.count = Product(SizesOn(axes, 1)), .indices = indices}, SizesOn(axes, 0), gathered);
  return part.size != 1 ? std::optional(part) : std::nullopt;
}

std::optional<Part> PartOfSlice(const Axes& axes) {
  const auto is_sliced = [](const Axis& axis) { return axis.kind != Kind::kFree; };
  if (std::ranges::count_if(axes, is_sliced) != 1) return std::nullopt;
  const auto slice = std::ranges::find_if(axes, is_sliced);
  if (!IsFromInputs(slice->sizes[0]) || !std::ranges::all_of(slice->parameters, IsFromInputs)) return std::nullopt;
  return Along({.count = slice->sizes[1], .slice = *slice}, SizesOn(axes, 0), slice - axes.begin());
}

// The axes of the Slice that gives one result of a Split.
Axes AsSlice(Axes axes, int result) {
  for (Axis& axis : axes) {
    Dim first = 0;
    for (int port = 1; port <= result; ++port) first = first + axis.sizes[port];
    if (axis.kind != Kind::kFree) axis.parameters = {first};
    axis.sizes = {axis.sizes[0], axis.sizes[result + 1]};
  }
  return Normalize(axes);
}

}  // namespace

std::optional<Part> PartOf(const Operation& operation, absl::Span<const Id> operands, int result) {
  if (!operation.signature || !IsAmong(operation.name(), "Slice|Split|Gather")) return std::nullopt;
  const Axes& axes = operation.signature->axes;
  const std::optional<Part> part = operation.name() == "Gather"  ? PartOfGather(axes, operands[1])
                                   : operation.name() == "Split" ? PartOfSlice(AsSlice(axes, result))
                                                                 : PartOfSlice(axes);
  return part && IsFromInputs(part->count) ? part : std::nullopt;
}

std::optional<Id> AddPart(TensorEGraph& egraph, Id x, const Part& part) {
  if (part.indices != egraph::kNoId) {
    return AddNode(egraph, {{.op = "Gather", .attributes = {{"axis", int64_t{1}}}},
                            {{x, {part.outer, part.size, part.inner}}, {part.indices, {part.count}}}});
  }
  return AddSlice(egraph, x, {{.sizes = {part.outer, part.outer}}, part.slice, {.sizes = {part.inner, part.inner}}});
}

std::optional<Id> AddSlice(TensorEGraph& egraph, Id x, const Axes& axes) {
  const Node node = {.op = "Slice"};
  const DataType type = egraph.data(x).type;
  std::optional<Operation> slice =
      MakeOperation(*FindOp(node, egraph.opset()), {node, {0}, 1, Normalize(axes)}, {type, type}, egraph.opset());
  return slice ? std::optional(egraph.AddSite(*std::move(slice), {x}, 2).results[0]) : std::nullopt;
}

std::optional<Narrowed> Narrow(const TensorEGraph& egraph, const ENode& node, const Part& part) {
  if (node.op.kind == Term::Kind::kView) return ThroughView(egraph.tables().layouts[node.op.index], part);
  const Operation* operation = egraph.OperationOf(node);
  const auto is_plain = [&](DataType type) { return CanRearrange(type, egraph.opset()); };
  if (operation == nullptr || operation->distinct || operation->results() != 1 ||
      !std::ranges::all_of(operation->types, is_plain) || IsQuantized(egraph, *operation, node.children)) {
    return std::nullopt;
  }
  if (operation->signature) return ThroughSignature(egraph, *operation, part);
  return operation->name() == "Attention" ? ThroughQueries(*operation, part) : std::nullopt;
}

}  // namespace untwist::internal
