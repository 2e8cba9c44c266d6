// The best of every order of the pipelines' passes, for one graph.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "extract/target/cost_model.h"
#include "ir/model.h"

namespace untwist::internal {

// A pass costs one unit of work for each node and constant of the graph, and for each KiB of constants that it makes.
inline constexpr int64_t kOrderBudget = 300'000;

struct BestOrder {
  Model model;
  bool is_exact;  // Whether every graph that a sequence of passes can reach was priced.
};

// Searches the graphs that sequences of any length reach, cheapest first and each once, until `budget` is spent. It
// starts from the input and from the result of each pipeline, so it is costlier than none of them.
absl::StatusOr<BestOrder> FindBestOrder(const Model& model, const CostModel& costs, int64_t budget = kOrderBudget);

}  // namespace untwist::internal
