#include "bench/passes/contenders.h"

#include <utility>

#include "bench/passes/best_order.h"
#include "bench/passes/greedy_supply.h"
#include "bench/passes/pipelines.h"
#include "frontend/driver/optimize.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

enum class RuleGroup { kFolding, kComposition, kMotion, kOther };

RuleGroup GroupOf(const Rule& rule) {
  if (rule.name == "fold-constants") return RuleGroup::kFolding;
  if (rule.name == "compose-views") return RuleGroup::kComposition;
  return rule.name == "move-views" ? RuleGroup::kMotion : RuleGroup::kOther;
}

// Options that lack the rules of the groups for which `drops` holds.
Options Dropping(const std::function<bool(RuleGroup)>& drops) {
  Options options;
  options.rules = [drops, all = options.rules](LayoutCap& cap) {
    std::vector<Rule> rules = all(cap);
    std::erase_if(rules, [&](const Rule& rule) { return drops(GroupOf(rule)); });
    return rules;
  };
  return options;
}

Options Without(RuleGroup dropped) {
  Options options = Dropping([=](RuleGroup group) { return group == dropped; });
  options.composes = dropped != RuleGroup::kComposition;
  return options;
}

Options SolvingBy(SupplySolver solver) {
  Options options;
  options.solve_layouts = std::move(solver);
  return options;
}

absl::StatusOr<Optimized> OptimizeUnder(const Model& model, Options options, const CostModel& costs) {
  options.costs = costs;
  return Optimize(model, options);
}

Contender Saturating(std::string name, const Options& options) {
  return {std::move(name), [options](const Model& model, const CostModel& costs) -> absl::StatusOr<Answer> {
            ASSIGN_OR_RETURN(Optimized optimized, OptimizeUnder(model, options, costs));
            return Answer{std::move(optimized.model)};
          }};
}

Contender Greedy(const Pipeline& pipeline) {
  return {pipeline.name, [&pipeline](const Model& model, const CostModel& /*costs*/) -> absl::StatusOr<Answer> {
            ASSIGN_OR_RETURN(Draft draft, Draft::Of(model));
            Prepare(draft);
            RunPipeline(pipeline, draft);
            return Answer{Finish(std::move(draft))};
          }};
}

absl::StatusOr<Answer> InBestOrder(const Model& model, const CostModel& costs) {
  ASSIGN_OR_RETURN(BestOrder best, FindBestOrder(model, costs));
  return Answer{std::move(best.model), !best.is_exact};
}

// The phases take turns until none of them gains. Views compose in every phase, as they are built.
absl::StatusOr<Answer> InPhases(const Model& model, const CostModel& costs) {
  constexpr RuleGroup kPhases[] = {RuleGroup::kFolding, RuleGroup::kOther, RuleGroup::kMotion};
  Answer answer = {model};
  for (size_t turn = 0, idle = 0; idle < std::size(kPhases); ++turn) {
    const RuleGroup phase = kPhases[turn % std::size(kPhases)];
    const Options options =
        Dropping([=](RuleGroup group) { return group != phase && group != RuleGroup::kComposition; });
    ASSIGN_OR_RETURN(Optimized optimized, OptimizeUnder(answer.model, options, costs));
    idle = optimized.report.after.cost < optimized.report.before.cost ? 1 : idle + 1;
    answer.model = std::move(optimized.model);
  }
  return answer;
}

}  // namespace

std::vector<Contender> Contenders() {
  std::vector<Contender> all = {
      {"input", [](const Model& model, const CostModel& /*costs*/) { return Answer{model}; }}};
  for (const Pipeline& pipeline : Pipelines()) all.push_back(Greedy(pipeline));
  all.insert(all.end(), {{"best-order", InBestOrder},
                         Saturating("greedy-rules", SolvingBy(SolveByDescent)),
                         {"phased-rules", InPhases},
                         Saturating("greedy-extractor", SolvingBy(SolveBottomUp)),
                         Saturating("no-composition", Without(RuleGroup::kComposition)),
                         Saturating("no-motion", Without(RuleGroup::kMotion)),
                         Saturating("no-folding", Without(RuleGroup::kFolding)),
                         Saturating("untwist", {})});
  return all;
}

}  // namespace untwist::internal
