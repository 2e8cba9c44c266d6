#include "frontend/optimize.h"

#include <algorithm>
#include <limits>

#include "absl/time/clock.h"
#include "extract/extract.h"
#include "extract/graph_cost.h"
#include "frontend/traffic.h"
#include "ir/flow/flatten.h"
#include "ir/flow/rewrite_bodies.h"
#include "ir/infer.h"
#include "ir/status.h"
#include "rules/load.h"

namespace untwist::internal {
namespace {

Report::Side Measure(const Model& model, const Inference& inference, const CostModel& costs) {
  Report::Side side = {CostOf(model, inference, costs)};
  for (const Node& node : model.graph.nodes)
    ++side.operators[node.IsStandard() ? node.op : node.domain + "." + node.op];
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

  absl::StatusOr<Optimized> Run() && {
    ASSIGN_OR_RETURN(inference_, Infer(input_));
    costs_ = WithTypicalSizes(options_.costs, input_, inference_);
    report_.before = report_.after = Measure(input_, inference_, costs_);
    EndStage("infer");
    if (input_.has_training) return Keep("it has training steps, which update its constants");

    FlattenKnownFlow();
    OptimizeBodies();

    LoadOptions load = {{model().opset(), options_.max_rank.value_or(DefaultMaxRank(inference_)), options_.composes}};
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
    const absl::StatusOr<Inference> inference = Infer(extraction.model);
    if (!inference.ok()) return Keep(absl::StrCat("the result would not run: ", inference.status().message()));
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
    auto stage = std::ranges::find(report_.stages, name, &std::pair<std::string, absl::Duration>::first);
    if (stage == report_.stages.end()) stage = report_.stages.emplace(stage, name, absl::ZeroDuration());
    stage->second += now - std::exchange(stage_start_, now);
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

}  // namespace

absl::StatusOr<Optimized> Optimize(const Model& model, const Options& options) {
  if (options.sizes.empty()) return Optimizer(model, options).Run();
  ASSIGN_OR_RETURN(const Model fixed, WithFixedSizes(model, options.sizes));
  return Optimizer(fixed, options).Run();
}

}  // namespace untwist::internal
