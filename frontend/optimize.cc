#include "frontend/optimize.h"

#include <algorithm>
#include <limits>

#include "absl/time/clock.h"
#include "extract/extract.h"
#include "extract/graph_cost.h"
#include "ir/infer.h"
#include "ir/status.h"
#include "rules/load.h"

namespace untwist::internal {
namespace {

Report::Side Measure(const Model& model, const Inference& inference, const CostModel& costs) {
  Report::Side side = {CostOf(model, inference, costs)};
  for (const Node& node : model.graph.nodes)
    ++side.operators[node.IsStandard() ? node.op : node.domain + "." + node.op];
  return side;
}

int DefaultMaxRank(const Inference& inference) {
  size_t rank = 6;
  for (const auto& [name, value] : inference.values) rank = std::max(rank, ShapeOf(value).size());
  return static_cast<int>(rank);
}

egraph::Limits LimitsFor(const Model& model, const Options& options) {
  return {options.max_enodes.value_or(100 * model.graph.nodes.size() + 100'000),
          options.max_iterations.value_or(std::numeric_limits<size_t>::max()), options.time_limit};
}

class Optimizer {
 public:
  Optimizer(const Model& model, const Options& options) : model_(model), options_(options) {}

  absl::StatusOr<Optimized> Run() && {
    ASSIGN_OR_RETURN(inference_, Infer(model_));
    costs_ = WithTypicalSizes(options_.costs, model_, inference_);
    report_.before = report_.after = Measure(model_, inference_, costs_);
    EndStage("infer");
    if (model_.has_training) return Keep("it has training steps, which update its constants");

    LoadOptions load = {{model_.opset(), options_.max_rank.value_or(DefaultMaxRank(inference_)), options_.composes}};
    absl::StatusOr<Extraction> extraction = SaturateAndExtract(load);
    if (!extraction.ok()) {
      load.fix_unspellable = true;
      extraction = SaturateAndExtract(load);
    }
    if (!extraction.ok()) return Keep(extraction.status().message());
    return Accept(*std::move(extraction));
  }

 private:
  absl::StatusOr<Extraction> SaturateAndExtract(const LoadOptions& load) {
    Loaded loaded = Load(model_, inference_, load);
    EndStage("load");
    LayoutCap cap = {options_.max_layouts};
    report_.run = egraph::Run(loaded.egraph, options_.rules(cap), LimitsFor(model_, options_));
    report_.enodes = loaded.egraph.node_count();
    report_.eclasses = loaded.egraph.class_count();
    report_.reached_layout_cap = cap.was_reached;
    EndStage("saturate");
    absl::StatusOr<Extraction> extraction = Extract(model_, inference_, loaded, costs_, options_.solve_layouts);
    EndStage("extract");
    return extraction;
  }

  // Prices the graph as it was emitted, which is what makes "never costlier" hold.
  Optimized Accept(Extraction extraction) {
    const absl::StatusOr<Inference> inference = Infer(extraction.model);
    if (!inference.ok()) return Keep(absl::StrCat("the result would not run: ", inference.status().message()));
    const Report::Side after = Measure(extraction.model, *inference, costs_);
    report_.lower_bound = std::min({extraction.lower_bound, after.cost, report_.before.cost});
    report_.is_optimal = extraction.is_optimal;
    EndStage("price");
    if (after.cost >= report_.before.cost) return Keep("nothing is cheaper");
    report_.after = after;
    return {std::move(extraction.model), std::move(report_)};
  }

  Optimized Keep(absl::string_view reason) {
    report_.kept_because = std::string(reason);
    return {model_, std::move(report_)};
  }

  void EndStage(const std::string& name) {
    const absl::Time now = absl::Now();
    auto stage = std::ranges::find(report_.stages, name, &std::pair<std::string, absl::Duration>::first);
    if (stage == report_.stages.end()) stage = report_.stages.emplace(stage, name, absl::ZeroDuration());
    stage->second += now - std::exchange(stage_start_, now);
  }

  const Model& model_;
  const Options& options_;
  Inference inference_;
  CostModel costs_;
  Report report_;
  absl::Time stage_start_ = absl::Now();
};

}  // namespace

absl::StatusOr<Optimized> Optimize(const Model& model, const Options& options) {
  return Optimizer(model, options).Run();
}

}  // namespace untwist::internal
