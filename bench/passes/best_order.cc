#include "bench/passes/best_order.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "bench/passes/fingerprint.h"
#include "bench/passes/pipelines.h"
#include "extract/target/graph_cost.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

std::vector<Pass> AllPasses() {
  std::vector<Pass> passes;
  for (const Pipeline& pipeline : Pipelines()) {
    for (const Pipeline::Stage& stage : pipeline.stages) {
      for (const Pass pass : stage.passes) {
        if (std::ranges::count(passes, pass) == 0) passes.push_back(pass);
      }
    }
  }
  return passes;
}

class OrderSearch {
 public:
  OrderSearch(const CostModel& costs, int64_t budget) : costs_(costs), budget_(budget) {}

  absl::StatusOr<BestOrder> Run(const Model& model) && {
    ASSIGN_OR_RETURN(Draft start, Draft::Of(model));
    Prepare(start);
    RETURN_IF_ERROR(Reach(start));
    for (const Pipeline& pipeline : Pipelines()) {
      Draft draft = start;
      RunPipeline(pipeline, draft);
      RETURN_IF_ERROR(Reach(draft));
    }
    while (!frontier_.empty() && budget_ > 0) RETURN_IF_ERROR(Expand(frontier_.extract(frontier_.begin()).mapped()));
    return BestOrder{std::move(best_), frontier_.empty()};
  }

 private:
  absl::Status Expand(const Model& state) {
    ASSIGN_OR_RETURN(const Draft from, Draft::Of(state));
    Draft draft = from;
    for (const Pass pass : passes_) {
      pass(draft);
      budget_ -= std::ssize(state.graph.nodes) + std::ssize(state.graph.constants);
      if (draft.changes() == 0) continue;
      budget_ -= draft.bytes_stored() / 1024;
      RETURN_IF_ERROR(Reach(draft));
      draft = from;
    }
    return absl::OkStatus();
  }

  absl::Status Reach(const Draft& draft) {
    if (!seen_.insert(Fingerprint(draft, Reading::kSample)).second) return absl::OkStatus();
    Model finished = Finish(draft);
    ASSIGN_OR_RETURN(const Inference inference, Infer(finished));
    const double cost = CostOf(finished, inference, costs_);
    if (cost < best_cost_) {
      best_cost_ = cost;
      best_ = std::move(finished);
    }
    frontier_.emplace(cost, draft.ToModel());
    return absl::OkStatus();
  }

  const CostModel& costs_;
  const std::vector<Pass> passes_ = AllPasses();
  int64_t budget_;
  absl::flat_hash_set<size_t> seen_;
  std::multimap<double, Model> frontier_;  // By the cost when finished.
  Model best_;
  double best_cost_ = std::numeric_limits<double>::infinity();
};

}  // namespace

absl::StatusOr<BestOrder> FindBestOrder(const Model& model, const CostModel& costs, int64_t budget) {
  return OrderSearch(costs, budget).Run(model);
}

}  // namespace untwist::internal
