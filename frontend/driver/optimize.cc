#include "frontend/driver/optimize.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "extract/budget.h"
#include "extract/target/graph_cost.h"
#include "frontend/driver/refusal.h"
#include "frontend/driver/round.h"
#include "frontend/driver/untouchable.h"
#include "ir/infer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using egraph::StopReason;

// Takes another round from the budget, unless a limit has been reached.
bool TakeRound(SearchBudget& budget, Report& report) {
  if (report.run.stop != StopReason::kSaturated || budget.further_rounds == 0) return false;
  if (budget.iterations == 0) report.run.stop = StopReason::kIterationLimit;
  --budget.further_rounds;
  return budget.iterations > 0 && !budget.deadline.HasPassed();
}

// Whether to search the result of `round`, which has gained or not. If not, the report gets the round's bound.
bool GoesOn(Round& round, bool has_gained, SearchBudget& budget, Report& report) {
  if (has_gained && round.MayGainAgain() && TakeRound(budget, report)) return true;
  const double enough = (1 - kOptimalWithin) * report.after.cost;
  const double bound = round.Bound(enough);
  // Such a result is not in the e-graph: two of its constants turned out equal, say. It is in the next one.
  if (has_gained && bound > report.after.cost) return TakeRound(budget, report);
  report.lower_bound = bound;
  report.is_optimal = bound >= enough && bound <= report.after.cost;
  return false;
}

absl::StatusOr<Optimized> SearchInRounds(const Model& model, const Options& options, SearchBudget budget) {
  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(Inference inference, Infer(model));
  const CostModel costs = WithTypicalSizes(options.costs, model, inference);
  // A body may keep its breaches, since the graph around it answers for them.
  const Target& target = options.target;
  const std::vector<Breach> fixed =
      options.is_body ? std::vector<Breach>() : BreachesOfInterface(target, model, inference);
  if (!fixed.empty()) return Refusal(target, fixed, model, nullptr);
  InferredModel best = {model, std::move(inference)};
  Report report = {.target = target.name};
  report.before = report.after = Measure(best, costs, target);
  report.TimeOf("infer") = absl::Now() - start;
  report.kept_because = WhyUntouchable(best.model).value_or("");

  const auto is_refused = [&] { return !options.is_body && !report.after.breaches.empty(); };
  bool has_gained = false;
  for (bool goes_on = report.kept_because.empty(), fix_unspellable = false; goes_on;) {
    Round round(best, options, costs, budget, report);
    absl::StatusOr<InferredModel> result = round.Run(fix_unspellable, SearchInRounds);
    fix_unspellable = absl::IsUnimplemented(result.status()) && !fix_unspellable && !budget.deadline.HasPassed();
    goes_on = fix_unspellable || GoesOn(round, result.ok(), budget, report);
    has_gained |= result.ok();
    report.kept_because = has_gained ? "" : std::string(result.status().message());
    if (!goes_on && is_refused()) return Refusal(target, report.after.breaches, model, round.loaded());
    if (result.ok()) best = *std::move(result);
  }
  if (is_refused()) return Refusal(target, report.after.breaches, model, nullptr);
  if (budget.deadline.has_cut_work()) {
    report.run.stop = budget.deadline.is_interrupted() ? StopReason::kInterrupted : StopReason::kTimeLimit;
  }
  return Optimized{std::move(best.model), std::move(report)};
}

}  // namespace

absl::Duration& Report::TimeOf(const std::string& stage) {
  const auto found = std::ranges::find(stages, stage, &std::pair<std::string, absl::Duration>::first);
  return (found != stages.end() ? *found : stages.emplace_back(stage, absl::ZeroDuration())).second;
}

absl::StatusOr<Optimized> Optimize(const Model& model, const Options& options) {
  const Deadline deadline(options.time_limit, options.interrupt);
  SearchBudget budget = {deadline};
  budget.iterations = options.max_iterations.value_or(budget.iterations);
  if (options.sizes.empty()) return SearchInRounds(model, options, budget);
  ASSIGN_OR_RETURN(const Model sized, WithFixedSizes(model, options.sizes));
  return SearchInRounds(sized, options, budget);
}

}  // namespace untwist::internal
