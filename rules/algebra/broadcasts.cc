// Repeats move down, until the broadcasting of an operator makes them needless.
#include <algorithm>
#include <utility>

#include "rules/algebra/quantized.h"
#include "rules/layout/pieces.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// An operator loses Expands this many times at most, so that a chain of them does not multiply its forms.
constexpr int kMostDropped = 3;

// These can do without an axis on one operand while another has it.
constexpr absl::string_view kBroadcasting =
    "Add|Sub|Mul|Div|And|Or|Xor|Equal|Less|LessOrEqual|Greater|GreaterOrEqual|Where|MatMul";

bool IsFree(const Axis& axis) { return axis.kind == Axis::Kind::kFree; }

// A value as an Expand of `source`.
struct Repeat {
  Shaped source;
  Axes axes;
};

// A Tile of [k] to [n * k] expands [1,k] to [n,k], and a ConstantOfShape expands a scalar.
std::optional<Repeat> RepeatOf(const TensorEGraph& egraph, const ENode& node) {
  const Operation* operation = egraph.OperationOf(node, "Expand|Tile|ConstantOfShape");
  if (operation == nullptr || !operation->signature) return std::nullopt;
  if (operation->operands == 0) {
    const Constant* value = operation->spelling.node.Get<Constant>("value");
    const Tensor fill = value != nullptr ? value->tensor : Tensor::From<double>(DataType::kFloat32, {}, {0});
    const Dim size = egraph.data(node.eclass).size;
    return size != 1 ? std::optional(Repeat{Shaped::Of(fill), {{.sizes = {1, size}}}}) : std::nullopt;
  }
  Axes axes;
  for (const Axis& axis : operation->signature->axes) {
    if (!IsFree(axis) && operation->name() == "Expand") return std::nullopt;
    if (!IsFree(axis)) axes.push_back({.sizes = {1, axis.parameters[0]}});
    axes.push_back({.sizes = {axis.sizes[0], axis.sizes[IsFree(axis) ? 1 : 0]}});
  }
  if (SizesOn(axes, 0) == SizesOn(axes, 1)) return std::nullopt;
  return Repeat{{node.children[0]}, Normalize(axes)};
}

// The axes of an operation when `port` reads what `repeats` are of. Its result stays as it is.
std::optional<Axes> Unrepeated(const Axes& axes, int port, const Axes& repeats) {
  std::optional<std::vector<AxisPiece>> pieces = CutAxes(axes, port, SizesOn(repeats, 1));
  if (!pieces) return std::nullopt;
  for (auto& [axis, dimension] : *pieces) {
    if (dimension < 0 || repeats[dimension].sizes[0] != 1) continue;
    if (!IsFree(axis) || axis.role != 0) return std::nullopt;
    axis.sizes[port] = 1;
  }
  return AxesOf(*pieces);
}

// A site that reads what its operands are repeats of.
struct Direct {
  Axes axes;
  std::vector<Shaped> operands;
};

// Whether it could take a repeat from `port`.
bool Unrepeat(const TensorEGraph& egraph, int port, Direct& direct) {
  if (direct.operands[port].id == egraph::kNoId) return false;
  for (const ENode node : egraph.Nodes(direct.operands[port].id)) {
    std::optional<Repeat> repeat = RepeatOf(egraph, node);
    std::optional<Axes> axes = repeat ? Unrepeated(direct.axes, port, repeat->axes) : std::nullopt;
    if (!axes) continue;
    direct.axes = *std::move(axes);
    direct.operands[port] = std::move(repeat->source);
    return true;
  }
  return false;
}

// Takes from the result the axes that no operand has any more, and returns the Expand that brings them back.
Axes TakeRepeats(Axes& axes) {
  Axes repeats;
  for (Axis& axis : axes) {
    const Dim size = axis.sizes.back();
    const bool is_lost = std::all_of(axis.sizes.begin(), axis.sizes.end() - 1, [](const Dim& dim) { return dim == 1; });
    if (is_lost && IsFree(axis)) axis.sizes.back() = 1;
    repeats.push_back({.sizes = {axis.sizes.back(), size}});
  }
  return Normalize(repeats);
}

// Whether each axis is on the ports that had it in `before`, or on none.
bool BroadcastsNothing(const Axes& axes, const Axes& before) {
  return std::ranges::all_of(axes, [&](const Axis& axis) {
    const auto is_one = [](const Dim& size) { return size == 1; };
    const auto is_alike = [&](const Axis& old) {
      return old.role == axis.role && std::ranges::equal(old.sizes, axis.sizes, {}, is_one, is_one);
    };
    return std::ranges::all_of(axis.sizes, is_one) || std::ranges::any_of(before, is_alike);
  });
}

// Whether the operator may run once in place of each repeat, of which there may be none. Some fail on some integers.
bool MayGrowLate(const TensorEGraph& egraph, const Site& site, const Axes& repeats) {
  const Operation& operation = *site.operation;
  const DataType type = operation.types.back();
  const bool may_fail = IsInteger(type) && IsAmong(operation.name(), "Div|Mod|Pow");
  const auto is_safe = [&](const Axis& axis) {
    const bool may_be_none = axis.sizes[1].Lowest() < 1 && (may_fail || operation.name() == "Gather");
    return axis.sizes[0] == axis.sizes[1] || (IsFromInputs(axis.sizes[1]) && !may_be_none);
  };
  return std::ranges::all_of(repeats, is_safe) && std::ssize(repeats) <= egraph.analysis().max_rank() &&
         CanRearrange(type, egraph.opset()) &&
         !IsQuantized(egraph, operation, absl::MakeSpan(site.ports).first(operation.operands));
}

// The converse of RepeatOf. Where an Expand needs a Reshape on each side, this Tile may need none.
void EquateTile(Builder& add, Id x, const Axes& repeats) {
  Shape shape;
  Shape counts;
  for (const Axis& axis : repeats) {
    if (axis.sizes[0] != axis.sizes[1] || shape.empty() || shape.back() != 1) {
      shape.push_back(axis.sizes[0]);
      counts.push_back(axis.sizes[0] != axis.sizes[1] ? axis.sizes[1] : 1);
    } else {
      shape.back() = axis.sizes[0];
    }
  }
  if (ToInts(counts)) add.Equate(add("Tile", {{x, shape}, Shaped::OfSizes(counts)}));
}

void DropAt(const TensorEGraph& egraph, const Site& site, Offers& offers, Actions& actions) {
  const Operation& operation = *site.operation;
  const Id id = site.ports.back();
  const auto may_repeat = [&](Id port) { return egraph.Has(port, "Expand|Tile|ConstantOfShape"); };
  if (operation.results() != 1 || egraph.IsSmallConstant(id) ||
      std::none_of(site.ports.begin(), site.ports.end() - 1, may_repeat)) {
    return;
  }
  Direct direct = {operation.signature->axes};
  Offers::Key key = {egraph.Find(id)};
  bool has_changed = false;
  for (int port = 0; port < operation.operands; ++port) {
    direct.operands.push_back({site.ports[port]});
    while (Unrepeat(egraph, port, direct)) has_changed = true;
    key.push_back(direct.operands[port].id);
  }
  if (!has_changed) return;

  const Axes repeats = TakeRepeats(direct.axes);
  const bool grows = SizesOn(repeats, 0) != SizesOn(repeats, 1);
  // A tiled weight is made once. To tile the result in its place would take Reshapes and a copy in each run.
  const auto is_tiled_weight = [&](Id port) { return egraph.data(port).is_weight && egraph.Has(port, "Tile"); };
  if (grows && !egraph.data(id).is_weight && std::ranges::any_of(site.ports, is_tiled_weight)) return;
  if (grows && !MayGrowLate(egraph, site, repeats)) return;
  if (!IsAmong(operation.name(), kBroadcasting) &&
      (!grows || !BroadcastsNothing(direct.axes, operation.signature->axes))) {
    return;
  }
  std::optional<Operation> smaller = operation.Over(Normalize(direct.axes), egraph.opset());
  const size_t most_axes = std::max<size_t>(egraph.analysis().max_rank(), operation.signature->axes.size());
  if (!smaller || smaller->signature->axes.size() > most_axes) return;
  key.push_back(egraph.tables().operations.Intern(*smaller));
  if (!offers.Admit(key)) return;
  const auto is_tile = [&](Id port) {
    return egraph.data(port).type == egraph.data(id).type && egraph.Has(port, "Tile");
  };
  const bool tiles = grows && std::ranges::any_of(site.ports, is_tile);
  actions.push_back([=, span = site.span + (grows ? 0 : 1)](TensorEGraph& g) {
    std::vector<Id> operands;
    for (const Shaped& x : direct.operands) operands.push_back(x.literal ? g.AddConstant(*x.literal) : x.id);
    const Shaped result = {g.AddSite(*smaller, operands, span).results[0], SizesOn(repeats, 0)};
    Builder add(g, id);
    add.Equate(grows ? add("Expand", {result, Shaped::OfSizes(SizesOn(repeats, 1))}) : result);
    if (tiles) EquateTile(add, result.id, repeats);
  });
}

}  // namespace

Rule DropExpands() { return OnSites("drop-expands", 0, kMostDropped, DropAt); }

}  // namespace untwist::internal
