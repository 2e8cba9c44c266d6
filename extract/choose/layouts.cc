#include "extract/choose/layouts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "extract/choose/families.h"
#include "extract/choose/needs.h"
#include "extract/choose/supply.h"
#include "extract/target/limits.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Kind = Term::Kind;

// Each slot of a family is a maker, whose option 0 is to stay idle. Each class that is read is a good.
class LayoutProblem {
 public:
  LayoutProblem(const PricedEGraph& priced, const Allowed& allowed)
      : priced_(priced), allowed_(allowed), families_(priced.families()) {
    CountConstantUsers();
    const Needs needs(families_, false);
    for (int index = 0; index < std::ssize(families_.all()); ++index)
      AddFamily(families_.all()[index], needs.IsNeeded(index));
    for (const Id id : families_.required()) {
      if (!families_.IsAlwaysStored(id)) problem_.goods[GoodOf(id)].is_required = true;
    }
    StartFromInput();
  }

  const SupplyProblem& problem() const { return problem_; }
  const Families& families() const { return families_; }
  const Producer& ProducerOf(int maker, int option) const { return family_of_[maker]->producers[option - 1]; }
  Id AgeOf(int maker) const { return family_of_[maker]->root; }

  // The maker that supplies the class.
  int SupplierOf(Id id, const std::vector<int>& options) const {
    return BestOffer(problem_.goods[goods_.at(id)], options).maker;
  }

  Route RouteBetween(Id from, Id to) const {
    Route route = priced_.RouteBetween(from, to, MayView(to));
    if (!route.views.empty() && !priced_.neighbours().IsFusionBoundary(to)) route.price += kOffBoundary;
    return route;
  }

 private:
  bool MayView(Id to) const { return !allowed_.view || allowed_.view(to); }

  bool IsAllowed(const Producer& producer) const {
    if (producer.term.kind == Kind::kView) return MayView(producer.eclass);
    return producer.term.kind == Kind::kConstant || !allowed_.operation ||
           allowed_.operation(producer.eclass, producer.term);
  }

  void CountConstantUsers() {
    for (const Family& family : families_.all()) {
      absl::flat_hash_set<Id> read;
      for (const Producer& producer : family.producers) {
        for (const Id child : producer.children) {
          if (families_.IsAlwaysStored(child) && read.insert(child).second) constant_users_[child] += family.slots;
        }
      }
    }
  }

  // A tiny constant would tie all its users together. Each pays a share instead, and the shares make up no more than
  // its price.
  SupplyProblem::Option OptionOf(const Producer& producer) {
    SupplyProblem::Option option = {IsAllowed(producer) ? priced_.PriceOf(producer) : kForbidden};
    if (!producer.is_original) option.cost += kTieBreak;
    for (const Id child : Distinct(producer.children)) {
      if (families_.IsAlwaysStored(child)) {
        option.cost += std::floor(priced_.PriceOfStoring(child) / constant_users_.at(child));
      } else {
        option.needs.push_back(GoodOf(child));
      }
    }
    return option;
  }

  void AddFamily(const Family& family, bool is_needed) {
    SupplyProblem::Maker maker = {{{}}};
    for (const Producer& producer : family.producers) maker.options.push_back(OptionOf(producer));
    is_within_limits_.push_back(!priced_.target().HasLimits() || ForbidNeedlessBreaches(family, maker));
    first_maker_.push_back(static_cast<int>(problem_.makers.size()));
    problem_.makers.insert(problem_.makers.end(), family.slots, maker);
    if (is_needed) problem_.makers[first_maker_.back()].options[0].cost = kForbidden;
    family_of_.insert(family_of_.end(), family.slots, &family);
  }

  // Returns whether the family can be had within the limits. If so no other way is left, since the solver would start
  // from the input's breaches, and could not mend them all where it must approximate.
  bool ForbidNeedlessBreaches(const Family& family, SupplyProblem::Maker& maker) const {
    std::vector<SupplyProblem::Option*> breaking;
    for (size_t i = 0; i < family.producers.size(); ++i) {
      const auto is_within = [&](int read) { return is_within_limits_[read]; };
      if (maker.options[i + 1].cost >= kPriceOfBreach || !std::ranges::all_of(family.producers[i].reads, is_within))
        breaking.push_back(&maker.options[i + 1]);
    }
    if (breaking.size() == family.producers.size()) return false;
    for (SupplyProblem::Option* option : breaking) option->cost = kForbidden;
    return true;
  }

  int GoodOf(Id id) {
    const auto [found, is_new] = goods_.try_emplace(id, problem_.goods.size());
    if (!is_new) return found->second;
    const int index = families_.IndexOf(id);
    const Family& family = families_.all()[index];
    std::vector<double> prices = {kForbidden};
    Id last = egraph::kNoId;
    for (const Producer& producer : family.producers) {
      // Producers of one class mostly follow each other, and share a route.
      prices.push_back(producer.eclass == last ? prices.back() : RouteBetween(producer.eclass, id).price);
      last = producer.eclass;
    }
    SupplyProblem::Good& good = problem_.goods.emplace_back();
    for (int slot = 0; slot < family.slots; ++slot) good.offers.push_back({first_maker_[index] + slot, prices});
    return found->second;
  }

  void StartFromInput() {
    std::vector<bool> wanted(families_.all().size());
    const auto want = [&](Id id) {
      if (!families_.IsAlwaysStored(id)) wanted[families_.IndexOf(id)] = true;
    };
    std::ranges::for_each(families_.required(), want);
    for (int index = static_cast<int>(wanted.size()) - 1; index >= 0; --index) {
      const Family& family = families_.all()[index];
      std::vector<Id> produced;
      for (int i = 0; wanted[index] && i < std::ssize(family.producers) && std::ssize(produced) < family.slots; ++i) {
        const Producer& producer = family.producers[i];
        if (problem_.makers[first_maker_[index]].options[i + 1].cost == kForbidden) continue;
        if (!produced.empty() && (!producer.is_original || std::ranges::count(produced, producer.eclass) > 0)) continue;
        problem_.makers[first_maker_[index] + produced.size()].start = i + 1;
        produced.push_back(producer.eclass);
        std::ranges::for_each(producer.children, want);
      }
    }
  }

  const PricedEGraph& priced_;
  const Allowed& allowed_;
  const Families& families_;
  SupplyProblem problem_;
  std::vector<int> first_maker_;          // By family.
  std::vector<bool> is_within_limits_;    // By family.
  std::vector<const Family*> family_of_;  // By maker.
  absl::flat_hash_map<Id, int> goods_;
  absl::flat_hash_map<Id, int> constant_users_;
};

// Turns a solution into steps, as near to the input's order as they can be.
class Planner {
 public:
  Planner(const PricedEGraph& priced, const LayoutProblem& layouts, const std::vector<int>& options)
      : priced_(priced), egraph_(priced.egraph()), layouts_(layouts), options_(options), made_(options.size()) {}

  Plan MakePlan(size_t roots) && {
    for (const int maker : NeededMakers()) Run(maker);
    for (size_t i = 0; i < roots; ++i) plan_.roots.push_back(BufferOf(layouts_.families().required()[i]));
    return std::move(plan_);
  }

 private:
  const Producer& ProducerOf(int maker) const { return layouts_.ProducerOf(maker, options_[maker]); }

  // Calls `visit` on the maker that the class comes from, unless it is stored.
  template <typename Visit>
  void WithSupplier(Id id, Visit visit) const {
    if (layouts_.families().IsAlwaysStored(id)) return;
    const int maker = layouts_.SupplierOf(id, options_);
    if (!layouts_.RouteBetween(ProducerOf(maker).eclass, id).stored) visit(maker);
  }

  std::vector<int> NeededMakers() const {
    std::vector<bool> needed(options_.size());
    const auto need = [&](Id id) { WithSupplier(id, [&](int maker) { needed[maker] = true; }); };
    std::ranges::for_each(layouts_.families().required(), need);
    std::vector<int> makers;
    for (int maker = static_cast<int>(needed.size()) - 1; maker >= 0; --maker) {
      if (!needed[maker]) continue;
      makers.push_back(maker);
      std::ranges::for_each(ProducerOf(maker).children, need);
    }
    std::ranges::sort(makers, {}, [&](int maker) { return std::pair(layouts_.AgeOf(maker), maker); });
    return makers;
  }

  // Adds the step of `first`, after those that it depends on.
  void Run(int first) {
    std::vector<int> stack = {first};
    while (!stack.empty()) {
      const int maker = stack.back();
      const size_t depth = stack.size();
      for (const Id child : ProducerOf(maker).children) {
        WithSupplier(child, [&](int supplier) {
          if (!made_[supplier]) stack.push_back(supplier);
        });
      }
      if (stack.size() > depth) continue;
      if (!made_[maker]) made_[maker] = Produce(ProducerOf(maker));
      stack.pop_back();
    }
  }

  // The buffer of the class of `producer`; of a tuple, that of its first result.
  int Produce(const Producer& producer) {
    Plan::Step step = {producer.term, {}, producer.children};
    for (const Id child : producer.children) step.operands.push_back(BufferOf(child));
    if (producer.term.kind == Kind::kResult) return step.operands[0] + static_cast<int>(producer.term.index);
    if (producer.term.kind == Kind::kView) {
      const int buffer = AddViews(step.operands[0], {producer.term.index}, producer.eclass);
      plan_.steps.back().children = producer.children;
      return buffer;
    }
    const ClassData& data = egraph_.data(producer.eclass);
    if (data.tuple == nullptr) return AddStep(std::move(step), data.type, producer.eclass);

    const auto first = static_cast<int>(plan_.buffers.size());
    for (uint32_t i = 0; i < data.tuple->results(); ++i) {
      const Id result = *egraph_.Lookup({Kind::kResult, i}, {producer.eclass});
      step.results.push_back(static_cast<int>(plan_.buffers.size()));
      plan_.buffers.push_back({egraph_.data(result).type, result, static_cast<int>(plan_.steps.size())});
    }
    plan_.steps.push_back(std::move(step));
    return first;
  }

  int AddStep(Plan::Step step, DataType type, Id eclass) {
    step.results = {static_cast<int>(plan_.buffers.size())};
    plan_.buffers.push_back({type, eclass, static_cast<int>(plan_.steps.size())});
    plan_.steps.push_back(std::move(step));
    return plan_.steps.back().results[0];
  }

  // The supplier of the class must have run.
  int BufferOf(Id id) {
    if (const auto found = buffers_.find(id); found != buffers_.end()) return found->second;
    const DataType type = egraph_.data(id).type;
    if (layouts_.families().IsAlwaysStored(id))
      return buffers_[id] = AddStep({*layouts_.families().StoredForm(id)}, type, id);
    const int maker = layouts_.SupplierOf(id, options_);
    const Route route = layouts_.RouteBetween(ProducerOf(maker).eclass, id);
    if (route.stored) return buffers_[id] = AddStep({*route.stored}, type, id);
    if (route.stops.empty()) return buffers_[id] = AddViews(*made_[maker], route.views, id);
    int buffer = *made_[maker];
    Id from = ProducerOf(maker).eclass;
    for (const Id stop : route.stops) {
      const Route leg = priced_.RouteBetween(std::exchange(from, stop), stop);
      if (!buffers_.contains(stop)) buffers_[stop] = AddViews(buffer, leg.views, stop);
      buffer = buffers_[stop];
    }
    return buffer;
  }

  // Leads from `buffer` to the class `to`.
  int AddViews(int buffer, absl::Span<const LayoutId> views, Id to) {
    for (const LayoutId view : views) {
      for (Layout& layout : priced_.StepsOf(to, view)) {
        buffer = AddStep({{Kind::kView, 0}, std::move(layout), {}, {buffer}}, egraph_.data(to).type, egraph::kNoId);
      }
    }
    if (!views.empty()) plan_.buffers[buffer].eclass = to;
    return buffer;
  }

  const PricedEGraph& priced_;
  const TensorEGraph& egraph_;
  const LayoutProblem& layouts_;
  const std::vector<int>& options_;
  std::vector<std::optional<int>> made_;  // By maker.
  absl::flat_hash_map<Id, int> buffers_;
  Plan plan_;
};

}  // namespace

absl::StatusOr<LayoutChoice> ChooseLayouts(const PricedEGraph& priced, const SupplySolver& solve,
                                           const Allowed& allowed) {
  const LayoutProblem layouts(priced, allowed);
  const Supply supply = solve(layouts.problem());
  if (supply.cost == kForbidden) return Unsupported("no choice of layouts can be written");
  Plan plan = Planner(priced, layouts, supply.options).MakePlan(priced.origins().source().roots.size());
  return LayoutChoice{std::move(plan), supply.is_optimal, supply.cost, supply.work};
}

}  // namespace untwist::internal
