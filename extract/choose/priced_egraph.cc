#include "extract/choose/priced_egraph.h"

#include <algorithm>

#include "extract/choose/chains.h"
#include "extract/choose/rearrange.h"
#include "extract/choose/supply.h"
#include "extract/target/limits.h"

namespace untwist::internal {
namespace {

double PriceOfAvoided(const Target& target) { return target.HasLimits() ? kPriceOfHazard : kForbidden; }

}  // namespace

double PricedEGraph::PriceOf(const Producer& producer) const {
  const Tables& tables = egraph().tables();
  const uint32_t index = producer.term.index;
  if (producer.term.kind == Term::Kind::kConstant) {
    return tables.constants.HasFailed(index) ? kForbidden : PriceOfStoring(producer.eclass);
  }
  if (producer.term.kind == Term::Kind::kView) return PriceOfView(producer.eclass, index);
  if (producer.term.kind != Term::Kind::kOperation) return 0;

  const Operation& operation = tables.operations[index];
  double hazards = 0;
  if (!producer.is_original) {
    const Newcomer newcomer = {egraph(), operation, producer.children, producer.eclass,
                               origins().ProducersOf(producer.eclass)};
    hazards = !neighbours_.Allows(newcomer) ? kForbidden
              : target_.avoided.any()       ? PriceOfHazards(hazards_.Of(newcomer))
                                            : 0;
    if (target_.never_new.contains(operation.name())) hazards += PriceOfAvoided(target_);
    if (hazards == kForbidden) return kForbidden;
  }
  const auto is_weight = [&](size_t port) {
    return port < producer.children.size() && egraph().data(producer.children[port]).is_weight;
  };
  const bool all = std::ranges::all_of(producer.children, [&](Id child) { return egraph().data(child).is_weight; });
  const auto [found, is_new] =
      operation_prices_.try_emplace({index, (is_weight(0) ? 1 : 0) + (is_weight(1) ? 2 : 0) + (all ? 4 : 0)});
  if (is_new) {
    std::vector<bool> weights(producer.children.size());
    for (size_t port = 0; port < weights.size(); ++port) weights[port] = is_weight(port);
    found->second = costs_.OfOperation(operation, weights) +
                    (BreachOf(target_, operation.spelling, operation.types) ? kPriceOfBreach : 0);
  }
  return found->second + hazards + neighbours_.OnComputing(producer.eclass, producer.term);
}

double PricedEGraph::PriceOfStoring(Id id) const {
  const ClassData& data = egraph().data(id);
  // Only its value tells how long strings are.
  const std::optional<Tensor> strings = data.type == DataType::kString ? egraph().ValueOf(id) : std::nullopt;
  return costs_.OfStoring(static_cast<double>(strings ? strings->StoredBytes() : data.bytes()));
}

double PricedEGraph::PriceOfHazards(Hazards hazards) const {
  return (hazards & target_.avoided).any() ? PriceOfAvoided(target_) : 0;
}

const PricedEGraph::Chain& PricedEGraph::ChainFor(DataType type, LayoutId layout) const {
  const auto [found, is_new] = chains_.try_emplace({type, layout});
  Chain& chain = found->second;
  if (!is_new) return chain;
  const Layout& whole = egraph().tables().layouts[layout];
  const auto price = [&](const Layout& step) { return costs_.OfView(type, step); };
  if (target_.max_rank && whole.rank() > *target_.max_rank) chain.steps = ChainOf(whole, *target_.max_rank, price);
  if (chain.steps.empty()) chain.steps = {whole};
  for (const Layout& step : chain.steps) {
    const bool is_breach = target_.HasLimits() && BreachOf(target_, *SpellTranspose(step, step.sizes()), {type, type});
    chain.price += price(step) + (is_breach ? kPriceOfBreach : 0);
  }
  return chain;
}

bool PricedEGraph::HasLegalNode(Id to, const Layout& layout) const {
  const DataType type = egraph().data(to).type;
  return target_.HasLimits() &&
         std::ranges::any_of(origins_.RearrangementsInto(to), [&](const Source::Rearrangement* node) {
           return node->layout == layout && node->form && !BreachOf(target_, *node->form, {type, type});
         });
}

std::vector<Layout> PricedEGraph::StepsOf(Id to, LayoutId layout) const {
  const Layout& whole = egraph().tables().layouts[layout];
  return HasLegalNode(to, whole) ? std::vector{whole} : ChainFor(egraph().data(to).type, layout).steps;
}

Hazards PricedEGraph::HazardsOf(Id to, const Layout& layout) const {
  const auto is_same = [&](const Source::Rearrangement* node) { return node->layout == layout; };
  if (to != egraph::kNoId && std::ranges::any_of(origins_.RearrangementsInto(to), is_same)) return {};
  Hazards hazards = hazards_.OfView(to, layout);
  if (hazards.none() || to == egraph::kNoId) return hazards;
  for (const Id member : egraph().Family(to)) {
    for (const Source::Rearrangement* node : origins_.RearrangementsInto(member)) {
      if (node->layout.is_identity()) continue;
      Hazards own = hazards_.OfView(to, node->layout);
      // The rank of a Transpose is that of its operand, which has been counted.
      if (node->node->Is("Transpose") || layout.rank() > node->layout.rank()) own.reset(kHighRank);
      hazards &= ~own;
    }
  }
  return hazards;
}

double PricedEGraph::PriceOfView(Id to, LayoutId layout) const {
  const DataType type = egraph().data(to).type;
  if (!CanRearrange(type, egraph().opset())) return kForbidden;
  const Layout& whole = egraph().tables().layouts[layout];
  const Chain& chain = ChainFor(type, layout);
  const double own = HasLegalNode(to, whole) ? costs_.OfView(type, whole) : chain.price;
  const double hazards = target_.avoided.any() ? PriceOfHazards(HazardsOf(to, chain.steps.back())) : 0;
  return own + hazards + neighbours_.OnRearranging(to);
}

Route PricedEGraph::RouteBetween(Id from, Id to, bool may_view) const {
  Route direct = DirectRoute(from, to, may_view);
  if (direct.price != kForbidden || !may_view || target_.avoided.none() || egraph().data(to).constant) return direct;
  const std::vector<Source::Value>& values = origins_.source().values;
  Route route = {.stops = {to}};
  int64_t before = std::ssize(values);
  while (true) {
    const Id stop = route.stops.front();
    const auto nodes = origins_.RearrangementsInto(stop);
    const auto last = std::ranges::find_if(
        nodes, [&](const Source::Rearrangement* node) { return node->to < before && !node->layout.is_identity(); });
    if (last == nodes.end()) return direct;
    before = (*last)->to;
    const Id source = egraph().Find(values[(*last)->from].id);
    if (egraph().data(source).root != egraph().data(to).root) return direct;
    route.price += DirectRoute(source, stop, true).price;
    route.stops.insert(route.stops.begin(), source);
    if (const double first = DirectRoute(from, source, true).price; first != kForbidden) {
      route.price += first;
      return route;
    }
  }
}

Route PricedEGraph::DirectRoute(Id from, Id to, bool may_view) const {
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
