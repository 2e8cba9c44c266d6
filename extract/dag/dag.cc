#include "extract/dag/dag.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "extract/dag/improve.h"
#include "extract/dag/regions.h"
#include "extract/dag/search.h"
#include "extract/dag/shrink.h"

namespace untwist::dag {
namespace internal {
namespace {

constexpr double kPrecision = 1e-9;

// `order` gets the index in `problem` of each node.
Instance InstanceOf(const Problem& problem, std::vector<uint32_t>& order) {
  order.resize(problem.nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t index) { return problem.nodes[index].eclass; });
  Instance instance;
  std::vector<int> children;
  int last = kNone;
  for (const uint32_t index : order) {
    const Node& node = problem.nodes[index];
    children.assign(node.children.begin(), node.children.end());
    std::ranges::sort(children);
    children.erase(std::unique(children.begin(), children.end()), children.end());
    instance.Add(static_cast<int>(node.eclass), node.cost, children);
    last = std::max({last, static_cast<int>(node.eclass), children.empty() ? kNone : children.back()});
  }
  for (const Id root : problem.roots) last = std::max(last, static_cast<int>(root));
  instance.Finish(last + 1, {problem.roots.begin(), problem.roots.end()});
  return instance;
}

// A class that is used by its own node would pass for its own parent.
std::vector<bool> WithoutLoops(const Instance& instance) {
  std::vector<bool> keeps(instance.nodes());
  for (int node = 0; node < instance.nodes(); ++node) {
    keeps[node] = !std::ranges::binary_search(instance.children(node), instance.class_of(node));
  }
  return keeps;
}

const Nodes& Cheaper(const Instance& instance, const Nodes& a, const Nodes& b) {
  return instance.CostOf(b) < instance.CostOf(a) ? b : a;
}

// The search of one independent part, in turns that each get more work.
class Progress {
 public:
  Progress(const Instance& part, Budget& budget)
      : part_(part),
        choice_(Cheaper(part, Improve(part, Derive(part, part.costs(), Combine::kSum).best, budget),
                        Improve(part, Derive(part, part.costs(), Combine::kShare).best, budget))) {}

  const Nodes& choice() const { return choice_; }
  double bound() const { return bound_; }
  bool is_proved() const { return is_proved_; }

  void TakeTurn(int64_t work, Budget& budget) {
    if (is_proved_ || budget.IsOver()) return;
    const double cost = part_.CostOf(choice_);
    const bool is_whole = std::ranges::all_of(part_.costs(), [](double c) { return c == std::floor(c); });
    const double noise = std::max(cost * kPrecision / 2, std::numeric_limits<double>::min());
    Search search = {budget, is_whole ? std::max(1 - std::max(noise, 1e-6), noise) : noise};
    budget.BeginStage(work);
    const Search::Outcome outcome = search.Solve(part_, cost);
    if (outcome.answer) choice_ = ChoiceFrom(part_, *outcome.answer);
    is_proved_ = outcome.bound == outcome.cost;
    bound_ = std::max(bound_, outcome.bound);
    for (const int64_t end = budget.spent() + work / 2; !is_proved_ && budget.spent() < end && !budget.IsOver();) {
      regions_.Try(part_, search, choice_);
    }
  }

 private:
  const Instance& part_;
  Nodes choice_;
  double bound_ = 0;
  bool is_proved_ = false;
  Regions regions_;
};

// `first` is a choice to beat. The result is in the nodes of `instance`.
Choice Solve(const Instance& instance, const Nodes& first, Budget& budget) {
  const Shrunk shrunk = *Shrink(Draft(instance, WithoutLoops(instance), instance.roots()), budget);
  std::vector<Progress> parts;
  for (const Shrunk::Part& part : shrunk.parts) parts.emplace_back(part.instance, budget);
  const auto is_proved = [&] { return std::ranges::all_of(parts, &Progress::is_proved); };
  for (int64_t work = 1'000'000; !is_proved() && !budget.IsOver(); work *= 3) {
    for (Progress& part : parts) part.TakeTurn(work, budget);
  }
  std::vector<Nodes> answers;
  double bound = shrunk.paid;
  for (const Progress& part : parts) {
    answers.push_back(part.choice());
    bound += part.bound();
  }
  const Nodes nodes = Cheaper(instance, first, ChoiceFrom(instance, shrunk.Expand(answers)));
  const double cost = instance.CostOf(nodes);
  return {{nodes.begin(), nodes.end()}, cost, is_proved() ? cost : std::min(bound, cost), is_proved()};
}

}  // namespace
}  // namespace internal

absl::StatusOr<Choice> Extract(const Problem& problem, const Limits& limits) {
  internal::Budget budget(limits);
  double total = 0;
  for (size_t i = 0; i < problem.nodes.size(); ++i) {
    total += problem.nodes[i].cost;
    if (problem.nodes[i].cost >= 0 && total < 1e300) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("node ", i, " costs ", problem.nodes[i].cost, ": costs must not be negative, or add up to 1e300"));
  }
  std::vector<uint32_t> order;
  const internal::Instance instance = internal::InstanceOf(problem, order);
  const std::vector<int> trees = Derive(instance, instance.costs(), internal::Combine::kSum).best;
  for (size_t i = 0; i < problem.roots.size(); ++i) {
    if (trees[problem.roots[i]] != internal::kNone) continue;
    return absl::InvalidArgumentError(absl::StrCat("root ", i, " has no term without a cycle"));
  }
  Choice choice = internal::Solve(instance, Needed(instance, trees), budget);
  for (uint32_t& node : choice.nodes) node = order[node];
  return choice;
}

}  // namespace untwist::dag
