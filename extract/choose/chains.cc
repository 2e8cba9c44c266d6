#include "extract/choose/chains.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace untwist::internal {
namespace {

// A layout of more factors first gets the steps that join the most of them.
constexpr int kMostFactorsSearched = 8;
constexpr int kMostBlocks = 5;
constexpr int kMostChainsPriced = 64;

// An order of factors, each named by its place in the result. Its *runs* are the stretches that count up by 1.
using Order = Ints;

Ints StartsOfRuns(const Order& order) {
  Ints starts;
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    if (i == 0 || order[i] != order[i - 1] + 1) starts.push_back(i);
  }
  return starts;
}

int RunsOf(const Order& order) { return static_cast<int>(StartsOfRuns(order).size()); }

// The orders with fewer runs that one Transpose of up to `blocks` axes gives, without cutting a run. Fewest runs first.
std::vector<Order> StepsFrom(const Order& order, int blocks) {
  const Ints starts = StartsOfRuns(order);
  std::vector<Order> steps;
  for (int count = 2; count <= blocks && count <= std::ssize(starts); ++count) {
    std::vector<char> is_cut(starts.size(), 0);
    std::fill_n(is_cut.begin(), count, 1);
    do {
      Ints cuts;
      for (size_t run = 0; run < starts.size(); ++run) {
        if (is_cut[run] != 0) cuts.push_back(starts[run]);
      }
      cuts.push_back(std::ssize(order));
      for (Ints perm = Iota(count); std::ranges::next_permutation(perm).found;) {
        if (RunsOf(perm) < count) continue;  // Fewer blocks give the same.
        Order next;
        for (const int64_t block : perm)
          next.insert(next.end(), order.begin() + cuts[block], order.begin() + cuts[block + 1]);
        if (RunsOf(next) < std::ssize(starts)) steps.push_back(std::move(next));
      }
    } while (std::prev_permutation(is_cut.begin() + 1, is_cut.end()));
  }
  std::ranges::stable_sort(steps, {}, RunsOf);
  return steps;
}

class ChainSearch {
 public:
  ChainSearch(const Layout& layout, int max_rank, absl::FunctionRef<double(const Layout&)> price)
      : sizes_(Permute(layout.sizes(), layout.perm())),
        path_{InversePerm(layout.perm())},
        max_rank_(max_rank),
        price_(price) {}

  std::vector<Layout> Run() && {
    while (RunsOf(path_.back()) > std::max(kMostFactorsSearched, max_rank_)) {
      std::vector<Order> steps = StepsFrom(path_.back(), std::min(max_rank_, kMostBlocks - 1));
      if (steps.empty()) return {};
      path_.push_back(std::move(steps[0]));
    }
    for (int length = 1; best_.empty() && length < kMostFactorsSearched; ++length) Extend(length);
    return std::move(best_);
  }

 private:
  void Extend(int length) {
    const int runs = RunsOf(path_.back());
    // A step of n axes joins at most n - 1 pairs of runs.
    if (runs > 1 + length * (max_rank_ - 1) || priced_ >= kMostChainsPriced) return;
    for (Order& next : length == 1 ? std::vector<Order>(1, Iota(std::ssize(sizes_)))
                                   : StepsFrom(path_.back(), std::min(max_rank_, kMostBlocks))) {
      path_.push_back(std::move(next));
      length == 1 ? Consider() : Extend(length - 1);
      path_.pop_back();
    }
  }

  void Consider() {
    ++priced_;
    std::vector<Layout> chain;
    double price = 0;
    for (size_t i = 1; i < path_.size(); ++i) {
      chain.push_back(Layout::Transposing(Permute(sizes_, path_[i - 1]), Permute(InversePerm(path_[i - 1]), path_[i])));
      price += price_(chain.back());
    }
    if (price >= best_price_) return;
    best_price_ = price;
    best_ = std::move(chain);
  }

  Shape sizes_;  // By name.
  std::vector<Order> path_;
  int max_rank_;
  absl::FunctionRef<double(const Layout&)> price_;
  int priced_ = 0;
  std::vector<Layout> best_;
  double best_price_ = std::numeric_limits<double>::infinity();
};

}  // namespace

std::vector<Layout> ChainOf(const Layout& layout, int max_rank, absl::FunctionRef<double(const Layout&)> price) {
  return ChainSearch(layout, max_rank, price).Run();
}

}  // namespace untwist::internal
