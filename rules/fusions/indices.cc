#include "rules/fusions/indices.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "ir/ops/schema.h"
#include "ir/status.h"

namespace untwist::internal {

Indices Among(Indices a, const Indices& b) {
  std::erase_if(a, [&](int index) { return std::ranges::count(b, index) == 0; });
  return a;
}

Indices Without(Indices a, const Indices& b) {
  std::erase_if(a, [&](int index) { return std::ranges::count(b, index) > 0; });
  return a;
}

Indices Joined(const std::vector<Indices>& lists) {
  Indices all;
  for (const Indices& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

int IndexSpace::Add(Index index) {
  indices_.push_back(std::move(index));
  return static_cast<int>(indices_.size()) - 1;
}

Indices IndexSpace::Pieces(const Indices& indices) const {
  Indices pieces;
  for (const int index : indices) {
    const Indices& parts = indices_[index].parts;
    for (const int piece : parts.empty() ? Indices{index} : Pieces(parts)) pieces.push_back(piece);
  }
  return pieces;
}

Indices IndexSpace::Leaves(const Indices& indices) const {
  Indices leaves = Pieces(indices);
  for (int& leaf : leaves) {
    while (indices_[leaf].meets >= 0) leaf = indices_[leaf].meets;
  }
  return leaves;
}

Shape IndexSpace::SizesOf(const Indices& indices) const {
  Shape sizes;
  for (const int index : indices) sizes.push_back(indices_[index].size);
  return sizes;
}

std::optional<std::vector<Indices>> IndexSpace::Cut(const Indices& indices, const Shape& shape) {
  const Indices pieces = Pieces(indices);
  const std::optional<std::vector<CommonFactor>> factors = Refine(SizesOf(pieces), shape);
  const auto is_part = [&](const CommonFactor& factor) { return factor.size != indices_[pieces[factor.left]].size; };
  const auto cuts_whole = [&](const CommonFactor& factor) {
    return is_part(factor) && indices_[pieces[factor.left]].is_whole;
  };
  if (!factors || std::ranges::any_of(*factors, cuts_whole)) return std::nullopt;
  std::vector<Indices> groups(shape.size());
  for (const CommonFactor& factor : *factors) {
    const int piece = pieces[factor.left];
    const int index = is_part(factor) ? Add({factor.size}) : piece;
    if (index != piece) indices_[piece].parts.push_back(index);
    groups[factor.right].push_back(index);
  }
  return groups;
}

std::optional<Indexed> IndexSpace::Viewed(const Indexed& x, Id member) {
  if (egraph_->Find(member) == egraph_->Find(x.id)) return x;
  if (egraph_->data(member).root != egraph_->data(x.id).root) return std::nullopt;
  const LayoutTable& layouts = egraph_->tables().layouts;
  const std::optional<LayoutId> layout = egraph_->LayoutBetween(x.id, member);
  if (layout == kIdentity) return Indexed{member, x.indices};
  const auto groups = layout ? Cut(x.indices, layouts[*layout].sizes()) : std::nullopt;
  if (!groups) return std::nullopt;
  return Indexed{member, Joined(Permute(*groups, layouts[*layout].perm()))};
}

bool IndexSpace::AreSame(const Indexed& a, const Indexed& b) {
  const std::optional<Indexed> viewed = Viewed(a, b.id);
  return viewed && Leaves(viewed->indices) == Leaves(b.indices);
}

std::optional<IndexSpace::Step> IndexSpace::Open(const Site& site, const Indexed& result, int anchor) && {
  const Operation& operation = *site.operation;
  const Axes& axes = operation.signature->axes;
  std::optional<std::vector<Indices>> groups = Cut(result.indices, SizesOn(axes, operation.operands));
  if (!groups || operation.results() != 1) return std::nullopt;
  std::vector<Indexed> operands;
  for (int port = 0; port < operation.operands; ++port) operands.push_back({egraph_->Find(site.ports[port])});
  Indices acted_on;
  for (size_t i = 0; i < axes.size(); ++i) {
    Indices& group = (*groups)[i];
    if (group.empty() && axes[i].sizes[anchor] != 1) group = {Add({axes[i].sizes[anchor]})};
    if (axes[i].role != 0) acted_on = Joined({acted_on, group});
    for (int port = 0; port < operation.operands; ++port) {
      const Dim& size = axes[i].sizes[port];
      if (size == 1) continue;
      const bool differs = size != SizeOf(group);
      const int meets = differs && group.size() == 1 ? group[0] : -1;
      if (meets >= 0) indices_[meets].is_whole = true;
      operands[port].indices =
          Joined({operands[port].indices, differs ? Indices{Add({size, {}, meets, meets >= 0})} : group});
    }
  }
  return Step{std::move(*this), &operation, result, std::move(operands), std::move(acted_on)};
}

std::optional<IndexSpace::Step> IndexSpace::Start(const TensorEGraph& egraph, const Site& site, int anchor) {
  IndexSpace space(egraph);
  Indexed result = {egraph.Find(site.ports.back())};
  for (const Axis& axis : site.operation->signature->axes) {
    if (axis.sizes.back() != 1) result.indices.push_back(space.Add({axis.sizes.back()}));
  }
  return std::move(space).Open(site, result, anchor);
}

std::vector<IndexSpace::Step> IndexSpace::Sources(const Indexed& x, absl::string_view names) const {
  const auto is_own = [&](Id id) { return egraph_->data(id).root == egraph_->data(x.id).root; };
  std::vector<Step> steps;
  for (const int index : egraph_->SitesAt(egraph_->Family(x.id))) {
    const Site& site = egraph_->site(index);
    if (!is_own(site.ports.back()) || !IsAmong(site.operation->name(), names)) continue;
    if (std::any_of(site.ports.begin(), site.ports.end() - 1, is_own)) continue;
    IndexSpace space = *this;
    const std::optional<Indexed> result = space.Viewed(x, egraph_->Find(site.ports.back()));
    if (std::optional<Step> step = result ? std::move(space).Open(site, *result, 0) : std::nullopt) {
      steps.push_back(*std::move(step));
    }
  }
  return steps;
}

Shaped IndexSpace::Spread(TensorEGraph& egraph, const Indexed& x, const Indices& order) const {
  const Indices own = Leaves(x.indices);
  const Shape sizes = SizesOf(Pieces(x.indices));
  Ints perm;
  Shape shape;
  for (const int leaf : Leaves(order)) {
    const int64_t place = std::ranges::find(own, leaf) - own.begin();
    if (place < std::ssize(own)) perm.push_back(place);
    shape.push_back(place < std::ssize(own) ? sizes[place] : 1);
  }
  UNTWIST_CHECK(perm.size() == own.size());
  return {egraph.AddView(x.id, Layout::Transposing(sizes, perm)), std::move(shape)};
}

Shaped IndexSpace::Grouped(Builder& add, Shaped spread, const std::vector<Indices>& groups, size_t optional) const {
  const auto by_group = [&] {
    Shape shape;
    absl::Span<const Dim> rest = spread.shape;
    for (const Indices& group : groups) {
      const size_t count = std::min(Leaves(group).size(), rest.size());
      shape.push_back(Product(rest.first(count)));
      rest.remove_prefix(count);
    }
    return shape;
  };
  if (!spread.is_given()) return spread;
  const Shape own = by_group();
  Shape target;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const Dim& size : SizesOf(Leaves(groups[i]))) {
      target.push_back((i < optional && own[i] == 1) || spread.shape[target.size()] == size ? 1 : size);
    }
  }
  if (Product(target) != 1) spread = add("Expand", {spread, Shaped::OfSizes(target)});
  spread.shape = by_group();
  return spread;
}

Rule OnEverySite(std::string name, absl::string_view names, bool (*applies)(const TensorEGraph&),
                 void (*search)(const TensorEGraph&, const Site&, Offers&, Actions&)) {
  constexpr int kMostOffers = 6;  // For one result. The input's own spelling comes first.
  return {std::move(name), 0,
          [=, sites = std::make_shared<std::set<int>>(), offers = std::make_shared<Offers>(kMostOffers)](
              const TensorEGraph& egraph, absl::Span<const Id> classes, Actions& actions) {
            if (!applies(egraph)) return;
            for (const int index : egraph.SitesAt(classes)) {
              if (IsAmong(egraph.site(index).operation->name(), names)) sites->insert(index);
            }
            for (const int index : *sites) search(egraph, egraph.site(index), *offers, actions);
          }};
}

bool IsWanted(const TensorEGraph& egraph, const std::string& name) {
  const LanguageOptions& options = egraph.analysis().options();
  const Schema* schema = StandardSchema(name);
  return options.wanted.contains(name) && !options.spelled_out.contains(name) &&
         (schema == nullptr || schema->ArityIn(options.opset) != nullptr);
}

}  // namespace untwist::internal
