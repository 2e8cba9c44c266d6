#include "extract/dag/improve.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace untwist::dag::internal {
namespace {

class Improver {
 public:
  Improver(const Instance& instance, std::vector<int> chosen, Budget& budget)
      : instance_(instance),
        budget_(budget),
        chosen_(std::move(chosen)),
        uses_(instance.classes()),
        marks_(instance.classes()) {
    for (const int root : instance.roots()) {
      if (uses_[root]++ == 0) Count(chosen_[root], 1);
    }
  }

  Nodes Run() && {
    constexpr int kMostPasses = 10;
    bool gained = true;
    for (int pass = 0; gained && pass < kMostPasses; ++pass) {
      gained = false;
      for (int eclass = 0; eclass < instance_.classes() && !budget_.IsOver(); ++eclass) {
        if (uses_[eclass] > 0 && instance_.end(eclass) - instance_.begin(eclass) > 1) gained |= Swap(eclass);
      }
    }
    return Needed(instance_, chosen_);
  }

 private:
  // Adds `step`, 1 or -1, to the uses of the children of `node`. Returns the cost of all that comes or goes with it.
  double Count(int node, int step) {
    double cost = 0;
    for (open_.assign(1, node); !open_.empty();) {
      const int next = open_.back();
      open_.pop_back();
      cost += instance_.cost(next);
      budget_.Spend(1);
      for (const int child : instance_.children(next)) {
        if ((uses_[child] += step) == (step > 0 ? 1 : 0)) open_.push_back(chosen_[child]);
      }
    }
    return cost;
  }

  bool Reaches(int node, int eclass) {
    ++mark_;
    for (open_.assign(1, node); !open_.empty();) {
      const int next = open_.back();
      open_.pop_back();
      budget_.Spend(1);
      for (const int child : instance_.children(next)) {
        if (child == eclass) return true;
        if (std::exchange(marks_[child], mark_) != mark_) open_.push_back(chosen_[child]);
      }
    }
    return false;
  }

  bool Swap(int eclass) {
    const int before = chosen_[eclass];
    double least = Count(before, -1);
    for (int node = instance_.begin(eclass); node < instance_.end(eclass) && !budget_.IsOver(); ++node) {
      if (node == before || instance_.cost(node) >= least) continue;
      const double cost = Count(node, 1);
      Count(node, -1);
      if (cost >= least || Reaches(node, eclass)) continue;
      least = cost;
      chosen_[eclass] = node;
    }
    Count(chosen_[eclass], 1);
    return chosen_[eclass] != before;
  }

  const Instance& instance_;
  Budget& budget_;
  std::vector<int> chosen_;
  std::vector<int> uses_;  // By class: the needed nodes that have it as a child, and one more for a root.
  std::vector<int64_t> marks_;
  int64_t mark_ = 0;
  Nodes open_;
};

}  // namespace

Nodes Improve(const Instance& instance, std::vector<int> chosen, Budget& budget) {
  return Improver(instance, std::move(chosen), budget).Run();
}

}  // namespace untwist::dag::internal
