// Linear maps compose, add, and distribute over Concat.
#include <algorithm>
#include <utility>

#include "rules/copies/selection.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"
#include "rules/weights/map.h"

namespace untwist::internal {
namespace {

// A product that a rule made, and to which it added a bias. The Gemm of the two stands for it.
bool AwaitsBias(const TensorEGraph& egraph, Id id) {
  if (egraph.IsOfInput(id)) return false;
  for (const ENode parent : egraph.Parents(id)) {
    if (VariablePort(egraph, egraph.OperationOf(parent, "Add"), parent.children)) return true;
  }
  return false;
}

bool IsAnyMap(const TensorEGraph& egraph, Id id) {
  for (const ENode node : egraph.Nodes(id)) {
    if (DataOfMap(egraph, node)) return true;
  }
  return false;
}

// Offers `outer` after each map that gives `middle`. That is its operand, or else its operand with the channels last.
void ComposeWith(const TensorEGraph& egraph, Id id, const LinearMap& outer, Id middle, Offers& offers,
                 Actions& actions) {
  for (const ENode node : egraph.Nodes(middle)) {
    const std::optional<Id> x = DataOfMap(egraph, node);
    if (!x || egraph.data(*x).root == egraph.data(id).root) continue;
    // A Conv counts apart, since motion does not lead to it.
    const Offers::Key key = {egraph.data(id).root, egraph.data(*x).root, outer.is_conv};
    const bool from_head = !IsAnyMap(egraph, *x);
    if (!offers.IsOpen(key, from_head) || IsMapOf(egraph, id, *x)) continue;
    std::optional<LinearMap> inner = MapOf(egraph, node);
    Layout to_first;
    if (inner && middle != outer.x) {
      if (inner->is_conv || inner->result[2] != 1 || inner->result[1] != outer.shape[1]) continue;
      const Channels channels = ChannelsAt(outer.shape, 1);
      inner->result[0] = channels.outer;
      to_first = Layout::Transposing({channels.outer, channels.inner, inner->kernel.inputs}, {0, 2, 1});
    }
    const std::optional<Kernel> both = inner ? KernelOfBoth(*inner, outer) : std::nullopt;
    if (!both) continue;
    // A dense weight may grow, since it may then join another, as an adapter's does. One that loses groups is no use.
    const bool loses_groups = inner->kernel.groups != outer.kernel.groups;
    if (loses_groups && both->size() > inner->kernel.size() + outer.kernel.size()) continue;
    offers.Admit(key, from_head);
    actions.push_back([=](TensorEGraph& g) mutable {
      inner->x = g.AddView(inner->x, to_first);
      Builder add(g, id);
      if (const std::optional<LinearMap> map = Composed(g, *inner, outer)) add.Equate(AddMap(g, add, *map));
    });
  }
}

void OfferCompositions(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Id> middle = DataOfMap(egraph, node);
    if (!middle || egraph.data(id).is_exact || !egraph.IsOfInput(*middle)) continue;
    const auto is_map = [&](Id member) { return IsAnyMap(egraph, member); };
    if (std::ranges::none_of(egraph.Family(*middle), is_map) || AwaitsBias(egraph, id)) continue;
    const std::optional<LinearMap> outer = MapOf(egraph, node);
    if (!outer) continue;
    ComposeWith(egraph, id, *outer, *middle, offers, actions);
    if (!outer->is_conv) continue;
    const Channels in = ChannelsAt(outer->shape, 1);
    const std::optional<Id> last =
        egraph.FindView(*middle, Layout::Transposing({in.outer, in.count, in.inner}, {0, 2, 1}));
    if (last && last != middle) ComposeWith(egraph, id, *outer, *last, offers, actions);
  }
}

struct Summand {
  Id id;
  double sign;
};
using Summands = std::vector<Summand>;

// None unless `node` adds or subtracts values of its own size.
Summands SummandsOf(const TensorEGraph& egraph, const ENode& node, double sign) {
  const Operation* operation = egraph.OperationOf(node, "Add|Sub|Sum");
  if (operation == nullptr || !operation->signature || operation->operands > kMostParts) return {};
  Summands summands;
  for (const Id child : node.children) {
    if (egraph.data(child).is_weight || egraph.data(child).size != egraph.data(node.eclass).size) return {};
    summands.push_back({egraph.Find(child), operation->name() == "Sub" && !summands.empty() ? -sign : sign});
  }
  return summands;
}

// A map, or else a scale of each channel, whose weight is in no class yet.
struct Addend {
  LinearMap map;
  std::vector<double> scale;
};

// The class as a map that `host` covers. The identity is one, and so is a scale and a shift by channel.
std::optional<Addend> AddendOf(const TensorEGraph& egraph, Id id, const LinearMap& host) {
  const auto is_alike = [&](const LinearMap& map) {
    if (map.kernel.IsPointwise() && host.kernel.IsPointwise()) return map.shape[0] == host.shape[0];
    return map.shape == host.shape && map.result == host.result;
  };
  for (const ENode node : egraph.Nodes(id)) {
    std::optional<LinearMap> map = DataOfMap(egraph, node) == host.x ? MapOf(egraph, node) : std::nullopt;
    if (map && host.kernel.Covers(map->kernel) && is_alike(*map)) return Addend{*std::move(map)};
  }
  const int64_t count = host.kernel.inputs;
  Addend diagonal = {{.kernel = {count, count, count}}};
  if (host.shape != host.result || !host.kernel.Covers(diagonal.map.kernel)) return std::nullopt;
  if (id == host.x) return Addend{diagonal.map, std::vector<double>(count, 1)};
  for (const Affine& affine : AffineForms(egraph, id, [&](Id x) { return x == host.x; })) {
    std::optional<Affine::ByChannel> by = affine.Over(ChannelsAt(host.shape, 1));
    if (!by) continue;
    if (affine.shift) diagonal.map.bias = std::move(by->shift);
    diagonal.scale = std::move(by->scale);
    return diagonal;
  }
  return std::nullopt;
}

// Whether the class is at most `steps` of arithmetic with constants, or one map, from `x`. It reads no constant.
bool IsNear(const TensorEGraph& egraph, Id id, Id x, int steps) {
  if (egraph.Find(id) == x) return true;
  if (steps == 0) return false;
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<int> port = VariablePort(egraph, egraph.OperationOf(node), node.children);
    if (port ? IsNear(egraph, node.children[*port], x, steps - 1) : DataOfMap(egraph, node) == x) return true;
  }
  return false;
}

// The action that merges all other summands into `host`, but for one at most. The one at `needed` must be among them.
std::optional<Rule::Action> Merging(const TensorEGraph& egraph, Id id, const Summands& summands, size_t at,
                                    const LinearMap& host, size_t needed) {
  std::vector<Addend> addends = {{host}};
  std::vector<double> signs = {summands[at].sign};
  std::optional<Summand> rest;
  for (size_t i = 0; i < summands.size(); ++i) {
    if (i == at) continue;
    if (std::optional<Addend> addend = AddendOf(egraph, summands[i].id, host)) {
      addends.push_back(*std::move(addend));
      signs.push_back(summands[i].sign);
    } else if (i == needed || std::exchange(rest, summands[i])) {
      return std::nullopt;
    }
  }
  if (addends.size() < 2) return std::nullopt;
  return [=](TensorEGraph& g) {
    std::vector<LinearMap> terms;
    for (const auto& [map, scale] : addends) {
      terms.push_back(map);
      if (!scale.empty())
        terms.back().weight = g.AddConstant(Tensor::From(DataType::kFloat64, {std::ssize(scale)}, scale));
    }
    Builder add(g, id);
    const Shaped sum = AddMap(g, add, Summed(g, terms, signs));
    add.Equate(rest ? add(rest->sign > 0 ? "Add" : "Sub", {sum, {rest->id, sum.shape}}) : sum);
  };
}

void OfferSum(const TensorEGraph& egraph, Id id, const Summands& summands, size_t needed, Offers& offers,
              Actions& actions) {
  for (size_t at = 0; at < summands.size(); ++at) {
    for (const ENode node : egraph.Nodes(summands[at].id)) {
      const std::optional<Id> x = DataOfMap(egraph, node);
      if (!x) continue;
      const auto near =
          std::ranges::count_if(summands, [&](const Summand& one) { return IsNear(egraph, one.id, *x, 2); });
      const Offers::Key key = {egraph.data(id).root, egraph.data(*x).root, near < std::ssize(summands)};
      const std::optional<LinearMap> host =
          near > 1 && offers.IsOpen(key) && !IsMapOf(egraph, id, *x) ? MapOf(egraph, node) : std::nullopt;
      if (std::optional<Rule::Action> action = host ? Merging(egraph, id, summands, at, *host, needed) : std::nullopt) {
        offers.Admit(key);
        actions.push_back(*std::move(action));
      }
    }
  }
}

void OfferSums(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  if (egraph.data(id).is_exact || !egraph.IsOfInput(id)) return;
  for (const ENode node : egraph.Nodes(id)) {
    const Summands summands = SummandsOf(egraph, node, 1);
    OfferSum(egraph, id, summands, summands.size(), offers, actions);
    // In (a + b) + c, the c may join a or b alone.
    for (size_t side = 0; summands.size() == 2 && side < 2; ++side) {
      for (const ENode below : egraph.Nodes(summands[side].id)) {
        Summands all = SummandsOf(egraph, below, summands[side].sign);
        if (all.size() != 2) continue;
        all.push_back(summands[1 - side]);
        OfferSum(egraph, id, all, 2, offers, actions);
      }
    }
  }
}

// How many channels of `shape` each part has. None if they are joined along another axis.
Ints ChannelsOfParts(const Joint& joint, const Shape& shape) {
  Ints counts;
  for (const Dim& size : joint.sizes) {
    const std::optional<Dim> count = ExactDiv(size * joint.inner, ChannelsAt(shape, 1).inner);
    if (joint.outer != shape[0] || !count || !count->is_constant() || count->constant() < 1) return {};
    counts.push_back(count->constant());
  }
  return counts;
}

void OfferDistributions(const TensorEGraph& egraph, Id id, Offers& offers, Actions& actions) {
  // In 16 bits, a partial sum could overflow.
  if (egraph.data(id).is_exact || !egraph.IsOfInput(id) || BitsOf(egraph.data(id).type) < 32) return;
  for (const ENode node : egraph.Nodes(id)) {
    const std::optional<Id> x = DataOfMap(egraph, node);
    if (!x) continue;
    for (const ENode concat : egraph.Nodes(*x)) {
      const std::optional<Joint> joint = JointOf(egraph.OperationOf(concat));
      if (!joint || concat.children.size() < 2 || concat.children.size() > kMostParts) continue;
      Offers::Key key = Offers::OfFamilies(egraph, concat.children);
      key.insert(key.begin(), egraph.data(id).root);
      const std::optional<LinearMap> map = offers.IsOpen(key, false) ? MapOf(egraph, node) : std::nullopt;
      const Ints counts = map && map->kernel.groups == 1 ? ChannelsOfParts(*joint, map->shape) : Ints();
      if (counts.empty()) continue;
      offers.Admit(key, false);
      actions.push_back([=, parts = std::vector(concat.children.begin(), concat.children.end())](TensorEGraph& g) {
        Builder add(g, id);
        Shaped sum;
        int64_t first = 0;
        for (size_t i = 0; i < parts.size(); first += counts[i++]) {
          LinearMap part = OnChannels(g, *map, parts[i], first, counts[i]);
          if (i > 0) part.bias.clear();
          const Shaped term = AddMap(g, add, part);
          sum = i > 0 ? add("Add", {sum, term}) : term;
        }
        add.Equate(sum);
      });
    }
  }
}

}  // namespace

Rule ComposeMaps() { return OnClasses("compose-maps", 2, OfferCompositions); }

Rule AddMaps() { return OnClasses("add-maps", 2, OfferSums); }

Rule DistributeMaps() { return OnClasses("distribute-maps", 1, OfferDistributions); }

}  // namespace untwist::internal
