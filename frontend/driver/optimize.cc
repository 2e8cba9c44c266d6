#include "frontend/driver/optimize.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "extract/budget.h"
#include "extract/target/graph_cost.h"
#include "frontend/driver/refusal.h"
#include "frontend/driver/round.h"
#include "frontend/driver/untouchable.h"
#include "frontend/edit/declare.h"
#include "frontend/edit/node_names.h"
#include "ir/flow/calls.h"
#include "ir/infer.h"
#include "ir/opsets/convert.h"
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
  const Target& target = options.target;
  const std::vector<Breach> fixed =
      options.keeps_breaches ? std::vector<Breach>() : BreachesOfInterface(target, model, inference);
  if (!fixed.empty()) return Refusal(target, fixed, model, nullptr);
  InferredModel best = {model, std::move(inference)};
  Report report = {.target = target.name};
  report.before = report.after = Measure(best, costs, target);
  report.TimeOf("infer") = absl::Now() - start;
  report.kept_because = WhyUntouchable(best.model).value_or("");

  const auto is_refused = [&] { return !options.keeps_breaches && !report.after.breaches.empty(); };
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
  if (!options.keeps_breaches && !WhyUntouchable(best.model)) {
    best.model = WithNamedNodes(WithDeclaredValues(std::move(best.model), std::move(best.inference)), model.graph);
  }
  return Optimized{std::move(best.model), std::move(report)};
}

// What a search did before the one of `report`.
void AddEarlier(Report earlier, Report& report) {
  report.before = std::move(earlier.before);
  report.kept_because.clear();
  report.caveats.Add(earlier.caveats);
  report.run.iterations += earlier.run.iterations;
  for (size_t i = 0; i < std::min(earlier.run.fired.size(), report.run.fired.size()); ++i) {
    report.run.fired[i].second += earlier.run.fired[i].second;
  }
  for (const auto& [stage, time] : earlier.stages) report.TimeOf(stage) += time;
}

// Brings the model into the target's opset first. Where that lacks one of its operators, a search in the model's own
// opset spells it out.
absl::StatusOr<Optimized> SearchInOpset(const Model& model, Options options, SearchBudget budget) {
  const int64_t opset = std::exchange(options.target.opset, std::nullopt).value_or(model.opset());
  const bool inlines = !model.functions.empty() && (opset != model.opset() || options.target.HasLimits());
  if (opset == model.opset() && !inlines) return SearchInRounds(model, options, budget);
  const auto refuse = [&](absl::string_view cause) {
    return Invalid("it cannot be written in opset ", opset, ":\n  ", absl::StrReplaceAll(cause, {{"\n", "\n  "}}));
  };
  if (const std::optional<std::string> cause = WhyUntouchable(model))
    return opset == model.opset() ? SearchInRounds(model, options, budget) : refuse(*cause);

  InferredModel input = {InlineAllCalls(model)};
  ASSIGN_OR_RETURN(input.inference, Infer(input.model));
  Report earlier = {Measure(input, WithTypicalSizes(options.costs, input.model, input.inference), options.target)};
  absl::StatusOr<Model> converted = ConvertOpset(input.model, input.inference, opset);
  if (!converted.ok()) {
    Options lowering = options;
    lowering.target = {.forbidden = OperatorsLackedBy(opset, input.model, input.inference),
                       .avoided = options.target.avoided,
                       .never_new = options.target.never_new,
                       .approximated = options.target.approximated};
    lowering.keeps_breaches = true;
    lowering.users_rules = nullptr;
    ASSIGN_OR_RETURN(Optimized lowered, SearchInRounds(input.model, lowering, budget));
    ASSIGN_OR_RETURN(const Inference inference, Infer(lowered.model));
    converted = ConvertOpset(lowered.model, inference, opset);
    earlier = std::move(lowered.report);
    budget.iterations -= earlier.run.iterations;
  }
  if (!converted.ok()) return refuse(converted.status().message());
  ASSIGN_OR_RETURN(Optimized result, SearchInRounds(*converted, options, budget));
  AddEarlier(std::move(earlier), result.report);
  return result;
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
  if (options.sizes.empty()) return SearchInOpset(model, options, budget);
  ASSIGN_OR_RETURN(const Model sized, WithFixedSizes(model, options.sizes));
  return SearchInOpset(sized, options, budget);
}

}  // namespace untwist::internal
