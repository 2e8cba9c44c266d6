// What it takes to run a model, in the units that people know.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// Of one run. An If takes its dearer branch unless its condition is constant, and a loop one trip unless their number
// follows from sizes. Work on constants alone takes no time and no multiply-adds, since a runtime does it as it loads.
struct Effort {
  double nanoseconds = 0;  // At the prices of "cpu".
  double multiply_adds = 0;
  double moved_bytes = 0;
};

// A call of a local function counts as that function's nodes.
struct Workload {
  Effort run;
  std::map<std::string, int> operators;                // In subgraphs too. A Constant is none.
  std::vector<std::pair<std::string, int64_t>> sizes;  // What is assumed of the inputs' open sizes.
};

// At the typical sizes of `costs`. `prices` are what CostsOfNodes gives for those.
Workload WorkloadOf(const Model& model, const Inference& inference, const CostModel& costs,
                    const std::vector<double>& prices);

// For each node of the main graph, its bodies included.
std::vector<Effort> EffortsOfNodes(const Model& model, const Inference& inference, const CostModel& costs);

// For each node of the main graph, whether its results are the same in every run.
std::vector<bool> ConstantNodes(const Model& model, const Inference& inference);

// Whether the prices are those of "cpu", and so nanoseconds.
bool PricesTime(const CostModel& costs);

}  // namespace untwist::internal
