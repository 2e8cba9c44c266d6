// A variable for each layout of a much-used value would make the problem too wide. So users first pay shares, which
// gives a lower bound, and only the goods that this gets too cheaply are then paid for exactly.
#include "extract/choose/supply.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "extract/choose/supply_encoding.h"
#include "extract/solver/work.h"

namespace untwist::internal {
namespace {

using Good = SupplyProblem::Good;
using Offer = SupplyProblem::Offer;

// A maker with no more shared goods than this has them all paid for exactly from the start.
constexpr int kFewGoods = 4;
constexpr int kMostRefinements = 6;

// What a narrowed problem keeps. A BatchNormalization has five needs.
constexpr int kFewOptions = 16;
constexpr size_t kFewNeeds = 5;

// A part of the problem that can often be solved exactly where the whole cannot, if that differs from the whole. A
// maker keeps its first options, which are nearest to the input, and loses those that need more goods than its start.
// In a DenseNet, each Concat of the last one and a new part is also a Concat of all parts so far, which ties them all.
std::optional<SupplyProblem> Narrowed(SupplyProblem problem) {
  bool has_any = false;
  for (SupplyProblem::Maker& maker : problem.makers) {
    const size_t most = std::max(kFewNeeds, maker.options[maker.start].needs.size());
    for (int option = 0; option < std::ssize(maker.options); ++option) {
      if (option <= std::max(kFewOptions, maker.start) && maker.options[option].needs.size() <= most) continue;
      has_any |= std::exchange(maker.options[option], {kForbidden}).cost != kForbidden;
    }
  }
  return has_any ? std::optional(std::move(problem)) : std::nullopt;
}

class Refinement {
 public:
  Refinement(const SupplyProblem& supply, const solver::Deadline& deadline)
      : supply_(supply), deadline_(deadline), payments_(supply.goods.size(), Payment::kOnce) {
    for (const SupplyProblem::Maker& maker : supply.makers) best_.options.push_back(maker.start);
    best_.cost = CostOf(best_.options);
    RelaxCrowdedGoods();
    PayExactlyFor(best_.options);
  }

  Supply Choose() && {
    const std::optional<bool> is_optimal = Refine(kForbidden);
    if (is_optimal == true || deadline_.HasPassed()) return Finish(is_optimal == true);
    if (const std::optional<SupplyProblem> narrow = Narrowed(supply_)) {
      const Supply other = Refinement(*narrow, deadline_).Choose();
      best_.work += other.work;
      Consider(other.options);
    } else if (!is_optimal.has_value()) {
      std::ranges::replace(payments_, Payment::kEachAShare, Payment::kEachInFull);
      Solve();
    }
    return Finish(best_.lower_bound >= best_.cost);
  }

  double Bound(double enough) && {
    Refine(enough);
    return best_.lower_bound;
  }

 private:
  // Raises the bound towards `enough`. If it ends on a solution that pays no shares: whether that is optimal.
  std::optional<bool> Refine(double enough) {
    for (int refinement = 0; refinement < kMostRefinements; ++refinement) {
      const solver::Solution relaxed = Solve();
      best_.lower_bound = std::max(best_.lower_bound, relaxed.lower_bound);
      if (relaxed.cost == kForbidden || !PayExactlyFor(relaxed.values)) return relaxed.optimal;
      if (!relaxed.optimal || best_.lower_bound >= enough || deadline_.HasPassed()) break;
    }
    return std::nullopt;
  }

  void RelaxCrowdedGoods() {
    std::vector<int> users(supply_.goods.size());
    std::vector<const SupplyProblem::Maker*> last_user(users.size());
    for (const SupplyProblem::Maker& maker : supply_.makers) {
      for (const SupplyProblem::Option& option : maker.options) {
        for (const int good : option.needs) users[good] += std::exchange(last_user[good], &maker) != &maker;
      }
    }
    std::vector<std::vector<size_t>> shared(supply_.makers.size());
    for (size_t i = 0; i < users.size(); ++i) {
      const Good& good = supply_.goods[i];
      if (good.offers.size() == 1 && IsShared(good, users[i])) shared[good.offers[0].maker].push_back(i);
    }
    for (const std::vector<size_t>& goods : shared) {
      if (goods.size() <= kFewGoods) continue;
      for (const size_t good : goods) payments_[good] = Payment::kEachAShare;
    }
  }

  // What each good costs under `options`: 0 if it is not needed.
  std::vector<double> Bills(const std::vector<int>& options) const {
    std::vector<double> bills(supply_.goods.size());
    const auto bill = [&](size_t good) {
      const Offer& offer = BestOffer(supply_.goods[good], options);
      bills[good] = offer.prices[options[offer.maker]];
    };
    for (size_t good = 0; good < bills.size(); ++good) {
      if (supply_.goods[good].is_required) bill(good);
    }
    for (size_t maker = 0; maker < options.size(); ++maker) {
      std::ranges::for_each(supply_.makers[maker].options[options[maker]].needs, bill);
    }
    return bills;
  }

  double CostOf(const std::vector<int>& options) const {
    double cost = 0;
    for (const double bill : Bills(options)) cost += bill;
    for (size_t maker = 0; maker < options.size(); ++maker) cost += supply_.makers[maker].options[options[maker]].cost;
    return cost;
  }

  // Returns whether any of the goods that `options` buy was paid for in shares.
  bool PayExactlyFor(const std::vector<int>& options) {
    const std::vector<double> bills = Bills(options);
    bool any = false;
    for (size_t good = 0; good < bills.size(); ++good) {
      if (bills[good] > 0) any |= std::exchange(payments_[good], Payment::kOnce) != Payment::kOnce;
    }
    return any;
  }

  // Also keeps the options if they are the best so far.
  solver::Solution Solve() {
    const Encoding encoding = Encode(supply_, payments_, best_.options);
    solver::Solution solution =
        solver::Solve(encoding.problem, encoding.start, solver::BudgetFor(encoding.problem, &deadline_));
    best_.work += solution.work;
    solution.values.resize(supply_.makers.size());
    Consider(solution.values);
    return solution;
  }

  void Consider(const std::vector<int>& options) {
    if (const double cost = CostOf(options); cost < best_.cost) {
      best_.options = options;
      best_.cost = cost;
    }
  }

  Supply Finish(bool is_optimal) {
    best_.is_optimal = is_optimal;
    best_.lower_bound = is_optimal ? best_.cost : best_.lower_bound;
    return std::move(best_);
  }

  const SupplyProblem& supply_;
  const solver::Deadline& deadline_;
  std::vector<Payment> payments_;
  Supply best_ = {};
};

}  // namespace

Supply SolveSupply(const SupplyProblem& problem, const solver::Deadline& deadline) {
  return Refinement(problem, deadline).Choose();
}

double BoundSupply(const SupplyProblem& problem, double enough, const solver::Deadline& deadline) {
  return Refinement(problem, deadline).Bound(enough);
}

const Offer& BestOffer(const Good& good, const std::vector<int>& options) {
  return *std::ranges::min_element(good.offers, {},
                                   [&](const Offer& offer) { return offer.prices[options[offer.maker]]; });
}

}  // namespace untwist::internal
