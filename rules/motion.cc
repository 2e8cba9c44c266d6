// Reshape and transpose motion. One rule both sinks and hoists: when the family on any port of a site has another
// layout, the site gains the variant that reads or writes that layout. A plain reshape needs no rule, since a class has
// no shape.
#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// A graph of this size can afford every place for the axes that a port lacks. In a transformer that takes up to twice
// the time, and gains less than 0.2%.
constexpr size_t kFewNodes = 128;

// Whether `layout` may change the order of the terms that the operator combines.
bool MayReorderSums(Axes axes, int port, const Layout& layout) {
  int summed = 0;
  for (Axis& axis : axes) {
    if (axis.kind != Axis::Kind::kFree || axis.role == 0) continue;
    axis.kind = Axis::Kind::kWhole;
    ++summed;
  }
  return summed > 1 || Reorder(axes, port, layout).empty();
}

bool IsProduct(const Site& site) { return site.operation->name() == "MatMul" || site.operation->name() == "Gemm"; }

// A runtime fuses a quantized product only with its weight where it was.
bool MovesQuantizedWeight(const TensorEGraph& egraph, const Site& site, const Variant& variant) {
  if (!IsProduct(site)) return false;
  return std::ranges::any_of(std::array{0, 1}, [&](int port) {
    const ClassData& operand = egraph.data(site.ports[port]);
    return operand.is_weight && !operand.constant && !variant.layouts[port].is_identity();
  });
}

// If so, the layout of the port decides those of all the others.
bool HasAllAxes(const Axes& axes, int port) {
  return std::ranges::none_of(axes, [&](const Axis& axis) { return axis.sizes[port] == 1; });
}

bool HasLayouts(const TensorEGraph& egraph, const Site& site, const Variant& variant) {
  for (size_t port = 0; port < site.ports.size(); ++port) {
    const Id id = site.ports[port];
    if (!egraph.data(id).constant && !egraph.FindView(id, variant.layouts[port])) return false;
  }
  return true;
}

class Motion {
 public:
  Motion(LayoutCap& cap, bool may_reorder_sums) : cap_(cap), may_reorder_sums_(may_reorder_sums) {}

  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    if (!is_small_) is_small_ = egraph.node_count() <= kFewNodes;
    absl::flat_hash_set<Id> roots;
    std::vector<Id> members;
    for (const Id id : classes) {
      if (egraph.IsSmallConstant(id) || !roots.insert(egraph.data(id).root).second) continue;
      for (const Id member : egraph.Family(id)) members.push_back(member);
    }
    for (const int index : egraph.SitesAt(members)) {
      const Site& site = egraph.site(index);
      if (egraph.IsSmallConstant(site.ports.back())) continue;
      std::vector<std::vector<Layout>> proposed;
      for (int port = 0; port < std::ssize(site.ports); ++port) {
        if (egraph.IsSmallConstant(site.ports[port])) continue;
        for (const Id member : egraph.Family(site.ports[port])) {
          if (member == egraph.Find(site.ports[port]) || !tried_.insert({index, port, member}).second) continue;
          Propose(egraph, index, port, member, proposed, actions);
        }
      }
    }
  }

 private:
  // The variants of a site that have `member` on `port`. `proposed` holds the layouts of those found from other ports.
  void Propose(const TensorEGraph& egraph, int index, int port, Id member, std::vector<std::vector<Layout>>& proposed,
               Actions& actions) {
    const Site& site = egraph.site(index);
    const std::optional<Layout> layout =
        egraph.data(site.ports[port]).layout.Inverse().Then(egraph.data(member).layout);
    const auto covers = [&](const std::vector<Layout>& layouts) { return layouts[port] == layout; };
    const bool is_covered = std::ranges::any_of(proposed, covers) || covered_.contains({index, port, member});
    const Axes& axes = site.operation->signature->axes;
    if (!layout || (is_covered && HasAllAxes(axes, port))) return;
    if (!may_reorder_sums_ && MayReorderSums(axes, port, *layout)) return;

    // Where an axis that the port lacks goes is of no matter if it is free. If not, as when equal tensors are
    // concatenated, it may belong to the axis on either side.
    const auto lacks_whole = [&](const Axis& axis) { return axis.kind != Axis::Kind::kFree && axis.sizes[port] == 1; };
    int wanted = is_covered ? 0 : std::ranges::any_of(axes, lacks_whole) ? 2 : 1;
    if (*is_small_) wanted = std::numeric_limits<int>::max();
    for (Variant& variant : Reorder(axes, port, *layout)) {
      // Any further variant is worth having only if it adds no layout.
      if (wanted <= 0 && !HasLayouts(egraph, site, variant)) continue;
      if (std::ranges::find(proposed, variant.layouts) == proposed.end()) {
        if (std::ssize(variant.axes) > std::max<int64_t>(egraph.analysis().max_rank(), std::ssize(axes))) continue;
        if (MovesQuantizedWeight(egraph, site, variant)) continue;
        std::optional<Operation> operation = site.operation->Over(std::move(variant.axes), egraph.opset());
        if (!operation) continue;
        proposed.push_back(variant.layouts);
        actions.push_back([this, index, operation = *std::move(operation), layouts = std::move(variant.layouts)](
                              TensorEGraph& g) { Apply(g, index, operation, layouts); });
      }
      --wanted;
    }
  }

  bool Admits(const TensorEGraph& egraph, Id id, const Layout& layout) {
    if (egraph.IsSmallConstant(id) || egraph.FindView(id, layout)) return true;
    if (!egraph.analysis().Compose(egraph.data(id).layout, layout)) return false;
    const bool has_room = std::ssize(egraph.Family(id)) < cap_.most;
    cap_.was_reached |= !has_room;
    return has_room;
  }

  void Apply(TensorEGraph& egraph, int index, const Operation& operation, const std::vector<Layout>& layouts) {
    std::vector<Id> ports = egraph.site(index).ports;
    for (int port = 0; port < operation.ports(); ++port) {
      if (!Admits(egraph, ports[port], layouts[port])) return;
    }
    for (int port = 0; port < operation.ports(); ++port) {
      ports[port] = egraph.AddView(ports[port], layouts[port]);
      (HasAllAxes(operation.signature->axes, port) ? tried_ : covered_).insert({index, port, ports[port]});
    }
    const TensorEGraph::Added added = egraph.AddOperation(operation, absl::MakeSpan(ports).first(operation.operands));
    for (int i = 0; i < operation.results(); ++i) egraph.Union(ports[operation.operands + i], added.results[i]);
  }

  LayoutCap& cap_;
  bool may_reorder_sums_;
  std::optional<bool> is_small_;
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
