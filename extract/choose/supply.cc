// A variable for each layout of a much-used value would make the problem too wide. So users first pay shares, which
// gives a lower bound, and only the goods that this gets too cheaply are then paid for exactly.
#include "extract/choose/supply.h"

#include <algorithm>
#include <utility>

#include "extract/choose/supply_encoding.h"
#include "extract/solver/work.h"

namespace untwist::internal {
namespace {

using solver::IfWide;
using Good = SupplyProblem::Good;
using Offer = SupplyProblem::Offer;

// A maker with no more shared goods than this has them all paid for exactly from the start.
constexpr size_t kFewGoods = 4;
constexpr int kMostRefinements = 6;

// What a narrowed problem keeps. A BatchNormalization has five needs.
constexpr int kFewOptions = 16;
constexpr size_t kFewNeeds = 5;

// A part of the problem that can often be solved exactly where the whole cannot. A maker keeps the option that it has
// `taken` and its first ones, which are nearest to the input, and loses those that need more goods than its start. In a
// DenseNet, each Concat of the last one and a new part is also a Concat of all parts so far, which ties them all.
SupplyProblem Narrowed(SupplyProblem problem, const std::vector<int>& taken) {
  for (size_t index = 0; index < taken.size(); ++index) {
    auto& [options, start] = problem.makers[index];
    const size_t most = std::max(kFewNeeds, options[start].needs.size());
    for (int option = 0; option < std::ssize(options); ++option) {
      const bool is_near = option <= std::max(kFewOptions, start) && options[option].needs.size() <= most;
      if (!is_near && option != taken[index]) options[option] = {kForbidden};
    }
  }
  return problem;
}

class Refinement {
 public:
  Refinement(const SupplyProblem& supply, const solver::Deadline& deadline)
      : supply_(supply), deadline_(deadline), payments_(supply.goods.size(), Payment::kOnce) {
    for (const SupplyProblem::Maker& maker : supply.makers) best_.options.push_back(maker.start);
    best_.cost = CostOf(best_.options);
    RelaxCrowdedGoods(kFewGoods, Payment::kEachAShare);
  }

  Supply Choose() && {
    if (Refine(kForbidden, IfWide::kLeave)) return Finish(true);
    if (deadline_.HasPassed()) return Finish(false);
    // Without a variable for each good, the problem is far narrower, and a step of local search can move a Transpose.
    RelaxCrowdedGoods(0, Payment::kEachInFull);
    Solve(Narrowed(supply_, best_.options), IfWide::kImprove);
    if (best_.cost == kForbidden) Solve(supply_, IfWide::kImprove);
    return Finish(best_.lower_bound >= best_.cost);
  }

  double Bound(double enough) && {
    Refine(enough, IfWide::kBound);
    return best_.lower_bound;
  }

 private:
  // Raises the bound towards `enough`. Returns whether it has found the optimum.
  bool Refine(double enough, IfWide if_wide) {
    for (int refinement = 0; refinement < kMostRefinements; ++refinement) {
      const solver::Solution relaxed = Solve(supply_, if_wide);
      best_.lower_bound = std::max(best_.lower_bound, relaxed.lower_bound);
      if (relaxed.cost == kForbidden || !PayExactlyFor(relaxed.values)) return relaxed.optimal;
      if (!relaxed.optimal || best_.lower_bound >= enough || deadline_.HasPassed()) break;
    }
    return false;
  }

  // Sets how the shared goods of each maker that has more than a `few` are paid for, but for those that are bought.
  void RelaxCrowdedGoods(size_t few, Payment payment) {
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
      if (goods.size() <= few) continue;
      for (const size_t good : goods) payments_[good] = payment;
    }
    PayExactlyFor(best_.options);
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
  solver::Solution Solve(const SupplyProblem& problem, IfWide if_wide) {
    Encoding encoding = Encode(problem, payments_, best_.options);
    const solver::Budget budget = solver::BudgetFor(encoding.problem, &deadline_);
    solver::Solution solution = solver::Solve(std::move(encoding.problem), encoding.start, budget, if_wide);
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
