// Most values of the input are still there in the result, in some layout. Those are landmarks. The nodes that lead from
// other landmarks to one of them are a *region* in each graph, and the two regions do the same work.
#include "frontend/explain/pairing.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "extract/target/graph_cost.h"
#include "frontend/explain/differences.h"
#include "frontend/explain/lineage.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Kind = Fate::Kind;
using Role = PairedGraphs::Role;
using Nodes = std::vector<int>;

// Nodes beyond this many in a region share the fate of their readers.
constexpr size_t kLargestRegion = 64;

bool IsProduct(const Node& node) { return IsAmong(node.op, "Conv|ConvTranspose|Einsum|Gemm|MatMul"); }

// One side of a pairing, with what is looked up in it.
class IndexedSide {
 public:
  IndexedSide(PairedGraphs::Side& side, Lineage::Families families)
      : side_(side), wiring_(side.model.graph, side.inference), families_(std::move(families)) {
    for (const auto& [name, family] : families_) present_.insert(family);
    const std::vector<bool> is_constant = ConstantNodes(side.model, side.inference);
    side.fates.resize(is_constant.size());
    side.roles.resize(is_constant.size(), Role::kConstant);
    for (const int index : side.inference.order) {
      if (node(index).Is("Constant") || FirstResultOf(node(index)).empty()) continue;
      order_.push_back(index);
      side.roles[index] = RoleOf(index, is_constant[index]);
      for (const int family : FamiliesOf(index)) (IsView(index) ? views_ : writers_)[family].push_back(index);
    }
  }

  const PairedGraphs::Side& side() const { return side_; }
  const Wiring& wiring() const { return wiring_; }
  const Nodes& order() const { return order_; }
  const Node& node(int index) const { return side_.model.graph.nodes[index]; }
  const Value& ResultOf(int index) const { return side_.inference.values.at(FirstResultOf(node(index))); }
  Role role(int index) const { return side_.roles[index]; }
  Fate& fate(int index) { return side_.fates[index]; }
  bool IsPaired(int index) const { return side_.fates[index].kind == Kind::kPaired; }

  int FamilyOf(int index) const { return families_.at(FirstResultOf(node(index))); }
  std::vector<int> FamiliesOf(int index) const {
    std::vector<int> families;
    for (const std::string& name : node(index).outputs) {
      if (!name.empty()) families.push_back(families_.at(name));
    }
    return families;
  }
  bool Has(int family) const { return present_.contains(family); }

  // Whether its result is one of its operands, in any layout.
  bool IsView(int index) const {
    return std::ranges::any_of(node(index).inputs, [&](const std::string& name) {
      const auto found = families_.find(name);
      return found != families_.end() && found->second == FamilyOf(index);
    });
  }

  Nodes WritersOf(int family) const { return At(writers_, family); }
  Nodes ViewsOf(int family) const { return At(views_, family); }

  // The writer that is paired, or else the first.
  int MainWriterOf(int family) const {
    const auto found = writers_.find(family);
    if (found == writers_.end()) return kNoNode;
    const auto paired = std::ranges::find_if(found->second, [&](int index) { return IsPaired(index); });
    return paired != found->second.end() ? *paired : found->second.front();
  }

  bool ReadsConstant(int index) const {
    return std::ranges::any_of(ReadsOf(node(index)), [&](const std::string& name) {
      const int writer = wiring_.WriterOf(name);
      return writer != kNoNode ? role(writer) == Role::kConstant : side_.inference.values.at(name).tensor.has_value();
    });
  }
  bool HasWeights(int index) const { return IsProduct(node(index)) && ReadsConstant(index); }

  // `last`, and the nodes above it that lead to it by values which `other` lacks, nearest first.
  Nodes RegionOf(int last, const IndexedSide& other) const {
    Nodes region = {last};
    for (size_t next = 0; next < region.size(); ++next) {
      for (const std::string& name : ReadsOf(node(region[next]))) {
        const int source = wiring_.WriterOf(name);
        if (source == kNoNode || other.Has(families_.at(name)) || region.size() == kLargestRegion) continue;
        const bool is_own = role(source) == Role::kComputing || role(source) == Role::kView;
        if (is_own && std::ranges::count(region, source) == 0) region.push_back(source);
      }
    }
    return region;
  }

  // Takes the views out of `nodes`, and returns them.
  Nodes TakeViews(Nodes& nodes) const {
    const auto is_view = [&](int index) { return role(index) == Role::kView; };
    Nodes taken;
    std::ranges::copy_if(nodes, std::back_inserter(taken), is_view);
    std::erase_if(nodes, is_view);
    return taken;
  }

  // That of its first reader that is linked to a node of the other graph. Null if none is.
  const Fate* FateOfReader(int index) const {
    const Nodes& readers = wiring_.ReadersOf(index);
    const auto linked = std::ranges::find_if(readers, [&](int reader) { return side_.fates[reader].other != kNoNode; });
    return linked == readers.end() ? nullptr : &side_.fates[*linked];
  }

 private:
  static Nodes At(const absl::flat_hash_map<int, Nodes>& nodes, int family) {
    const auto found = nodes.find(family);
    return found == nodes.end() ? Nodes() : found->second;
  }

  Role RoleOf(int index, bool is_constant) const {
    const Value& result = ResultOf(index);
    if (is_constant) return Role::kConstant;
    if (result.symbolic || result.tensor || node(index).Is("Shape")) return Role::kSizes;
    return IsView(index) ? Role::kView : Role::kComputing;
  }

  PairedGraphs::Side& side_;
  Wiring wiring_;
  Lineage::Families families_;
  absl::flat_hash_set<int> present_;
  absl::flat_hash_map<int, Nodes> writers_;
  absl::flat_hash_map<int, Nodes> views_;
  Nodes order_;  // Without Constants and nodes that have no result.
};

template <typename Predicate>
int FirstOf(const Nodes& nodes, const Predicate& holds, int otherwise = kNoNode) {
  const auto found = std::ranges::find_if(nodes, holds);
  return found == nodes.end() ? otherwise : *found;
}

class Pairer {
 public:
  Pairer(PairedGraphs& pairing, std::pair<Lineage::Families, Lineage::Families> families, const Lineage& lineage)
      : before_(pairing.before, std::move(families.first)),
        after_(pairing.after, std::move(families.second)),
        lineage_(lineage) {}

  void Run() && {
    for (const int node : after_.order()) PairWithWriterOfSameValue(node);
    PairNodesWithoutResults();
    for (const int node : after_.order()) {
      if (after_.IsView(node) || after_.role(node) == Role::kSizes) continue;
      for (const int family : after_.FamiliesOf(node)) {
        if (const int old = before_.MainWriterOf(family); old != kNoNode) PairRegions(old, node);
      }
    }
    PairViews();
    PairSizes();
    std::for_each(before_.order().rbegin(), before_.order().rend(), [&](int node) { SettleRemoved(node); });
    std::for_each(after_.order().rbegin(), after_.order().rend(), [&](int node) { SettleAdded(node); });
    for (const int node : after_.order()) NoteDifferences(node);
  }

 private:
  struct RegionViews {
    Nodes olds;
    Nodes nodes;
    int family;  // Of the landmark that they lead to.
  };

  bool IsFree(int old, int node) const { return !before_.IsPaired(old) && !after_.IsPaired(node); }
  bool HaveSameOperator(int old, int node) const {
    return OperatorOf(before_.node(old)) == OperatorOf(after_.node(node));
  }
  bool AreProducts(int old, int node) const {
    return IsProduct(before_.node(old)) && IsProduct(after_.node(node)) &&
           before_.HasWeights(old) == after_.HasWeights(node);
  }

  void Link(int old, int node) {
    if (old == kNoNode) return;
    before_.fate(old) = {Kind::kPaired, node};
    after_.fate(node) = {Kind::kPaired, old};
  }

  void PairWithWriterOfSameValue(int node) {
    const int old = before_.wiring().WriterOf(FirstResultOf(after_.node(node)));
    if (old != kNoNode && IsFree(old, node) && HaveSameOperator(old, node) &&
        before_.FamilyOf(old) == after_.FamilyOf(node)) {
      Link(old, node);
    }
  }

  // Such nodes are kept for their effects, and stay in their order.
  void PairNodesWithoutResults() {
    const auto list = [](const IndexedSide& side) {
      Nodes nodes = side.side().inference.order;
      std::erase_if(nodes, [&](int index) { return !FirstResultOf(side.node(index)).empty(); });
      return nodes;
    };
    PairByOperator(list(before_), list(after_));
  }

  void PairRegions(int old_last, int last) {
    Nodes olds = before_.RegionOf(old_last, after_);
    Nodes nodes = after_.RegionOf(last, before_);
    region_views_.push_back({before_.TakeViews(olds), after_.TakeViews(nodes), after_.FamilyOf(last)});
    PairByOperator(olds, nodes);
    for (const int node : nodes) {
      Link(FirstOf(olds, [&](int old) { return IsFree(old, node) && AreProducts(old, node); }), node);
    }
    const auto has_maker = [&](int node) { return !lineage_.MakerOf(after_.FamilyOf(node)).empty(); };
    const std::string& rule = lineage_.MakerOf(after_.FamilyOf(FirstOf(nodes, has_maker, last)));
    for (const int old : olds) {
      Fate& fate = before_.fate(old);
      if (fate.other == kNoNode && before_.role(old) == Role::kComputing)
        fate = {Kind::kFolded, HostOf(old, olds, nodes)};
      if (fate.rule.empty()) fate.rule = rule;
    }
    for (const int node : nodes) {
      Fate& fate = after_.fate(node);
      const auto is_alike = [&](int old) { return HaveSameOperator(old, node) || AreProducts(old, node); };
      if (fate.other == kNoNode) fate = {Kind::kAdded, FirstOf(olds, is_alike, old_last)};
      if (fate.rule.empty()) fate.rule = before_.fate(fate.other).rule;
    }
  }

  // The one of `nodes` that took in `old`. A scale or a shift goes into weights, and most likely into those above it.
  int HostOf(int old, const Nodes& olds, const Nodes& nodes) {
    const auto has_weights = [&](int node) { return after_.HasWeights(node); };
    const int any = FirstOf(
        nodes, [&](int node) { return !after_.IsPaired(node); }, nodes.front());
    if (!IsAmong(before_.node(old).op, "Add|BatchNormalization|Div|Mul|Sub") || !before_.ReadsConstant(old)) return any;
    const int above = FirstOf(olds, [&](int other) {
      return before_.IsPaired(other) && has_weights(before_.fate(other).other) &&
             before_.wiring().DependsOn(old, FirstResultOf(before_.node(other)));
    });
    return above != kNoNode ? before_.fate(above).other : FirstOf(nodes, has_weights, any);
  }

  void PairByOperator(const Nodes& olds, const Nodes& nodes) {
    for (const int node : nodes) {
      Link(FirstOf(olds, [&](int old) { return IsFree(old, node) && HaveSameOperator(old, node); }), node);
    }
  }

  // First those of one tensor. One that is left in a region may have changed places with an operator: a Mul after a
  // Transpose goes into the weights before it, say.
  void PairViews() {
    absl::flat_hash_set<int> done;
    for (const int node : after_.order()) {
      const int family = after_.FamilyOf(node);
      if (after_.IsPaired(node) || !done.insert(family).second) continue;
      PairByOperator(before_.ViewsOf(family), after_.ViewsOf(family));
    }
    for (const RegionViews& views : region_views_) {
      PairByOperator(views.olds, views.nodes);
      PairByOperator(views.olds, after_.ViewsOf(views.family));
      PairByOperator(before_.ViewsOf(views.family), views.nodes);
    }
  }

  // Arithmetic on sizes is written anew, and is in no family. It is the same where it gives the same sizes.
  void PairSizes() {
    const auto key_of = [](const IndexedSide& side, int node) {
      const std::optional<std::vector<Dim>>& sizes = side.ResultOf(node).symbolic;
      return sizes && !side.IsPaired(node) ? side.node(node).op + ToString(*sizes) : "";
    };
    absl::flat_hash_map<std::string, int> olds;
    for (const int old : before_.order()) olds.try_emplace(key_of(before_, old), old);
    olds.erase("");
    for (const int node : after_.order()) {
      const auto found = olds.find(key_of(after_, node));
      if (found != olds.end() && IsFree(found->second, node)) Link(found->second, node);
    }
  }

  // The readers of `old` must be settled first.
  void SettleRemoved(int old) {
    Fate& fate = before_.fate(old);
    if (fate.other != kNoNode || !before_.side().inference.live[old]) return;
    const int family = before_.FamilyOf(old);
    const int writer = after_.MainWriterOf(family);
    const Fate* reader = before_.FateOfReader(old);
    const int below = reader != nullptr ? reader->other : kNoNode;
    if (before_.role(old) == Role::kConstant) {
      fate = {Kind::kPrecomputed, below};
    } else if (before_.role(old) == Role::kSizes) {
      fate = {Kind::kSizes, below};
    } else if (after_.Has(family) || before_.role(old) == Role::kView) {
      fate = {before_.IsView(old) ? Kind::kNeedless : Kind::kRepeated, writer != kNoNode ? writer : below};
      if (!Rearranges(before_.node(old))) fate.rule = lineage_.JoinerOf(family);
    } else if (reader != nullptr && reader->kind != Kind::kSizes) {
      fate = {reader->kind == Kind::kRepeated ? Kind::kRepeated : Kind::kFolded, below, reader->rule};
    }
  }

  void SettleAdded(int node) {
    Fate& fate = after_.fate(node);
    if (fate.other != kNoNode) return;
    const Fate* reader = after_.FateOfReader(node);
    fate = {Kind::kAdded, before_.MainWriterOf(after_.FamilyOf(node))};
    if (fate.other == kNoNode && reader != nullptr) fate = {Kind::kAdded, reader->other, reader->rule};
  }

  void NoteDifferences(int node) {
    Fate& fate = after_.fate(node);
    if (fate.kind != Kind::kPaired) return;
    fate.differences = before_.fate(fate.other).differences =
        DifferencesOf(before_.node(fate.other), before_.side().inference, after_.node(node), after_.side().inference);
  }

  IndexedSide before_;
  IndexedSide after_;
  const Lineage& lineage_;
  std::vector<RegionViews> region_views_;
};

PairedGraphs PairingOf(Body before, Body after, Lineage& lineage, const CostModel& costs) {
  const CostModel sized = WithTypicalSizes(costs, before.model, before.inference);
  PairedGraphs pairing = {{std::move(before)}, {std::move(after)}};
  for (PairedGraphs::Side* side : {&pairing.before, &pairing.after}) {
    side->efforts = EffortsOfNodes(side->model, side->inference, sized);
  }
  Pairer(pairing, lineage.FamiliesOf(pairing.before.model.graph, pairing.after.model.graph), lineage).Run();
  return pairing;
}

absl::StatusOr<Body> BodyOf(const PairedGraphs::Side& side, int index, const std::string& attribute) {
  const Node& node = side.model.graph.nodes[index];
  const auto* graph = node.Get<GraphPtr>(attribute);
  if (graph == nullptr) return Unsupported();
  return Detach(side.model, side.inference, node, *graph, [](const std::string&, const Tensor&) { return true; });
}

std::vector<PairedGraphs> PairBodies(const PairedGraphs& outer, Lineage& lineage, const CostModel& costs) {
  std::vector<PairedGraphs> bodies;
  for (const int index : outer.after.inference.order) {
    if (outer.after.fates[index].kind != Kind::kPaired) continue;
    for (const Attribute& attribute : outer.after.model.graph.nodes[index].attributes) {
      absl::StatusOr<Body> before = BodyOf(outer.before, outer.after.fates[index].other, attribute.name);
      absl::StatusOr<Body> after = BodyOf(outer.after, index, attribute.name);
      if (!before.ok() || !after.ok()) continue;
      PairedGraphs& body = bodies.emplace_back(PairingOf(*std::move(before), *std::move(after), lineage, costs));
      body.owner = index;
      body.attribute = attribute.name;
    }
  }
  return bodies;
}

}  // namespace

bool Rearranges(const Node& node) {
  return IsAmong(node.op, "DepthToSpace|Flatten|Reshape|SpaceToDepth|Squeeze|Transpose|Unsqueeze");
}

absl::StatusOr<std::vector<PairedGraphs>> Pair(const Model& input, const Model& result, Lineage& lineage,
                                               const CostModel& costs) {
  ASSIGN_OR_RETURN(Inference before, Infer(input));
  ASSIGN_OR_RETURN(Inference after, Infer(result));
  const CostModel sized = WithTypicalSizes(costs, input, before);
  std::vector<PairedGraphs> pairings;
  pairings.push_back(PairingOf({input, std::move(before)}, {result, std::move(after)}, lineage, sized));
  for (int parent = 0; parent < std::ssize(pairings); ++parent) {
    for (PairedGraphs& body : PairBodies(pairings[parent], lineage, sized)) {
      body.parent = parent;
      pairings.push_back(std::move(body));
    }
  }
  return pairings;
}

}  // namespace untwist::internal
