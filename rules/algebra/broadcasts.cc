// An Expand or Tile that its user's broadcasting makes needless.
#include <algorithm>
#include <utility>

#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// An operator loses this many Expands at most, so that a chain of them does not multiply its forms.
constexpr int kMostDropped = 3;

bool HasOnlyFreeAxes(const Operation* operation) {
  return operation != nullptr && operation->signature &&
         std::ranges::all_of(operation->signature->axes,
                             [](const Axis& axis) { return axis.kind == Axis::Kind::kFree; });
}

// If the operation only repeats, its axes as those of an Expand. A Tile of [k] to [n * k] expands [1,k] to [n,k].
std::optional<Axes> RepeatsOf(const Operation* operation) {
  if (HasOnlyFreeAxes(operation) && operation->name() == "Expand") return operation->signature->axes;
  if (operation == nullptr || !operation->signature || operation->name() != "Tile") return std::nullopt;
  Axes axes;
  for (const Axis& axis : operation->signature->axes) {
    if (axis.kind != Axis::Kind::kFree) axes.push_back({.sizes = {1, axis.parameters[0]}});
    axes.push_back({.sizes = {axis.sizes[0], axis.sizes[0]}});
  }
  return axes;
}

// The axes of `user` when `port` reads what `repeats` are of. Another operand must have each axis that is repeated.
std::optional<Axes> Unexpanded(const Operation& user, int port, const Axes& repeats) {
  const Axes& axes = user.signature->axes;
  const std::optional<std::vector<CommonFactor>> factors = Refine(SizesOn(axes, port), SizesOn(repeats, 1));
  if (!factors) return std::nullopt;
  Axes pieces;
  auto factor = factors->begin();
  for (int index = 0; index < std::ssize(axes); ++index) {
    if (axes[index].sizes[port] == 1) pieces.push_back(axes[index]);
    for (; factor != factors->end() && factor->left == index; ++factor) {
      Axis& piece = pieces.emplace_back(axes[index]);
      for (Dim& size : piece.sizes) size = size == 1 ? size : factor->size;
      if (repeats[factor->right].sizes[0] != 1) continue;
      piece.sizes[port] = 1;
      if (piece.role != 0 || std::count(piece.sizes.begin(), piece.sizes.end() - 1, 1) == user.operands) {
        return std::nullopt;
      }
    }
  }
  return Normalize(pieces);
}

void DropAt(const TensorEGraph& egraph, const Site& site, Offers& /*offers*/, Actions& actions) {
  constexpr absl::string_view kBroadcasting =
      "Add|Sub|Mul|Div|And|Or|Xor|Equal|Less|LessOrEqual|Greater|GreaterOrEqual|Where|MatMul";
  if (!IsAmong(site.operation->name(), kBroadcasting) || !HasOnlyFreeAxes(site.operation)) return;
  for (int port = 0; port < site.operation->operands; ++port) {
    for (const ENode node : egraph.Nodes(site.ports[port])) {
      const std::optional<Axes> repeats = RepeatsOf(egraph.OperationOf(node));
      std::optional<Axes> axes = repeats ? Unexpanded(*site.operation, port, *repeats) : std::nullopt;
      std::optional<Operation> direct = axes ? site.operation->Over(*std::move(axes), egraph.opset()) : std::nullopt;
      if (!direct) continue;
      std::vector<Id> operands(site.ports.begin(), site.ports.end() - 1);
      operands[port] = node.children[0];
      actions.push_back([direct = *std::move(direct), operands, id = site.ports.back(), span = site.span + 1](
                            TensorEGraph& g) { g.Union(id, g.AddSite(direct, operands, span).results[0]); });
    }
  }
}

}  // namespace

Rule DropExpands() { return OnSites("drop-expands", 0, kMostDropped, DropAt); }

}  // namespace untwist::internal
