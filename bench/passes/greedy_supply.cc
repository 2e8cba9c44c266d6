#include "bench/passes/greedy_supply.h"

#include <algorithm>
#include <utility>

namespace untwist::internal {
namespace {

using Offer = SupplyProblem::Offer;

// Keeps the cost of a tree finite, however often it doubles.
constexpr double kDearestTree = 1e200;

int Cheapest(const std::vector<double>& costs) {
  return static_cast<int>(std::ranges::min_element(costs) - costs.begin());
}

// For each maker and option, how much more its tree costs than that of the maker's best option. Trees double at every
// residual connection, so what they have in common is kept apart, lest it round away their differences.
std::vector<std::vector<double>> TreeExcesses(const SupplyProblem& problem) {
  std::vector<std::vector<double>> excesses;
  std::vector<double> best_trees;
  for (const SupplyProblem::Maker& maker : problem.makers) {
    std::vector<double> common(maker.options.size());
    std::vector<double> own = {kForbidden};
    const auto excess = [&](size_t a, size_t b) { return (common[a] - common[b]) + (own[a] - own[b]); };
    size_t best = 0;
    for (size_t option = 1; option < maker.options.size(); ++option) {
      own.push_back(maker.options[option].cost);
      for (const int good : maker.options[option].needs) {
        const Offer& offer = problem.goods[good].offers[0];
        double cheapest = kForbidden;
        for (size_t i = 0; i < offer.prices.size(); ++i) {
          cheapest = std::min(cheapest, excesses[offer.maker][i] + offer.prices[i]);
        }
        common[option] += best_trees[offer.maker];
        own[option] += cheapest;
      }
      if (own[option] < kForbidden && (best == 0 || excess(option, best) < 0)) best = option;
    }
    best_trees.push_back(std::min(common[best] + own[best], kDearestTree));
    std::vector<double>& row = excesses.emplace_back(own.size(), kForbidden);
    for (size_t option = 1; best != 0 && option < row.size(); ++option) row[option] = excess(option, best);
  }
  return excesses;
}

// A choice of options in which only what is needed is paid for. Each good keeps the maker that it starts with.
class Descent {
 public:
  // A maker that the input does not need stands by with its cheapest tree.
  explicit Descent(const SupplyProblem& problem)
      : problem_(problem), goods_of_(problem.makers.size()), demand_(problem.goods.size()), sold_(goods_of_.size()) {
    for (const SupplyProblem::Maker& maker : problem.makers) options_.push_back(maker.start);
    for (const SupplyProblem::Good& good : problem.goods) {
      offers_.push_back(&BestOffer(good, options_));
      goods_of_[offers_.back()->maker].push_back(static_cast<int>(offers_.size() - 1));
    }
    const std::vector<std::vector<double>> excesses = TreeExcesses(problem);
    for (size_t maker = 0; maker < options_.size(); ++maker) {
      if (options_[maker] == 0) options_[maker] = Cheapest(excesses[maker]);
    }
  }

  Supply Run() && {
    double cost = 0;
    for (int good = 0; good < std::ssize(problem_.goods); ++good) {
      if (problem_.goods[good].is_required) cost += Demand({good}, 1);
    }
    for (bool improved = cost < kForbidden; std::exchange(improved, false);) {
      for (int maker = 0; maker < std::ssize(options_); ++maker) {
        const double saved = sold_[maker] > 0 ? Improve(maker) : 0;
        improved |= saved > 0;
        cost -= saved;
      }
    }
    for (size_t maker = 0; maker < options_.size(); ++maker) {
      if (sold_[maker] == 0) options_[maker] = 0;
    }
    return {std::move(options_), cost, 0, false};
  }

 private:
  // Raises or lowers the demand for `goods` by one. Returns the price of all that starts or stops being made.
  double Demand(std::vector<int> goods, int step) {
    const auto toggles = [&](int& count) { return (count += step) == (step > 0 ? 1 : 0); };
    double price = 0;
    while (!goods.empty()) {
      const int good = goods.back();
      goods.pop_back();
      if (!toggles(demand_[good])) continue;
      const int maker = offers_[good]->maker;
      price += offers_[good]->prices[options_[maker]];
      if (!toggles(sold_[maker])) continue;
      const SupplyProblem::Option& option = problem_.makers[maker].options[options_[maker]];
      price += option.cost;
      goods.insert(goods.end(), option.needs.begin(), option.needs.end());
    }
    return price;
  }

  // Gives a working maker another option, and returns what that saves.
  double Switch(int maker, int to) {
    const int from = std::exchange(options_[maker], to);
    const std::vector<SupplyProblem::Option>& options = problem_.makers[maker].options;
    double added = options[to].cost + Demand(options[to].needs, 1);
    double removed = options[from].cost + Demand(options[from].needs, -1);
    for (const int good : goods_of_[maker]) {
      if (demand_[good] == 0) continue;
      added += offers_[good]->prices[to];
      removed += offers_[good]->prices[from];
    }
    return removed - added;
  }

  // A saving below one unit is only a tie being broken.
  double Improve(int maker) {
    double total = 0;
    for (int option = 1; option < std::ssize(problem_.makers[maker].options); ++option) {
      const int kept = options_[maker];
      if (const double saved = Switch(maker, option); saved > 0.5) {
        total += saved;
      } else {
        Switch(maker, kept);
      }
    }
    return total;
  }

  const SupplyProblem& problem_;
  std::vector<int> options_;                // By maker.
  std::vector<const Offer*> offers_;        // By good.
  std::vector<std::vector<int>> goods_of_;  // By maker.
  std::vector<int> demand_;                 // By good: how many need it.
  std::vector<int> sold_;                   // By maker: how many of its goods are needed.
};

}  // namespace

Supply SolveBottomUp(const SupplyProblem& problem) {
  std::vector<std::vector<double>> bids = TreeExcesses(problem);
  std::vector<std::vector<const Offer*>> wanted(problem.makers.size());
  std::vector<bool> is_wanted(problem.goods.size());
  const auto want = [&](int good) {
    const Offer& offer = problem.goods[good].offers[0];
    if (!is_wanted[good]) wanted[offer.maker].push_back(&offer);
    is_wanted[good] = true;
  };
  for (int good = 0; good < std::ssize(problem.goods); ++good) {
    if (problem.goods[good].is_required) want(good);
  }
  // Where the goods of one maker prefer different options, it takes the best for them together.
  Supply supply = {std::vector<int>(problem.makers.size()), 0, 0, false};
  for (int maker = static_cast<int>(wanted.size()) - 1; maker >= 0; --maker) {
    if (wanted[maker].empty()) continue;
    for (const Offer* offer : wanted[maker]) {
      std::ranges::transform(bids[maker], offer->prices, bids[maker].begin(), std::plus());
    }
    const int option = supply.options[maker] = Cheapest(bids[maker]);
    supply.cost += problem.makers[maker].options[option].cost;
    for (const Offer* offer : wanted[maker]) supply.cost += offer->prices[option];
    std::ranges::for_each(problem.makers[maker].options[option].needs, want);
  }
  return supply;
}

Supply SolveByDescent(const SupplyProblem& problem) { return Descent(problem).Run(); }

}  // namespace untwist::internal
