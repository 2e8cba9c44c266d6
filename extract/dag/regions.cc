#include "extract/dag/regions.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace untwist::dag::internal {
namespace {

// Spreads from a needed class at random, up and down, until it holds `size` needed classes. `chosen` is by class.
std::vector<bool> Spread(const Instance& part, const std::vector<int>& chosen, int start, int size,
                         std::mt19937& random) {
  std::vector<bool> is_inside(part.classes());
  for (std::vector<int> rim = {start}; !rim.empty() && size > 0;) {
    std::swap(rim[random() % rim.size()], rim.back());
    const int eclass = rim.back();
    rim.pop_back();
    if (is_inside[eclass]) continue;
    is_inside[eclass] = true;
    if (chosen[eclass] != kNone) --size;
    for (const int user : part.users(eclass)) rim.push_back(part.class_of(user));
    for (int node = part.begin(eclass); node < part.end(eclass); ++node) {
      rim.insert(rim.end(), part.children(node).begin(), part.children(node).end());
    }
  }
  return is_inside;
}

}  // namespace

void Regions::Try(const Instance& part, Search& search, Nodes& choice) {
  std::vector<int> chosen(part.classes(), kNone);
  for (const int node : choice) chosen[part.class_of(node)] = node;
  const int start = part.class_of(choice[random_() % choice.size()]);
  const std::vector<bool> is_inside = Spread(part, chosen, start, static_cast<int>(size_), random_);
  std::vector<bool> keeps(part.nodes());
  for (int node = 0; node < part.nodes(); ++node) {
    const int eclass = part.class_of(node);
    keeps[node] = is_inside[eclass] || chosen[eclass] == kNone || chosen[eclass] == node;
  }
  search.budget.BeginStage(40 * part.size() + 100'000);
  // An answer of the same cost is taken too, so that the search drifts.
  const Search::Outcome outcome =
      search.Solve(Draft(part, keeps, part.roots()), part.CostOf(choice) + 1.001 * search.slack);
  size_ = std::clamp(size_ * (outcome.bound == outcome.cost ? 1.1 : 0.85), 2.0, part.classes() + 2.0);
  if (!outcome.answer) return;
  Nodes other = ChoiceFrom(part, *outcome.answer);
  if (part.CostOf(other) <= part.CostOf(choice)) choice = std::move(other);
}

}  // namespace untwist::dag::internal
