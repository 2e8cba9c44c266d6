#include "frontend/driver/optimize.h"

#include <algorithm>
#include <limits>

#include "absl/time/clock.h"
#include "extract/extract.h"
#include "extract/target/graph_cost.h"
#include "frontend/driver/traffic.h"
#include "frontend/driver/untouchable.h"
#include "ir/flow/body.h"
#include "ir/flow/flatten.h"
#include "ir/flow/rewrite_bodies.h"
#include "ir/flow/shadows.h"
#include "ir/infer.h"
#include "ir/names.h"
#include "ir/status.h"
#include "rules/language/load.h"

namespace untwist::internal {
namespace {

Report::Side Measure(const Model& model, const Inference& inference, const CostModel& costs) {
  Report::Side side = {CostOf(model, inference, costs)};
  for (const Node& node : model.graph.nodes) ++side.operators[OperatorOf(node)];
  side.moved_bytes = MovedBytes(model, inference, costs);
  return side;
}

int DefaultMaxRank(const Inference& inference) {
  size_t rank = 6;
  for (const auto& [name, value] : inference.values) rank = std::max(rank, ShapeOf(value).size());
  return static_cast<int>(rank);
}

egraph::Limits LimitsFor(const Model& model, const Options& options) {
  return {options.max_enodes.value_or(100 * model.graph.nodes.size() + 100'000),
          options.max_iterations.value_or(std::numeric_limits<size_t>::max()), options.time_limit, options.interrupt};
}

class Optimizer {
 public:
  Optimizer(const Model& model, const Options& options) : input_(model), options_(options) {}

  // `priced_by`, if given, gets the costs with the sizes at which symbols were priced.
  absl::StatusOr<Optimized> Run(CostModel* priced_by = nullptr) && {
    ASSIGN_OR_RETURN(inference_, Infer(input_));
    costs_ = WithTypicalSizes(options_.costs, input_, inference_);
    if (priced_by != nullptr) *priced_by = costs_;
    report_.before = report_.after = Measure(input_, inference_, costs_);
    EndStage("infer");
    if (const std::optional<std::string> cause = WhyUntouchable(input_, inference_)) return Keep(*cause);

    FlattenKnownFlow();
    OptimizeBodies();

    LoadOptions load = {{model().opset(), options_.max_rank.value_or(DefaultMaxRank(inference_)), options_.composes}};
    load.notes_shapes = options_.has_users_rules;
    absl::StatusOr<Extraction> extraction = SaturateAndExtract(load);
    if (!extraction.ok()) {
      load.fix_unspellable = true;
      extraction = SaturateAndExtract(load);
    }
    if (!extraction.ok()) return Keep(extraction.status().message());
    return Accept(*std::move(extraction));
  }

 private:
  const Model& model() const { return prepared_ ? *prepared_ : input_; }

  // The options, less the time that bodies have taken.
  Options TimeLeft() const {
    Options options = options_;
    if (options.time_limit) options.time_limit = std::max(*options.time_limit - spent_on_bodies_, absl::ZeroDuration());
    return options;
  }

  // Flattening shows work and sizes that the input hides, so the input is priced anew: a call costs what its function
  // does, and control flow at least a node more than what it runs.
  void FlattenKnownFlow() {
    std::optional<Flattened> flat = Flatten(input_, inference_);
    if (!flat) return;
    const double cost = CostOf(flat->model, flat->inference, costs_);
    report_.after.cost = flat->only_calls ? cost : std::max(report_.before.cost, cost + costs_.node);
    report_.before.cost = report_.after.cost;
    prepared_ = std::move(flat->model);
    inference_ = std::move(flat->inference);
    EndStage("flatten");
  }

  void OptimizeBodies() {
    std::optional<Model> rewritten = RewriteBodies(model(), inference_, [&](const Model& body) -> std::optional<Model> {
      const absl::Time start = absl::Now();
      Options options = TimeLeft();
      options.costs = costs_;
      if (options_.inspect) {
        options.inspect = [&](Search search) {
          search.is_body = true;
          options_.inspect(search);
        };
      }
      absl::StatusOr<Optimized> optimized = Optimizer(body, options).Run();
      spent_on_bodies_ += absl::Now() - start;
      bodies_are_optimal_ &= optimized.ok() && optimized->report.is_optimal;
      if (!optimized.ok() || !optimized->report.kept_because.empty()) return std::nullopt;
      return std::move(optimized->model);
    });
    if (!rewritten) return;
    if (absl::StatusOr<Inference> inference = Infer(*rewritten); inference.ok()) {
      prepared_ = std::move(rewritten);
      inference_ = *std::move(inference);
    }
    EndStage("bodies");
  }

  absl::StatusOr<Extraction> SaturateAndExtract(const LoadOptions& load) {
    Loaded loaded = Load(model(), inference_, load);
    EndStage("load");
    LayoutCap cap = {options_.max_layouts};
    report_.run = egraph::Run(loaded.egraph, options_.rules(cap), LimitsFor(model(), TimeLeft()));
    report_.enodes = loaded.egraph.node_count();
    report_.eclasses = loaded.egraph.class_count();
    report_.reached_layout_cap = cap.was_reached;
    EndStage("saturate");
    absl::StatusOr<Extraction> extraction = Extract(model(), inference_, loaded, costs_, options_.solve_layouts);
    if (extraction.ok() && options_.inspect) options_.inspect({model(), loaded, report_.run, costs_, *extraction});
    EndStage("extract");
    return extraction;
  }

  // Prices the graph as it was emitted, which is what makes "never costlier" hold.
  Optimized Accept(Extraction extraction) {
    if (!RenameShadows(extraction.model.graph)) return Keep("a subgraph has a name of the graph around it");
    const absl::StatusOr<Inference> inference = Infer(extraction.model);
    if (!inference.ok()) return Keep(absl::StrCat("the result would not run: ", inference.status().message()));
    // Runtimes refuse a model with such a body once they see the shapes, which the input may have hidden from them.
    const absl::Status bodies = CheckBodies(extraction.model, *inference);
    if (!bodies.ok()) return Keep(absl::StrCat("it has a subgraph that cannot run: ", bodies.message()));
    const Report::Side after = Measure(extraction.model, *inference, costs_);
    report_.lower_bound = std::min({extraction.lower_bound, after.cost, report_.before.cost});
    report_.is_optimal = extraction.is_optimal && bodies_are_optimal_;
    EndStage("price");
    if (after.cost >= report_.before.cost) return Keep("nothing is cheaper");
    report_.after = after;
    return {std::move(extraction.model), std::move(report_)};
  }

  Optimized Keep(absl::string_view reason) {
    report_.kept_because = std::string(reason);
    return {input_, std::move(report_)};
  }

  void EndStage(const std::string& name) {
    const absl::Time now = absl::Now();
    report_.TimeOf(name) += now - std::exchange(stage_start_, now);
  }

  const Model& input_;
  std::optional<Model> prepared_;  // What is searched, if that is not the input.
  const Options& options_;
  Inference inference_;  // Of `model()`.
  CostModel costs_;
  Report report_;
  bool bodies_are_optimal_ = true;
  absl::Duration spent_on_bodies_;
  absl::Time stage_start_ = absl::Now();
};

// The result of a search is a new start: it has other layouts under the cap, other e-nodes left out as cycles, and
// another first solution. That is worth a round where the search was not exact, or costs next to nothing.
bool MayGainAgain(const Optimized& last) {
  constexpr size_t kFewEnodes = 1000;
  const Report& report = last.report;
  return report.kept_because.empty() && report.run.stop == egraph::StopReason::kSaturated &&
         (!report.is_optimal || report.reached_layout_cap || report.enodes <= kFewEnodes);
}

absl::StatusOr<Optimized> OptimizeInRounds(const Model& model, Options options) {
  constexpr int kMostRounds = 8;
  const absl::Time start = absl::Now();
  const std::optional<absl::Duration> time_limit = options.time_limit;
  ASSIGN_OR_RETURN(Optimized best, Optimizer(model, options).Run(&options.costs));
  Report& report = best.report;
  bool goes_on = MayGainAgain(best);
  for (int round = 1; goes_on && round < kMostRounds; ++round) {
    if (time_limit) options.time_limit = std::max(*time_limit - (absl::Now() - start), absl::ZeroDuration());
    absl::StatusOr<Optimized> next = Optimizer(best.model, options).Run();
    if (!next.ok()) break;
    for (const auto& [stage, time] : next->report.stages) report.TimeOf(stage) += time;
    if (!next->report.kept_because.empty()) break;
    goes_on = MayGainAgain(*next);
    best.model = std::move(next->model);
    report.after = next->report.after;
    report.lower_bound = std::min({report.lower_bound, next->report.lower_bound, report.after.cost});
    report.is_optimal = next->report.is_optimal;
    report.reached_layout_cap = next->report.reached_layout_cap;
    report.run.stop = next->report.run.stop;
    report.run.iterations += next->report.run.iterations;
    for (size_t i = 0; i < report.run.fired.size(); ++i) report.run.fired[i].second += next->report.run.fired[i].second;
  }
  return best;
}

}  // namespace

absl::Duration& Report::TimeOf(const std::string& stage) {
  const auto found = std::ranges::find(stages, stage, &std::pair<std::string, absl::Duration>::first);
  return (found != stages.end() ? *found : stages.emplace_back(stage, absl::ZeroDuration())).second;
}

absl::StatusOr<Optimized> Optimize(const Model& model, const Options& options) {
  if (options.sizes.empty()) return OptimizeInRounds(model, options);
  ASSIGN_OR_RETURN(const Model fixed, WithFixedSizes(model, options.sizes));
  return OptimizeInRounds(fixed, options);
}

}  // namespace untwist::internal
