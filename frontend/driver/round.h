// One round of the search: a graph goes into an e-graph, and the cheapest graph in that comes out.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "extract/budget.h"
#include "extract/choose/priced_egraph.h"
#include "frontend/driver/optimize.h"
#include "ir/infer.h"
#include "rules/language/load.h"

namespace untwist::internal {

// A graph that runs.
struct InferredModel {
  Model model;
  Inference inference;
};

Report::Side Measure(const InferredModel& inferred, const CostModel& costs, const Target& target);

// The search as a whole, which a round calls on each body.
using SearchFunction = absl::StatusOr<Optimized> (*)(const Model& model, const Options& options, SearchBudget budget);

class Round {
 public:
  // `report.after` describes `from`. The round adds its work to `report`, and puts its e-graph's figures in place of
  // the last one's. The arguments must outlive this.
  Round(const InferredModel& from, const Options& options, CostModel costs, SearchBudget& budget, Report& report)
      : from_(from), options_(options), costs_(std::move(costs)), budget_(budget), report_(report) {}

  // A cheaper graph or one with fewer breaches, which `report.after` then describes, or why there is none.
  // Unimplemented if the opset cannot spell it, which `fix_unspellable` prevents: see `LoadOptions`.
  absl::StatusOr<InferredModel> Run(bool fix_unspellable, SearchFunction search_body);

  // Whether a round on the result of `Run` is likely to gain, or costs next to nothing.
  bool MayGainAgain() const;

  // A cost that no graph in the e-graph is below, with any graph of their e-graphs for its bodies.
  double Bound(double enough);

  // Null if the round ended before it had one.
  const Loaded* loaded() const { return loaded_ ? &*loaded_ : nullptr; }

 private:
  const InferredModel& searched() const { return prepared_ ? *prepared_ : from_; }
  absl::Status FlattenKnownFlow();
  void OptimizeBodies(SearchFunction search_body);
  egraph::RunReport Saturate(bool fix_unspellable);
  absl::StatusOr<InferredModel> Accept(Model model);
  void EndStage(const std::string& name);

  const InferredModel& from_;
  const Options& options_;
  CostModel costs_;
  SearchBudget& budget_;
  Report& report_;
  std::optional<InferredModel> prepared_;  // What is searched, if that is not `from_`.
  std::optional<Loaded> loaded_;
  std::optional<PricedEGraph> priced_;
  size_t body_iterations_ = 0;  // The most that a body took.
  double body_gaps_ = 0;        // How far their costs are above their bounds, in all.
  Caveats caveats_;
  bool is_small_ = false;
  bool is_exact_ = false;
  bool has_gained_much_ = false;
  absl::Time stage_start_ = absl::Now();
};

}  // namespace untwist::internal
