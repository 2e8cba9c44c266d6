#include "frontend/driver/round.h"

#include <algorithm>
#include <utility>

#include "extract/choose/bound.h"
#include "extract/extract.h"
#include "extract/target/graph_cost.h"
#include "extract/target/runtime.h"
#include "frontend/driver/traffic.h"
#include "frontend/driver/untouchable.h"
#include "ir/flow/body.h"
#include "ir/flow/flatten.h"
#include "ir/flow/rewrite_bodies.h"
#include "ir/flow/shadows.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using egraph::StopReason;

// An e-graph that starts this small can afford `LayoutCap::tries_every_place`. In a transformer that takes up to twice
// the time, and gains less than 0.2%.
constexpr size_t kFewNodes = 128;

// A round that starts so, and ends with this many, costs next to nothing.
constexpr size_t kFewEnodes = 1000;

int DefaultMaxRank(const Inference& inference) {
  size_t rank = 6;
  for (const auto& [name, value] : inference.values) rank = std::max(rank, ShapeOf(value).size());
  return static_cast<int>(rank);
}

template <typename... Parts>
absl::Status NoGain(const Parts&... parts) {
  return absl::AbortedError(absl::StrCat(parts...));
}

}  // namespace

Report::Side Measure(const InferredModel& inferred, const CostModel& costs, const Target& target) {
  std::vector<double> prices;
  Report::Side side = {CostOf(inferred.model, inferred.inference, costs, &prices)};
  side.workload = WorkloadOf(inferred.model, inferred.inference, costs, prices);
  for (const Node& node : inferred.model.graph.nodes) ++side.operators[OperatorOf(node)];
  side.moved_bytes = MovedBytes(inferred.model, inferred.inference, costs);
  side.breaches = BreachesOfNodes(target, inferred.model, inferred.inference);
  return side;
}

absl::StatusOr<InferredModel> Round::Run(bool fix_unspellable, SearchFunction search_body) {
  report_.run.stop = StopReason::kSaturated;
  report_.reached_layout_cap = false;
  RETURN_IF_ERROR(FlattenKnownFlow());
  OptimizeBodies(search_body);
  const egraph::RunReport run = Saturate(fix_unspellable);

  costs_ = WithReshapedSizes(std::move(costs_), searched().model, searched().inference);
  priced_.emplace(searched().model, searched().inference, *loaded_, costs_, options_.target);
  absl::StatusOr<Extraction> extraction = Extract(*priced_, budget_, options_.solve_layouts);
  if (extraction.ok() && options_.inspect) {
    options_.inspect({searched().model, *loaded_, run, costs_, *priced_, *extraction, options_.is_body});
  }
  EndStage("extract");
  if (!extraction.ok()) return Unsupported(extraction.status().message());
  is_exact_ = extraction->is_exact;
  caveats_.Add(extraction->caveats);

  absl::StatusOr<InferredModel> result = Accept(std::move(extraction->model));
  EndStage("price");
  return result;
}

// Flattening shows work and sizes that the graph hides, so it is priced anew: a call costs what its function does, and
// control flow at least a node more than what it runs.
absl::Status Round::FlattenKnownFlow() {
  const bool has_loop_to_lose = std::ranges::count(report_.after.breaches, "Loop", &Breach::op) > 0;
  std::optional<Flattened> flat =
      Flatten(from_.model, from_.inference, has_loop_to_lose ? Unrolling::kAll : Unrolling::kCheap);
  if (!flat) return absl::OkStatus();
  if (const std::optional<std::string> cause = WhyNotInlined(from_.model, *flat)) return NoGain(*cause);
  double cost = CostOf(flat->model, flat->inference, costs_);
  if (!flat->only_calls) cost = std::max(report_.after.cost, cost + costs_.node);
  report_.before.cost += cost - std::exchange(report_.after.cost, cost);
  prepared_ = {std::move(flat->model), std::move(flat->inference)};
  EndStage("flatten");
  return absl::OkStatus();
}

// Each body gets one round, and may take as many iterations as the graph around it. Otherwise many would leave it none.
void Round::OptimizeBodies(SearchFunction search_body) {
  Options options = options_;
  options.costs = costs_;
  options.is_body = options.keeps_breaches = true;
  const auto optimize = [&](const Model& body) -> std::optional<Model> {
    if (budget_.deadline.HasPassed()) {
      body_gaps_ = kForbidden;
      return std::nullopt;
    }
    absl::StatusOr<Optimized> optimized = search_body(body, options, {budget_.deadline, budget_.iterations, 0});
    if (!optimized.ok()) return std::nullopt;
    const Report& report = optimized->report;
    body_iterations_ = std::max(body_iterations_, report.run.iterations);
    body_gaps_ += report.after.cost - report.lower_bound;
    report_.reached_layout_cap |= report.reached_layout_cap;
    caveats_.Add(report.caveats);
    if (report.run.stop != StopReason::kSaturated) report_.run.stop = report.run.stop;
    return report.kept_because.empty() ? std::optional(std::move(optimized->model)) : std::nullopt;
  };
  std::optional<Model> rewritten = RewriteBodies(searched().model, searched().inference, optimize);
  if (!rewritten) return;
  if (absl::StatusOr<Inference> inference = Infer(*rewritten); inference.ok()) {
    prepared_ = {*std::move(rewritten), *std::move(inference)};
  }
  EndStage("bodies");
}

egraph::RunReport Round::Saturate(bool fix_unspellable) {
  const auto& [model, inference] = searched();
  LoadOptions load = {{model.opset(), options_.max_rank.value_or(DefaultMaxRank(inference)), options_.composes}};
  load.fix_unspellable = fix_unspellable;
  load.fix_directions = options_.target.avoided[kRecurrentResult] && !options_.target.HasLimits();
  load.notes_shapes = options_.users_rules != nullptr;
  load.is_body = options_.is_body;
  SetWishes(options_.target, costs_, load.language);
  for (const Breach& breach : report_.after.breaches) load.language.spelled_out.insert(breach.op);
  TensorEGraph& egraph = loaded_.emplace(Load(model, inference, load)).egraph;
  EndStage("load");

  const bool starts_small = egraph.node_count() <= kFewNodes;
  LayoutCap cap = {.most = options_.max_layouts, .tries_every_place = starts_small};
  const egraph::Limits limits = {options_.max_enodes.value_or(100 * model.graph.nodes.size() + 100'000),
                                 budget_.iterations, budget_.deadline.TimeLeft(), options_.interrupt};
  std::vector<Rule> rules = options_.rules(cap);
  if (options_.users_rules) std::ranges::move(options_.users_rules(), std::back_inserter(rules));
  egraph::RunReport run = egraph::Run(egraph, rules, limits);
  const size_t iterations = std::max(run.iterations, body_iterations_);
  budget_.iterations -= iterations;

  report_.run.iterations += iterations;
  report_.run.fired.resize(run.fired.size());
  for (size_t i = 0; i < run.fired.size(); ++i) {
    report_.run.fired[i] = {run.fired[i].first, report_.run.fired[i].second + run.fired[i].second};
  }
  if (run.stop != StopReason::kSaturated) report_.run.stop = run.stop;
  is_small_ = starts_small && egraph.node_count() <= kFewEnodes;
  report_.enodes = egraph.node_count();
  report_.eclasses = egraph.class_count();
  report_.reached_layout_cap |= cap.was_reached;
  EndStage("saturate");
  return run;
}

// Prices the graph as it was emitted, which is what makes "never costlier" hold.
absl::StatusOr<InferredModel> Round::Accept(Model model) {
  if (!RenameShadows(model.graph)) return NoGain("a subgraph has a name of the graph around it");
  absl::StatusOr<Inference> inference = Infer(model);
  if (!inference.ok()) return NoGain("the result would not run: ", inference.status().message());
  // Runtimes refuse a model with such a body once they see the shapes, which the input may have hidden from them.
  const absl::Status bodies = CheckBodies(model, *inference);
  if (!bodies.ok()) return NoGain("it has a subgraph that cannot run: ", bodies.message());
  InferredModel result = {std::move(model), *std::move(inference)};
  Report::Side after = Measure(result, costs_, options_.target);
  const auto rank = [](const Report::Side& side) { return std::pair(side.breaches.size(), side.cost); };
  if (rank(after) >= rank(report_.after)) return NoGain("nothing is cheaper");
  report_.caveats.Add(caveats_);
  has_gained_much_ = after.cost < (1 - kOptimalWithin) * report_.after.cost;
  report_.after = std::move(after);
  return result;
}

// A result is a new start: it has other layouts under the cap, other cyclic producers, and another first solution.
// Each round gains less than the one before.
bool Round::MayGainAgain() const {
  return ((!is_exact_ || report_.reached_layout_cap) && has_gained_much_) || is_small_ ||
         !report_.after.breaches.empty();
}

double Round::Bound(double enough) {
  if (!priced_) return 0;
  const double bound = LowerBound(*priced_, enough + body_gaps_, budget_.deadline) - body_gaps_;
  EndStage("bound");
  return std::max(0.0, bound);
}

void Round::EndStage(const std::string& name) {
  const absl::Time now = absl::Now();
  report_.TimeOf(name) += now - std::exchange(stage_start_, now);
}

}  // namespace untwist::internal
