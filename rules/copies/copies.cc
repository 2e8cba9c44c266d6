// Chains of Slices, Splits, Gathers and Concats, as one copy.
#include <algorithm>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "rules/copies/selection.h"
#include "rules/language/build.h"
#include "rules/match/procedure.h"
#include "rules/rules.h"

namespace untwist::internal {
namespace {

// The input's Concat that gives the class, or null.
const Site* ConcatOf(const TensorEGraph& egraph, Id id) {
  for (const int index : egraph.SitesInto(id)) {
    const Site& site = egraph.site(index);
    if (site.span == 1 && site.operation->operands > 1 && JointOf(site.operation)) return &site;
  }
  return nullptr;
}

// Learns, from the inputs of the graph onwards, of which earlier values each result is a selection.
class SelectionChains {
 public:
  void Search(const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
    const std::vector<int> sites = egraph.SitesAt(classes);
    pending_.insert(sites.begin(), sites.end());
    while (!pending_.empty()) {
      const int index = pending_.extract(pending_.begin()).value();
      const Site& site = egraph.site(index);
      if (site.span > 1 || egraph.data(site.ports.back()).is_weight) continue;
      if (const std::optional<Joint> joint = JointOf(site.operation)) MatchConcat(egraph, index, *joint, actions);
      if (Selects(site.operation)) MatchSelections(egraph, index, actions);
    }
  }

 private:
  // The ways in which the class is a selection.
  std::vector<Selection> Known(const TensorEGraph& egraph, Id id) const {
    std::vector<Selection> known;
    for (const int index : egraph.SitesInto(id)) {
      const auto found = known_.find(index);
      if (found == known_.end()) continue;
      for (const auto& [result, selection] : found->second) {
        if (egraph.Find(result) == egraph.Find(id)) known.push_back(selection);
      }
    }
    return known;
  }

  // Whether it is new, and one of the few that are kept.
  bool Learn(const TensorEGraph& egraph, int index, int result, const Selection& selection) {
    const Id start = egraph.Find(selection.x);
    const bool is_head = ConcatOf(egraph, start) == nullptr && Known(egraph, start).empty();
    const Site& site = egraph.site(index);
    const Id id = site.ports[site.operation->operands + result];
    if (!offers_.Admit({id, start}, is_head)) return false;
    known_[index].emplace_back(id, selection);
    for (const int user : egraph.SitesAt({id})) {
      if (user > index) pending_.insert(user);
    }
    return true;
  }

  static void Offer(Id id, const Selection& selection, Actions& actions) {
    actions.push_back([id, selection](TensorEGraph& g) {
      if (const std::optional<Id> added = AddSelection(g, selection)) g.Union(id, *added);
    });
  }

  // Motion merges a View that follows a Gather into its indices. This merges one that comes before.
  static void OfferFromRoot(const TensorEGraph& egraph, Id id, const Selection& selection, Actions& actions) {
    const std::optional<Selection> view = SelectionFromRoot(egraph, selection.x);
    if (const std::optional<Selection> both = view ? Compose(*view, selection) : std::nullopt)
      Offer(id, *both, actions);
  }

  void MatchSelections(const TensorEGraph& egraph, int index, Actions& actions) {
    const Site& site = egraph.site(index);
    const std::vector<Selection> own = SelectionsOf(egraph, site.operation, site.ports);
    if (own.empty()) return;
    const std::vector<Selection> below = Known(egraph, site.ports[0]);
    const Site* concat = ConcatOf(egraph, site.ports[0]);
    for (int result = 0; result < std::ssize(own); ++result) {
      const Id id = site.ports[site.operation->operands + result];
      const auto offer = [&](const std::optional<Selection>& selection) {
        if (selection && Learn(egraph, index, result, *selection)) Offer(id, *selection, actions);
      };
      if (Learn(egraph, index, result, own[result]) && site.operation->name() == "Gather" &&
          own[result].indices.size() > 1) {
        OfferFromRoot(egraph, id, own[result], actions);
      }
      if (concat != nullptr) offer(WithinOnePart(*JointOf(concat->operation), concat->ports, own[result]));
      for (const Selection& first : below) offer(Compose(first, own[result]));
    }
  }

  void MatchConcat(const TensorEGraph& egraph, int index, const Joint& joint, Actions& actions) {
    const Site& site = egraph.site(index);
    std::vector<std::vector<Selection>> forms;
    for (int port = 0; port < site.operation->operands; ++port) {
      forms.push_back(Known(egraph, site.ports[port]));
      if (forms.back().empty()) return;
    }
    for (const Selection& first : forms[0]) {
      std::vector<Selection> parts;
      for (const std::vector<Selection>& operand : forms) {
        const auto found = std::ranges::find_if(
            operand, [&](const Selection& form) { return egraph.Find(form.x) == egraph.Find(first.x); });
        if (found != operand.end()) parts.push_back(*found);
      }
      const std::optional<Selection> joined = parts.size() == forms.size() ? Join(joint, parts) : std::nullopt;
      if (!joined || !Learn(egraph, index, 0, *joined)) continue;
      Offer(site.ports.back(), *joined, actions);
      OfferFromRoot(egraph, site.ports.back(), *joined, actions);
    }
  }

  std::set<int> pending_;
  absl::flat_hash_map<int, std::vector<std::pair<Id, Selection>>> known_;  // By site: a result, and what it is.
  Offers offers_;
};

std::vector<Shaped> RowsOf(const Site& concat, const Joint& joint) {
  std::vector<Shaped> rows;
  for (size_t i = 0; i < joint.sizes.size(); ++i) {
    rows.push_back({concat.ports[i], {joint.outer, joint.sizes[i] * joint.inner}});
  }
  return rows;
}

// The operands of `site`, with each that is a Concat along the same axis replaced by its own, up to kMostParts.
std::vector<Shaped> FlatOperands(const TensorEGraph& egraph, const Site& site, const Joint& joint) {
  std::vector<Shaped> parts = RowsOf(site, joint);
  for (size_t i = 0; i < parts.size();) {
    const Site* inner = ConcatOf(egraph, parts[i].id);
    const std::optional<Joint> inner_joint = inner != nullptr ? JointOf(inner->operation) : std::nullopt;
    if (!inner_joint || inner_joint->outer != joint.outer ||
        parts.size() + inner_joint->sizes.size() > kMostParts + 1) {
      ++i;
      continue;
    }
    const std::vector<Shaped> rows = RowsOf(*inner, *inner_joint);
    parts.insert(parts.erase(parts.begin() + static_cast<int64_t>(i)), rows.begin(), rows.end());
  }
  return parts;
}

}  // namespace

Rule MergeSelections() {
  return {
      "merge-selections", 0,
      [chains = std::make_shared<SelectionChains>()](const TensorEGraph& egraph, absl::Span<const Id> classes,
                                                     Actions& actions) { chains->Search(egraph, classes, actions); }};
}

Rule MergeConcats() {
  return OnSites("merge-concats", 0, 1,
                 [](const TensorEGraph& egraph, const Site& site, Offers& /*offers*/, Actions& actions) {
                   const std::optional<Joint> joint = JointOf(site.operation);
                   if (!joint) return;
                   Application concat = {{.op = "Concat", .attributes = {{"axis", int64_t{1}}}},
                                         FlatOperands(egraph, site, *joint)};
                   if (concat.inputs.size() > joint->sizes.size())
                     actions.push_back(Equate(site.ports.back(), std::move(concat)));
                 });
}

}  // namespace untwist::internal
