// The choice of layouts leaves out three kinds of graph: those with cyclic producers, those that compute a family more
// often than the input did, and those that take a View of a View. The bound is the optimum of an easier problem, in
// which each graph of any kind has a solution that costs no more than it does:
//
// - A family runs one producer, which may be cyclic.
// - If its readers want one class at most, that class costs the cheapest chain of Views from the producer.
// - Otherwise each class but the producer's costs only its cheapest last step. If r = Relu(x) is wanted both as it is
//   and transposed, the second costs a Transpose or another Relu, and the operand of that Relu is free.
//
// The last can be loose where a Transpose costs many times a Relu. A second problem, which is wider, follows that step
// to its operands in each family of few classes and dear Views.
#include "extract/choose/bound.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "extract/choose/needs.h"
#include "extract/choose/supply.h"

namespace untwist::internal {
namespace {

// A tiny constant ties all its users together. They pay shares of it if its price is below this part of the cost.
constexpr double kNegligible = 1e-4;

// The second problem is posed where the first leaves this part of the cost open, or has this few families.
constexpr double kGapWorthFollowing = 0.004;
constexpr size_t kFewFamilies = 64;
constexpr size_t kMostFollowedClasses = 4;

// Each family is a maker, whose option 0 is to stay idle. One more has the tiny constants, and then come those of the
// classes whose last step is followed.
class Relaxation {
 public:
  Relaxation(const PricedEGraph& priced, double cost, bool follows_steps)
      : priced_(priced),
        families_(priced.families()),
        needs_(families_, true),
        negligible_(kNegligible * cost),
        options_(families_.all().size()),
        wanted_(options_.size()),
        is_followed_(options_.size()),
        routes_(options_.size()),
        visits_(options_.size(), -1) {
    const int count = static_cast<int>(options_.size());
    for (int family = 0; family < count; ++family) ListOptions(family);
    for (int family = 0; follows_steps && family < count; ++family)
      is_followed_[family] = IsWorthFollowing(family, cost);
    for (const Id id : families_.required()) {
      if (!families_.IsAlwaysStored(id)) ++wanted_[families_.IndexOf(id)];
    }
    for (int family = 0; family < count; ++family) AddMaker(family);
    problem_.makers.push_back({{{}}});
    for (const Id id : families_.required()) {
      if (!IsPaidInShares(id)) problem_.goods[GoodOf(id)].is_required = true;
    }
    while (!unfollowed_.empty()) Follow();
    for (int family = 0; family < count; ++family) ForbidCycles(family);
  }

  const SupplyProblem& problem() const { return problem_; }

 private:
  bool IsPaidInShares(Id id) const { return families_.IsAlwaysStored(id) && priced_.PriceOfStoring(id) <= negligible_; }

  void ListOptions(int family) {
    const Family& own = families_.all()[family];
    for (const Producer& producer : own.producers) options_[family].push_back(&producer);
    for (const Producer& producer : own.cyclic) {
      if (!needs_.IsCircular(family, producer)) options_[family].push_back(&producer);
    }
    // On a cycle, a family may be computed from its own earlier result.
    if (!own.cyclic.empty()) wanted_[family] += 2;

    absl::flat_hash_map<int, int> most;  // By family: how many of its classes one option reads.
    absl::flat_hash_set<Id> constants;
    for (const Producer* producer : options_[family]) {
      for (const int read : producer->reads) most.try_emplace(read, 1);
      if (producer->reads.size() == producer->children.size()) continue;
      absl::flat_hash_map<int, int> classes;
      for (const Id child : Distinct(producer->children)) {
        if (families_.IsAlwaysStored(child)) {
          constants.insert(child);
        } else {
          const int read = families_.IndexOf(child);
          most[read] = std::max(most[read], ++classes[read]);
        }
      }
    }
    for (const auto& [read, classes] : most) wanted_[read] += classes;
    for (const Id constant : constants) ++constant_users_[constant];
  }

  void AddMaker(int family) {
    SupplyProblem::Maker maker = {{{needs_.IsNeeded(family) ? kForbidden : 0}}};
    for (const Producer* producer : options_[family]) {
      SupplyProblem::Option option = {priced_.PriceOf(*producer)};
      for (const Id child : Distinct(producer->children)) {
        if (IsPaidInShares(child)) {
          option.cost += std::floor(priced_.PriceOfStoring(child) / constant_users_.at(child));
        } else {
          option.needs.push_back(GoodOf(child));
        }
      }
      maker.options.push_back(std::move(option));
    }
    problem_.makers.push_back(std::move(maker));
  }

  bool IsWorthFollowing(int family, double cost) {
    const Members& members = families_.all()[family].members;
    const ClassData& data = priced_.egraph().data(members[0]);
    if (members.size() > kMostFollowedClasses || data.is_weight || data.tuple != nullptr) return false;
    const auto has_dear = [&](const std::vector<double>& prices) {
      return std::ranges::max(prices) > kGapWorthFollowing * cost;
    };
    return std::ranges::any_of(RoutesOf(family), has_dear);
  }

  int GoodOf(Id id) {
    const auto [found, is_new] = goods_.try_emplace(id, problem_.goods.size());
    if (!is_new) return found->second;
    if (families_.IsAlwaysStored(id)) {
      problem_.goods.push_back({{{static_cast<int>(options_.size()), {priced_.PriceOfStoring(id)}}}});
      return found->second;
    }
    const int family = families_.IndexOf(id);
    const Members& members = families_.all()[family].members;
    const std::vector<double> prices = PricesOf(id, family);
    SupplyProblem::Offer offer = {family, {kForbidden}};
    for (const Producer* producer : options_[family])
      offer.prices.push_back(prices[PlaceOf(producer->eclass, members)]);
    problem_.goods.push_back({{std::move(offer)}});
    if (is_followed_[family]) unfollowed_.push_back(id);
    return found->second;
  }

  static size_t PlaceOf(Id id, const Members& members) { return std::ranges::find(members, id) - members.begin(); }

  // The price of the route to each member from each member.
  const std::vector<std::vector<double>>& RoutesOf(int family) {
    const Members& members = families_.all()[family].members;
    while (routes_[family].size() < members.size()) {
      const Id to = members[routes_[family].size()];
      std::vector<double>& prices = routes_[family].emplace_back();
      for (const Id from : members) prices.push_back(priced_.RouteBetween(from, to).price);
    }
    return routes_[family];
  }

  // What the class costs, by the member that the family's producer gives.
  std::vector<double> PricesOf(Id id, int family) {
    const std::vector<std::vector<double>>& routes = RoutesOf(family);
    const size_t place = PlaceOf(id, families_.all()[family].members);
    std::vector<double> prices = routes[place];
    if (is_followed_[family]) return prices;
    if (wanted_[family] > 1) {
      prices[place] = kForbidden;
      double last_step = *std::ranges::min_element(prices);
      for (const Producer* producer : ProducersOf(id)) last_step = std::min(last_step, priced_.PriceOf(*producer));
      std::ranges::fill(prices, last_step);
      prices[place] = 0;
      return prices;
    }
    for (bool has_fallen = true; std::exchange(has_fallen, false);) {
      for (size_t via = 0; via < prices.size(); ++via) {
        for (size_t from = 0; from < prices.size(); ++from) {
          has_fallen |= routes[via][from] + prices[via] < prices[from];
          prices[from] = std::min(prices[from], routes[via][from] + prices[via]);
        }
      }
    }
    return prices;
  }

  std::vector<const Producer*> ProducersOf(Id id) const {
    const Family& family = families_.all()[families_.IndexOf(id)];
    std::vector<const Producer*> found;
    for (const std::vector<Producer>* producers : {&family.producers, &family.cyclic}) {
      for (const Producer& producer : *producers) {
        if (producer.eclass == id) found.push_back(&producer);
      }
    }
    return found;
  }

  static SupplyProblem::Offer FreeUnlessIdle(int maker, size_t options) {
    SupplyProblem::Offer offer = {maker, std::vector<double>(options)};
    offer.prices[0] = kForbidden;
    return offer;
  }

  // Gives a class a maker of its own, whose options are its last steps. Each needs the family's maker to run.
  void Follow() {
    const Id id = unfollowed_.back();
    unfollowed_.pop_back();
    SupplyProblem::Maker maker = {{{}}};
    const int family = families_.IndexOf(id);
    const Members& members = families_.all()[family].members;
    for (const Id from : members) {
      // Between two classes, the only View is the one that the family's producer offers.
      if (from != id && members.size() > 2)
        maker.options.push_back({priced_.RouteBetween(from, id).price, {GoodOf(from)}});
    }
    for (const Producer* producer : ProducersOf(id)) {
      SupplyProblem::Option& option = maker.options.emplace_back(SupplyProblem::Option{priced_.PriceOf(*producer)});
      if (producer->reads == std::vector{family}) continue;
      for (const Id child : Distinct(producer->children)) {
        // A family that is priced for one class must not be asked for another.
        if (families_.IsAlwaysStored(child)) continue;
        const int read = families_.IndexOf(child);
        if (is_followed_[read] || wanted_[read] > 1) option.needs.push_back(GoodOf(child));
      }
    }
    for (size_t option = 1; option < maker.options.size(); ++option) {
      maker.options[option].needs.push_back(static_cast<int>(problem_.goods.size()));
    }
    problem_.goods.push_back({{FreeUnlessIdle(family, options_[family].size() + 1)}});
    problem_.goods[goods_.at(id)].offers.push_back(
        FreeUnlessIdle(static_cast<int>(problem_.makers.size()), maker.options.size()));
    problem_.makers.push_back(std::move(maker));
  }

  // Of any families that a graph has, the first to be computed reads none of the others. Without that, x = Concat(a,
  // b), a = x[:n] and b = x[n:] would supply each other, and nothing before them would be paid for.
  void ForbidCycles(int family) {
    const size_t first_cyclic = families_.all()[family].producers.size();
    absl::flat_hash_map<std::vector<int>, int> goods;  // By what an option reads.
    for (size_t option = first_cyclic; option < options_[family].size(); ++option) {
      const std::vector<int>& reads = options_[family][option]->reads;
      const auto [found, is_new] = goods.try_emplace(reads, problem_.goods.size());
      if (is_new) problem_.goods.push_back(WayInto(Between(family, reads)));
      problem_.makers[family].options[option + 1].needs.push_back(found->second);
    }
  }

  // `family`, and those by way of which one of `reads` may read it. Ascending.
  std::vector<int> Between(int family, const std::vector<int>& reads) {
    const int visit = static_cast<int>(problem_.goods.size());
    std::vector<int> above = reads;
    for (size_t next = 0; next < above.size(); ++next) {
      if (above[next] <= family) continue;
      for (const Producer& producer : families_.all()[above[next]].producers) {
        for (const int read : producer.reads) {
          if (read > family && std::exchange(visits_[read], visit) != visit) above.push_back(read);
        }
      }
    }
    std::ranges::sort(above);
    std::vector<int> between = {family};
    for (const int other : above) {
      const auto leads_back = [&](const Producer& producer) { return ReadsAny(producer, between); };
      if (other > between.back() && std::ranges::any_of(families_.all()[other].producers, leads_back)) {
        between.push_back(other);
      }
    }
    return between;
  }

  static bool ReadsAny(const Producer& producer, const std::vector<int>& families) {
    return std::ranges::any_of(producer.reads, [&](int read) { return std::ranges::binary_search(families, read); });
  }

  // A free good, which each of `families` offers if it reads none of them.
  SupplyProblem::Good WayInto(const std::vector<int>& families) const {
    SupplyProblem::Good good;
    for (const int family : families) {
      std::vector<double>& prices = good.offers.emplace_back(SupplyProblem::Offer{family, {kForbidden}}).prices;
      for (const Producer* producer : options_[family])
        prices.push_back(ReadsAny(*producer, families) ? kForbidden : 0);
    }
    return good;
  }

  const PricedEGraph& priced_;
  const Families& families_;
  const Needs needs_;
  const double negligible_;
  std::vector<std::vector<const Producer*>> options_;     // By family: those that may be the first to compute it.
  std::vector<int> wanted_;                               // By family: how many of its classes may be wanted at once.
  std::vector<bool> is_followed_;                         // By family.
  std::vector<std::vector<std::vector<double>>> routes_;  // By family, once asked for.
  std::vector<int> visits_;                               // By family: the last good for which `Between` saw it.
  absl::flat_hash_map<Id, int> constant_users_;
  absl::flat_hash_map<Id, int> goods_;
  std::vector<Id> unfollowed_;  // Classes that have a good, and are yet to get a maker.
  SupplyProblem problem_;
};

}  // namespace

double LowerBound(const PricedEGraph& priced, double enough, const Deadline& deadline) {
  if (deadline.HasPassed()) return 0;
  const auto solve = [&](bool follows_steps) {
    return BoundSupply(Relaxation(priced, enough, follows_steps).problem(), enough, deadline);
  };
  double bound = solve(false);
  const double open = priced.families().all().size() <= kFewFamilies ? 0 : kGapWorthFollowing;
  if (bound < (1 - open) * enough && !deadline.HasPassed()) bound = std::max(bound, solve(true));
  // Prices are whole numbers, but shares of them are not, and add up with rounding.
  return bound == kForbidden ? 0 : std::round(bound * (1 - 1e-14));
}

}  // namespace untwist::internal
