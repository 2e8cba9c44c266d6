// The problem that both stages of extraction pose: makers choose options, options need goods, and a good is paid for
// once however many need it.
//
// For y = Add(a, b), the maker of y has an option for each layout in which it can add. The transposed one needs the
// goods "a transposed" and "b transposed". The maker of a offers the first for nothing under its own transposed option,
// and for the price of a Transpose under the other.
#pragma once

#include <functional>
#include <vector>

#include "extract/solver/deadline.h"
#include "extract/solver/solve.h"

namespace untwist::internal {

using solver::kForbidden;

// Added to the price of whatever the input did not have, so that ties go to the input. Prices are whole numbers.
inline constexpr double kTieBreak = 0x1p-20;

// Added to a Transpose or Reshape that is at no boundary of fusions, so that among equals it goes to one.
inline constexpr double kOffBoundary = 0x1p-12;

struct SupplyProblem {
  struct Option {
    double cost = 0;
    std::vector<int> needs;  // Goods.
  };

  struct Maker {
    std::vector<Option> options;
    int start = 0;  // The solution is no worse than these options together.
  };

  // What a maker asks for a good, under each of its options. kForbidden where it cannot supply it.
  struct Offer {
    int maker;
    std::vector<double> prices;
  };

  struct Good {
    std::vector<Offer> offers;
    bool is_required = false;
  };

  std::vector<Maker> makers;
  std::vector<Good> goods;
};

struct Supply {
  std::vector<int> options;  // By maker.
  double cost;               // kForbidden if there is no solution.
  double lower_bound;
  bool is_optimal;
  int64_t work = 0;  // In the unit of solver::Budget.
};

// The cheapest options, or within the solver's budget the cheapest that it finds.
Supply SolveSupply(const SupplyProblem& problem, const solver::Deadline& deadline = solver::Deadline());

// Only the lower bound, which no work goes into raising past `enough`.
double BoundSupply(const SupplyProblem& problem, double enough, const solver::Deadline& deadline);

using SupplySolver = std::function<Supply(const SupplyProblem&)>;

// The cheapest offer of `good` when the makers have taken `options`.
const SupplyProblem::Offer& BestOffer(const SupplyProblem::Good& good, const std::vector<int>& options);

}  // namespace untwist::internal
