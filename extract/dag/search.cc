#include "extract/dag/search.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "extract/dag/bound.h"
#include "extract/dag/improve.h"
#include "extract/dag/shrink.h"

namespace untwist::dag::internal {
namespace {

using Outcome = Search::Outcome;

// Each level holds a copy of what is left of the instance.
constexpr int kDeepest = 500;

// Follows the nodes that the bound has paid for.
Nodes Guess(const Instance& part, const Bound& bound, Budget& budget) {
  std::vector<double> costs = bound.left;
  for (int node = 0; node < part.nodes(); ++node) costs[node] += part.cost(node) / 64;
  return Improve(part, Derive(part, costs, Combine::kShare).best, budget);
}

// The class that is not a root and whose sharing matters most, or kNone.
int ClassToDecide(const Instance& part, const Bound& bound, const Nodes& guess) {
  std::vector<double> scores(part.classes());
  for (int node = 0; node < part.nodes(); ++node) {
    for (const int child : part.children(node)) scores[child] += bound.left[node] > 0 ? 0.25 : 1;
  }
  for (int eclass = 0; eclass < part.classes(); ++eclass) scores[eclass] *= bound.heights[eclass];
  for (const int node : guess) scores[part.class_of(node)] *= 4;
  for (const int root : part.roots()) scores[root] = -1;
  const auto best = std::ranges::max_element(scores);
  return *best < 0 ? kNone : static_cast<int>(best - scores.begin());
}

// Two instances, one of which has the optimum. The one that holds `guess` is first.
std::vector<Draft> Branches(const Instance& part, std::vector<bool> keeps, const Bound& bound, const Nodes& guess) {
  std::vector<Draft> drafts;
  if (const int eclass = ClassToDecide(part, bound, guess); eclass != kNone) {
    drafts.emplace_back(part, keeps, part.roots()).roots.push_back(eclass);
    std::fill(keeps.begin() + part.begin(eclass), keeps.begin() + part.end(eclass), false);
    drafts.emplace_back(part, keeps, part.roots());
    if (std::ranges::none_of(guess, [&](int node) { return part.class_of(node) == eclass; })) {
      std::swap(drafts[0], drafts[1]);
    }
    return drafts;
  }
  const auto rivals = [&](int node) { return part.end(part.class_of(node)) - part.begin(part.class_of(node)); };
  const int node = *std::ranges::max_element(guess, {}, rivals);
  std::vector<bool> alone = keeps;
  std::fill_n(alone.begin() + part.begin(part.class_of(node)), rivals(node), false);
  alone[node] = keeps[node];
  keeps[node] = false;
  drafts.emplace_back(part, alone, part.roots());
  drafts.emplace_back(part, keeps, part.roots());
  return drafts;
}

Outcome SolveBounded(Search& search, const Instance& part, const Bound& bound, double ceiling) {
  Outcome best = {std::nullopt, ceiling, ceiling};
  const auto is_hopeless = [&](double cost) { return cost > best.cost - search.slack; };
  if (is_hopeless(bound.value)) return best;
  const Nodes guess = Guess(part, bound, search.budget);
  if (const double cost = part.CostOf(guess); !is_hopeless(cost)) best = {guess, cost, cost};
  if (is_hopeless(bound.value)) return best;
  if (search.depth >= kDeepest || search.budget.IsStageOver()) return {std::move(best.answer), best.cost, bound.value};

  const std::vector<double> bounds = BoundsWith(part, bound);
  search.budget.Spend(3 * part.size());
  std::vector<bool> keeps(part.nodes());
  for (int node = 0; node < part.nodes(); ++node) keeps[node] = !is_hopeless(bounds[node]);
  std::vector<Draft> drafts;
  if (std::count(keeps.begin(), keeps.end(), false) * 10 > part.nodes()) {
    drafts.emplace_back(part, keeps, part.roots());
  } else {
    drafts = Branches(part, std::move(keeps), bound, guess);
  }
  for (Draft& draft : drafts) {
    if (is_hopeless(bound.value)) break;
    if (search.budget.IsStageOver()) return {std::move(best.answer), best.cost, bound.value};
    ++search.depth;
    Outcome outcome = search.Solve(std::move(draft), best.cost);
    --search.depth;
    best.bound = std::min(best.bound, std::max(outcome.bound, bound.value));
    if (!outcome.answer) continue;
    best.answer = std::move(outcome.answer);
    best.cost = outcome.cost;
  }
  if (is_hopeless(best.bound)) best.bound = best.cost;
  return best;
}

}  // namespace

Outcome Search::Solve(const Instance& part, double ceiling) {
  return SolveBounded(*this, part, Ascend(part, budget), ceiling);
}

Outcome Search::Solve(Draft draft, double ceiling) {
  const std::optional<Shrunk> shrunk = Shrink(std::move(draft), budget);
  if (!shrunk) return {std::nullopt, ceiling, ceiling};
  std::vector<Bound> bounds;
  double least = shrunk->paid;
  for (const Shrunk::Part& part : shrunk->parts) {
    if (least > ceiling - slack) break;
    least += bounds.emplace_back(Ascend(part.instance, budget)).value;
  }
  if (least > ceiling - slack) return {std::nullopt, ceiling, ceiling};

  // `cost` has the answers so far, and the bounds of the parts to come.
  std::vector<Nodes> answers;
  double cost = least;
  bool is_exact = true;
  for (size_t i = 0; i < bounds.size(); ++i) {
    const double others = cost - bounds[i].value;
    Outcome outcome = SolveBounded(*this, shrunk->parts[i].instance, bounds[i], ceiling - others);
    is_exact &= outcome.bound == outcome.cost;
    least += outcome.bound - bounds[i].value;
    if (!outcome.answer) return {std::nullopt, ceiling, is_exact ? ceiling : std::min(least, ceiling)};
    cost = others + outcome.cost;
    answers.push_back(*std::move(outcome.answer));
  }
  return {shrunk->Expand(answers), cost, is_exact ? cost : std::min(least, cost)};
}

}  // namespace untwist::dag::internal
