#include "extract/choose/supply_encoding.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace untwist::internal {
namespace {

using Good = SupplyProblem::Good;
using Offer = SupplyProblem::Offer;

struct User {
  int maker;
  std::vector<bool> needs;  // By option.
};

// Each maker is a variable. So is a good that several share, or that several offer: which offer it takes, if any. All
// factors are then pairwise, however many users a value has, and the order of elimination finds the narrow way.
class Encoder {
 public:
  Encoder(const SupplyProblem& supply, const std::vector<Payment>& payments, const std::vector<int>& options)
      : supply_(supply) {
    std::vector<std::vector<User>> users(supply.goods.size());
    for (int maker = 0; maker < std::ssize(supply.makers); ++maker) AddMaker(maker, options[maker], users);
    std::vector<Good> goods = supply.goods;
    AddOutlets(goods);
    for (size_t good = 0; good < users.size(); ++good) AddGood(goods[good], users[good], payments[good]);
  }

  Encoding Finish() && { return {std::move(problem_), std::move(start_)}; }

 private:
  void AddMaker(int maker, int start, std::vector<std::vector<User>>& users) {
    const std::vector<SupplyProblem::Option>& options = supply_.makers[maker].options;
    AddVariable(options.size(), start);
    solver::Factor& own = problem_.factors.emplace_back(solver::Factor{{maker}, {}});
    own.costs.reserve(options.size());
    for (size_t option = 0; option < options.size(); ++option) {
      own.costs.push_back(options[option].cost);
      for (const int good : options[option].needs) {
        if (users[good].empty() || users[good].back().maker != maker) {
          users[good].push_back({maker, std::vector<bool>(options.size())});
        }
        users[good].back().needs[option] = true;
      }
    }
  }

  // Options that ask the same prices look alike to the maker's users. Where many do, a variable for the group stands
  // between, and takes the maker's place in its offers.
  void AddOutlets(std::vector<Good>& goods) {
    std::vector<std::vector<Offer*>> offers(supply_.makers.size());
    for (Good& good : goods) {
      for (Offer& offer : good.offers) offers[offer.maker].push_back(&offer);
    }
    std::vector<int> firsts;  // An option of each group.
    std::vector<int> groups;  // By option.
    for (int maker = 0; maker < std::ssize(offers); ++maker) {
      firsts.clear();
      groups.clear();
      for (int option = 0; option < problem_.domains[maker]; ++option) {
        const auto is_alike = [&](int other) {
          return std::ranges::all_of(offers[maker],
                                     [&](const Offer* o) { return o->prices[option] == o->prices[other]; });
        };
        groups.push_back(static_cast<int>(std::ranges::find_if(firsts, is_alike) - firsts.begin()));
        if (groups.back() == std::ssize(firsts)) firsts.push_back(option);
      }
      if (4 * firsts.size() > 3 * groups.size()) continue;
      const int outlet = AddVariable(firsts.size(), groups[start_[maker]]);
      std::vector<double> costs(groups.size() * firsts.size(), kForbidden);
      for (size_t option = 0; option < groups.size(); ++option) costs[option * firsts.size() + groups[option]] = 0;
      problem_.factors.push_back({{maker, outlet}, std::move(costs)});
      for (Offer* offer : offers[maker]) {
        Offer grouped = {outlet};
        for (const int option : firsts) grouped.prices.push_back(offer->prices[option]);
        *offer = std::move(grouped);
      }
    }
  }

  void AddGood(const Good& good, const std::vector<User>& users, Payment payment) {
    if (!good.is_required && users.empty()) return;
    if (good.offers.size() > 1) return AddShared(good, users);
    const Offer& offer = good.offers[0];
    if (std::ranges::all_of(offer.prices, [](double price) { return price == 0; })) return;
    const auto always = [](const User& user) { return std::ranges::find(user.needs, false) == user.needs.end(); };
    if (good.is_required || std::ranges::any_of(users, always)) {
      problem_.factors.push_back({{offer.maker}, offer.prices});
    } else if (payment == Payment::kOnce && IsShared(good, static_cast<int>(users.size()))) {
      AddShared(good, users);
    } else {
      std::vector<double> prices = offer.prices;
      for (double& price : prices) price /= payment == Payment::kEachAShare ? static_cast<double>(users.size()) : 1;
      for (const User& user : users) Charge(user.maker, user.needs, offer.maker, prices);
    }
  }

  void AddShared(const Good& good, const std::vector<User>& users) {
    const auto starts_needing = [&](const User& user) { return user.needs[start_[user.maker]]; };
    const bool wanted = good.is_required || std::ranges::any_of(users, starts_needing);
    const size_t values = good.offers.size() + 1;  // 0 is no offer.
    const int variable = AddVariable(values, wanted ? &BestOffer(good, start_) - good.offers.data() + 1 : 0);
    std::vector<double> unless_supplied(values);
    unless_supplied[0] = kForbidden;
    if (good.is_required) problem_.factors.push_back({{variable}, unless_supplied});
    for (const User& user : users) Charge(user.maker, user.needs, variable, unless_supplied);
    for (size_t i = 0; i < good.offers.size(); ++i) {
      std::vector<bool> taken(values);
      taken[i + 1] = true;
      Charge(variable, taken, good.offers[i].maker, good.offers[i].prices);
    }
  }

  int AddVariable(size_t values, int64_t start) {
    problem_.domains.push_back(static_cast<int>(values));
    start_.push_back(static_cast<int>(start));
    return static_cast<int>(start_.size() - 1);
  }

  // Where `first` has a value that is marked in `when`, adds the price of the value of `second`.
  void Charge(int first, const std::vector<bool>& when, int second, const std::vector<double>& prices) {
    const auto [found, is_new] = pairs_.try_emplace({first, second}, problem_.factors.size());
    if (is_new) problem_.factors.push_back({{first, second}, std::vector<double>(when.size() * prices.size())});
    std::vector<double>& costs = problem_.factors[found->second].costs;
    for (size_t row = 0; row < when.size(); ++row) {
      for (size_t column = 0; when[row] && column < prices.size(); ++column) {
        costs[row * prices.size() + column] += prices[column];
      }
    }
  }

  const SupplyProblem& supply_;
  solver::Problem problem_;
  std::vector<int> start_;
  absl::flat_hash_map<std::pair<int, int>, size_t> pairs_;  // The factor over each pair of variables.
};

}  // namespace

Encoding Encode(const SupplyProblem& supply, const std::vector<Payment>& payments, const std::vector<int>& options) {
  return Encoder(supply, payments, options).Finish();
}

bool IsShared(const Good& good, int users) {
  const auto has_price = [](double price) { return price != 0 && price != kForbidden; };
  return good.offers.size() > 1 ||
         (users > 1 && !good.is_required && std::ranges::any_of(good.offers[0].prices, has_price));
}

}  // namespace untwist::internal
