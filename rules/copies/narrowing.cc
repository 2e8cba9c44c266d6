// Selections move up, so that what nobody reads is not computed.
//
// The law holds everywhere, but a selection would climb through every layer beside a copy that is computed whole. So
// one backward pass over the loaded graph finds the values of which only parts are read, and those alone are narrowed.
// Where it stops at another selection, it goes on once a rule has computed that one's result without selecting.
#include <algorithm>
#include <memory>
#include <utility>

#include "rules/copies/part.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// A value is computed in at most this many separate parts.
constexpr size_t kMostParts = 3;

// From a part of a Split back to the product that split-weights has made for it, a bias and a Gelu may lie between.
constexpr int kMostSteps = 8;

Rule::Action EquatePart(const ENode& node, const Part& part, const Narrowed& form) {
  return [=, id = node.eclass, whole = std::vector(node.children.begin(), node.children.end())](TensorEGraph& g) {
    std::vector<Id> operands;
    for (size_t port = 0; port < whole.size(); ++port) {
      const std::optional<Id> read = form.operands[port] ? AddPart(g, whole[port], *form.operands[port]) : whole[port];
      if (!read) return;
      operands.push_back(*read);
    }
    const Id narrowed = !form.operation             ? g.AddView(operands[0], form.layout)
                        : form.operation->signature ? g.AddSite(*form.operation, operands).results[0]
                                                    : g.AddOperation(*form.operation, operands).results[0];
    if (const std::optional<Id> selected = AddPart(g, id, part)) g.Union(*selected, narrowed);
  };
}

// A part of what a Split, a Slice or a Gather gives, which is all that is read of it.
struct Stop {
  Id id;
  Part part;
};

// Narrows a site that computes the class, or another layout of it, without selecting. Then goes on through such sites,
// up to a product. Returns whether there was one.
bool Climb(const TensorEGraph& egraph, const Stop& stop, int steps, Actions& actions) {
  const Id id = egraph.Find(stop.id);
  const Members family = egraph.Family(id);
  for (const int index : egraph.SitesAt(family)) {
    const Site& site = egraph.site(index);
    const Id result = egraph.Find(site.ports.back());
    if (std::ranges::count(family, result) == 0 || IsAmong(site.operation->name(), "Slice|Split|Gather")) continue;
    const auto layout = egraph.tables().layouts.Then(egraph.BackToRoot(result), egraph.data(id).layout);
    if (!layout) continue;
    const ENode view = {{Term::Kind::kView, *layout}, {&result, 1}, id};
    const std::optional<Narrowed> viewed = result != id ? Narrow(egraph, view, stop.part) : std::nullopt;
    if (result != id && !viewed) continue;
    const Part part = viewed ? *viewed->operands[0] : stop.part;
    const ENode node = {{Term::Kind::kOperation, egraph.tables().operations.Intern(*site.operation)},
                        absl::MakeSpan(site.ports).first(site.operation->operands),
                        result};
    const std::optional<Narrowed> form = Narrow(egraph, node, part);
    if (!form) continue;
    if (viewed) actions.push_back(EquatePart(view, stop.part, *viewed));
    actions.push_back(EquatePart(node, part, *form));
    if (steps == 1 || IsAmong(site.operation->name(), "MatMul|Gemm")) return true;
    for (size_t port = 0; port < form->operands.size(); ++port) {
      if (form->operands[port] && !egraph.data(node.children[port]).is_weight)
        Climb(egraph, {node.children[port], *form->operands[port]}, steps - 1, actions);
    }
    return true;
  }
  return false;
}

class Demands {
 public:
  // No rule has run yet, so each class has one e-node, and is younger than its operands.
  explicit Demands(const TensorEGraph& egraph) : egraph_(egraph), demands_(egraph.id_count()) {
    for (const Id id : egraph.required()) demands_[id].is_whole = true;
    const std::vector<Id> classes = egraph.Classes();
    for (auto id = classes.rbegin(); id != classes.rend(); ++id) {
      const Demand& demand = demands_[*id];
      const bool is_read = demand.is_whole || !demand.parts.empty();
      if (is_read && !egraph.data(*id).is_weight) PassOn(*egraph.Nodes(*id).begin());
    }
  }

  // Returns where another selection stood in the way.
  std::vector<Stop> Offer(Actions& actions) && {
    for (const Id id : egraph_.Classes()) {
      std::vector<Narrowed>& forms = demands_[id].forms;
      const ENode node = *egraph_.Nodes(id).begin();
      // Motion takes a selection through a View that leads no further.
      if (node.op.kind == Term::Kind::kView && demands_[node.children[0]].forms.empty()) forms.clear();
      for (size_t i = 0; i < forms.size(); ++i) actions.push_back(EquatePart(node, demands_[id].parts[i], forms[i]));
    }
    std::vector<Stop> stops;
    for (const auto& [result, x, part] : selections_) {
      if (!demands_[result].is_whole) {
        for (const Part& read : demands_[result].parts) stops.push_back({result, read});
      }
      if (demands_[x].forms.empty()) continue;
      actions.push_back([result = result, x = x, part = part](TensorEGraph& g) {
        if (const std::optional<Id> same = AddPart(g, x, part)) g.Union(result, *same);
      });
    }
    return stops;
  }

 private:
  // What the readers of a class want of it.
  struct Demand {
    bool is_whole = false;
    std::vector<Part> parts;
    std::vector<Narrowed> forms;  // One for each part, or none.
  };

  struct Selected {
    Id result;
    Id x;
    Part part;
  };

  void Want(Id id, const std::optional<Part>& part) {
    Demand& demand = demands_[id];
    if (demand.is_whole || (part && std::ranges::count(demand.parts, *part) > 0)) return;
    if (part) demand.parts.push_back(*part);
    Dim wanted = 0;
    for (const Part& each : demand.parts) wanted = wanted + each.outer * each.count * each.inner;
    demand.is_whole = !part || demand.parts.size() > kMostParts || AtMost(egraph_.data(id).size, wanted);
  }

  bool NarrowAll(const ENode& node, Demand& demand) const {
    for (const Part& part : demand.parts) {
      std::optional<Narrowed> form = Narrow(egraph_, node, part);
      if (!form) return demand.forms.clear(), false;
      demand.forms.push_back(*std::move(form));
    }
    return true;
  }

  void PassOn(const ENode& node) {
    Demand& demand = demands_[node.eclass];
    if (!demand.is_whole && NarrowAll(node, demand)) {
      for (const Narrowed& form : demand.forms) {
        for (size_t port = 0; port < form.operands.size(); ++port) Want(node.children[port], form.operands[port]);
      }
      return;
    }
    const bool is_result = node.op.kind == Term::Kind::kResult;
    const ENode maker = is_result ? *egraph_.Nodes(node.children[0]).begin() : node;
    const Operation* operation = egraph_.OperationOf(maker);
    const int result = is_result ? static_cast<int>(node.op.index) : 0;
    const std::optional<Part> part = operation != nullptr ? PartOf(*operation, maker.children, result) : std::nullopt;
    if (part) selections_.push_back({node.eclass, maker.children[0], *part});
    for (size_t port = 0; port < maker.children.size(); ++port) {
      Want(maker.children[port], port == 0 ? part : std::nullopt);
    }
  }

  const TensorEGraph& egraph_;
  std::vector<Demand> demands_;  // By class.
  std::vector<Selected> selections_;
};

}  // namespace

Rule MoveSelections() {
  return {"move-selections", 0,
          [stops = std::make_shared<std::optional<std::vector<Stop>>>()](
              const TensorEGraph& egraph, absl::Span<const Id> /*classes*/, Actions& actions) {
            if (stops->has_value()) {
              std::erase_if(**stops, [&](const Stop& stop) { return Climb(egraph, stop, kMostSteps, actions); });
            } else {
              *stops = egraph.Has("Slice|Split|Gather") ? Demands(egraph).Offer(actions) : std::vector<Stop>();
            }
          }};
}

}  // namespace untwist::internal
