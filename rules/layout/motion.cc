// Reshape and transpose motion. One rule both sinks and hoists: when the family on any port of a site has another
// layout, the site gains the variant that reads or writes that layout. A plain reshape needs no rule, since a class has
// no shape.
#include <algorithm>
#include <limits>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "rules/layout/moves.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// If so, the layout of the port decides those of all the others.
bool HasAllAxes(const Axes& axes, int port) {
  return std::ranges::none_of(axes, [&](const Axis& axis) { return axis.sizes[port] == 1; });
}

bool HasLayouts(const TensorEGraph& egraph, const Site& site, const Move& move) {
  for (size_t port = 0; port < site.ports.size(); ++port) {
    const Id id = site.ports[port];
    if (!egraph.data(id).constant && !egraph.FindView(id, move.layouts()[port])) return false;
  }
  return true;
}

class Motion {
 public:
  Motion(LayoutCap& cap, bool may_reorder_sums) : cap_(cap), may_reorder_sums_(may_reorder_sums) {}

  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    absl::flat_hash_set<Id> roots;
    std::vector<Id> members;
    for (const Id id : classes) {
      if (egraph.IsSmallConstant(id) || !roots.insert(egraph.data(id).root).second) continue;
      for (const Id member : egraph.Family(id)) members.push_back(member);
    }
    for (const int index : egraph.SitesAt(members)) {
      const Site& site = egraph.site(index);
      if (egraph.IsSmallConstant(site.ports.back())) continue;
      Visit visit = {index, MovesOf(*site.operation)};
      const bool is_first = visited_.insert(index).second;
      for (int port = 0; port < std::ssize(site.ports); ++port) {
        const Id id = egraph.Find(site.ports[port]);
        if (egraph.IsSmallConstant(id) || !(is_first || roots.contains(egraph.data(id).root))) continue;
        for (const Id member : egraph.Family(id)) {
          if (member != id && tried_.insert({index, port, member}).second)
            Propose(egraph, port, member, visit, actions);
        }
      }
    }
  }

 private:
  // One search of a site.
  struct Visit {
    int site;
    Moves& moves;
    std::vector<const Move*> proposed;
    absl::flat_hash_set<std::pair<int, LayoutId>> asked;  // By `FirstAlike`, so a wide Concat is linear.
  };

  // The variants of the site that have `member` on `port`.
  void Propose(const TensorEGraph& egraph, int port, Id member, Visit& visit, Actions& actions) {
    const Site& site = egraph.site(visit.site);
    const std::optional<LayoutId> layout = egraph.LayoutBetween(site.ports[port], member);
    if (!layout) return;
    const auto covers = [&](const Move* move) { return move->layouts()[port] == layout; };
    const bool is_covered =
        std::ranges::any_of(visit.proposed, covers) || covered_.contains({visit.site, port, member});
    const Axes& axes = site.operation->signature->axes;
    if ((is_covered && HasAllAxes(axes, port)) || !visit.asked.insert({visit.moves.FirstAlike(port), *layout}).second)
      return;

    // Where an axis that the port lacks goes is of no matter if it is free. If not, as when equal tensors are
    // concatenated, it may belong to the axis on either side.
    const auto lacks_whole = [&](const Axis& axis) { return axis.kind != Axis::Kind::kFree && axis.sizes[port] == 1; };
    int wanted = is_covered ? 0 : std::ranges::any_of(axes, lacks_whole) ? 2 : 1;
    if (cap_.tries_every_place) wanted = std::numeric_limits<int>::max();
    for (Move& move : visit.moves.With(port, *layout, egraph.tables().layouts)) {
      // Any further variant is worth having only if it adds no layout.
      if (wanted <= 0 && !HasLayouts(egraph, site, move)) continue;
      if (std::ranges::none_of(visit.proposed, [&](const Move* other) { return other->layouts() == move.layouts(); })) {
        const std::optional<uint32_t> operation = move.Spell(egraph);
        if (!operation) continue;
        visit.proposed.push_back(&move);
        actions.push_back([this, index = visit.site, operation, &move](TensorEGraph& g) {
          Apply(g, index, *operation, move.layouts());
        });
        for (int operand = 0; operand < site.operation->operands; ++operand) {
          ProposeRepeats(egraph, egraph.Find(site.ports[operand]), move.layouts()[operand], actions);
        }
      }
      --wanted;
    }
  }

  // A small constant is on no site, since it folds in any layout. But one that repeats a smaller one, as a Tile of 16
  // numbers to [16,8,8] does, is the same operator on less in the layout [8,8,16] too.
  void ProposeRepeats(const TensorEGraph& egraph, Id id, LayoutId layout, Actions& actions) {
    if (layout == kIdentity || !egraph.IsSmallConstant(id) || !repeated_.insert({id, layout}).second) return;
    const auto is_smaller = [&](Id child) {
      return egraph.IsSmallConstant(child) && egraph.data(child).bytes() < egraph.data(id).bytes();
    };
    for (const ENode node : egraph.Nodes(id)) {
      const Operation* repeat = egraph.OperationOf(node);
      if (repeat == nullptr || !repeat->signature || repeat->operands > 1 ||
          !std::ranges::all_of(node.children, is_smaller))
        continue;
      for (Move& move : MovesOf(*repeat).With(repeat->operands, layout, egraph.tables().layouts)) {
        const std::optional<uint32_t> variant = move.Spell(egraph);
        if (!variant) continue;
        actions.push_back([id, variant, &move, operands = std::vector(node.children.begin(), node.children.end())](
                              TensorEGraph& g) mutable {
          for (Id& operand : operands) operand = g.AddView(operand, move.layouts()[0]);
          const Id moved = g.AddView(id, move.layouts().back());
          g.Union(moved, g.AddOperation(*variant, operands).results[0]);
        });
        break;
      }
    }
  }

  Moves& MovesOf(const Operation& operation) {
    return moves_.try_emplace(&operation, operation, may_reorder_sums_).first->second;
  }

  bool Admits(const TensorEGraph& egraph, Id id, LayoutId layout) {
    if (egraph.IsSmallConstant(id) || egraph.FindView(id, layout)) return true;
    if (!egraph.analysis().Compose(egraph.data(id).layout, layout)) return false;
    const bool has_room = std::ssize(egraph.Family(id)) < cap_.most;
    cap_.was_reached |= !has_room;
    return has_room;
  }

  void Apply(TensorEGraph& egraph, int index, uint32_t variant, const std::vector<LayoutId>& layouts) {
    const Operation& operation = egraph.tables().operations[variant];
    std::vector<Id> ports = egraph.site(index).ports;
    for (int port = 0; port < operation.ports(); ++port) {
      if (!Admits(egraph, ports[port], layouts[port])) return;
    }
    for (int port = 0; port < operation.ports(); ++port) {
      ports[port] = egraph.AddView(ports[port], layouts[port]);
      (HasAllAxes(operation.signature->axes, port) ? tried_ : covered_).insert({index, port, ports[port]});
    }
    const TensorEGraph::Added added = egraph.AddOperation(variant, absl::MakeSpan(ports).first(operation.operands));
    for (int i = 0; i < operation.results(); ++i) egraph.Union(ports[operation.operands + i], added.results[i]);
  }

  LayoutCap& cap_;
  bool may_reorder_sums_;
  absl::node_hash_map<const Operation*, Moves> moves_;
  absl::flat_hash_set<int> visited_;  // Sites.
  absl::flat_hash_set<std::pair<Id, LayoutId>> repeated_;
  // By site, port and class: those whose variants have been listed, and those that some variant has.
  absl::flat_hash_set<std::tuple<int, int, Id>> tried_;
  absl::flat_hash_set<std::tuple<int, int, Id>> covered_;
};

}  // namespace

Rule MoveViews(LayoutCap& cap, bool may_reorder_sums) {
  return {"move-views", 0,
          [motion = std::make_shared<Motion>(cap, may_reorder_sums)](const TensorEGraph& egraph,
                                                                     absl::Span<const Id> classes, Actions& actions) {
            motion->Search(egraph, classes, actions);
          }};
}

}  // namespace untwist::internal
