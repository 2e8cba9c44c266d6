// The optimizer, from graph to graph.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "egraph/runner.h"
#include "extract/choose/supply.h"
#include "extract/extract.h"
#include "extract/target/cost_model.h"
#include "extract/target/limits.h"
#include "frontend/driver/fixed_sizes.h"
#include "frontend/driver/workload.h"
#include "ir/model.h"
#include "rules/rules.h"

namespace untwist::internal {

// One search that has ended. Its result may yet be dropped for not being cheaper.
struct Search {
  const Model& model;
  const Loaded& loaded;
  const egraph::RunReport& run;
  const CostModel& costs;
  const PricedEGraph& priced;
  const Extraction& extraction;
  bool is_body;  // Whether `model` is the body of an If, Loop or Scan.
};

struct Options {
  CostModel costs = *CostModel::Named("cpu");
  Target target;

  // The highest rank of a tensor that we introduce. By default 6, or the highest in the input.
  std::optional<int> max_rank;

  // The input counts as having these sizes, so the result has them even if nothing is cheaper.
  FixedSizes sizes;

  int max_layouts = LayoutCap().most;

  // By default 100 for each node of the input, and 100,000 more.
  std::optional<size_t> max_enodes;
  std::optional<size_t> max_iterations;  // Of all rounds together.
  std::optional<absl::Duration> time_limit;

  // If given, the search stops once it is true, and the best graph so far is the result.
  const std::atomic<bool>* interrupt = nullptr;

  // If given, it sees each search: in each round, those of bodies first.
  std::function<void(const Search&)> inspect;

  // If given, they join `rules` once the model is in the target's opset.
  std::function<std::vector<Rule>()> users_rules;

  bool is_body = false;         // Whether the model is the body of an If, Loop or Scan.
  bool keeps_breaches = false;  // Whether the caller answers for them, as the graph around a body does.

  // Benchmarks and tests take the optimizer apart with these.
  std::function<std::vector<Rule>(LayoutCap& cap)> rules = AllRules;
  bool composes = true;
  SupplySolver solve_layouts;
};

// A result is optimal if the lower bound is within this part of its cost.
inline constexpr double kOptimalWithin = 0.001;

struct Report {
  struct Side {
    double cost = 0;
    std::map<std::string, int> operators;  // Of the main graph.
    double moved_bytes = 0;                // By its operators that only copy.
    std::vector<Breach> breaches;
    Workload workload;
  };

  Side before;
  Side after;
  std::string kept_because;  // If the result is the input itself: why.
  std::string target;
  Caveats caveats;

  // Of the last round, whose e-graph holds the result.
  double lower_bound = 0;  // 0 if there is none.
  bool is_optimal = false;
  size_t enodes = 0;
  size_t eclasses = 0;
  bool reached_layout_cap = false;

  // The work of all rounds, and what ended it.
  egraph::RunReport run;
  std::vector<std::pair<std::string, absl::Duration>> stages;
  absl::Duration& TimeOf(const std::string& stage);  // Adds it if it is new.
};

struct Optimized {
  Model model;
  Report report;
};

// The cheapest equivalent of `model` that the rules reach within the target's limits, and `model` itself unless that
// is cheaper or breaks one. An error means that `model` cannot run, or cannot have the sizes or limits asked for.
absl::StatusOr<Optimized> Optimize(const Model& model, const Options& options = {});

}  // namespace untwist::internal
