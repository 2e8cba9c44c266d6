#include "extract/choose/priced_egraph.h"

#include "extract/choose/supply.h"

namespace untwist::internal {

double PricedEGraph::PriceOf(const Producer& producer) const {
  const Tables& tables = egraph().tables();
  const uint32_t index = producer.term.index;
  if (producer.term.kind == Term::Kind::kConstant) {
    return tables.constants.HasFailed(index) ? kForbidden : PriceOfStoring(producer.eclass);
  }
  if (producer.term.kind == Term::Kind::kView) return PriceOfView(producer.eclass, index);
  if (producer.term.kind != Term::Kind::kOperation) return 0;

  const absl::Span<const Source::Use* const> rivals = origins().ProducersOf(producer.eclass);
  if (!producer.is_original &&
      !neighbours_.Allows({egraph(), tables.operations[index], producer.children, producer.eclass, rivals}))
    return kForbidden;
  const auto is_weight = [&](size_t port) {
    return port < producer.children.size() && egraph().data(producer.children[port]).is_weight;
  };
  const auto [found, is_new] = operation_prices_.try_emplace({index, (is_weight(0) ? 1 : 0) + (is_weight(1) ? 2 : 0)});
  if (is_new) {
    std::vector<bool> weights(producer.children.size());
    for (size_t port = 0; port < weights.size(); ++port) weights[port] = is_weight(port);
    found->second = costs_.OfOperation(tables.operations[index], weights);
  }
  return found->second + neighbours_.OnComputing(producer.eclass, producer.term);
}

double PricedEGraph::PriceOfStoring(Id id) const {
  const ClassData& data = egraph().data(id);
  // Only its value tells how long strings are.
  const std::optional<Tensor> strings = data.type == DataType::kString ? egraph().ValueOf(id) : std::nullopt;
  return costs_.OfStoring(static_cast<double>(strings ? strings->StoredBytes() : data.bytes()));
}

double PricedEGraph::PriceOfView(Id to, LayoutId layout) const {
  const DataType type = egraph().data(to).type;
  if (!CanRearrange(type, egraph().opset())) return kForbidden;
  const auto [found, is_new] = view_prices_.try_emplace({type, layout});
  if (is_new) found->second = costs_.OfView(type, egraph().tables().layouts[layout]);
  return found->second + neighbours_.OnRearranging(to);
}

Route PricedEGraph::RouteBetween(Id from, Id to, bool may_view) const {
  if (from == to) return {};
  const ClassData& wanted = egraph().data(to);
  if (wanted.tuple != nullptr) return {kForbidden};
  const LayoutId back = egraph().BackToRoot(from);
  Route route;
  if (const std::optional<LayoutId> direct = egraph().analysis().Compose(back, wanted.layout)) {
    if (direct != kIdentity) route.views = {*direct};
  } else {
    route.views = {back, wanted.layout};
  }
  for (const LayoutId layout : route.views) route.price += may_view ? PriceOfView(to, layout) : kForbidden;
  if (wanted.constant && PriceOfStoring(to) <= route.price) {
    if (const std::optional<Term> stored = families_.StoredForm(to)) return {PriceOfStoring(to), {}, stored};
  }
  return route;
}

}  // namespace untwist::internal
