// The cost of a whole graph, whoever made it.
#pragma once

#include <vector>

#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// The sum over the nodes and constants of the main graph, dead ones too, and once over those of each body
// of an If, Loop or Scan. A node that breaks a pattern or leaves a quantized unit open pays for that. `by_node`, if
// given, gets what CostsOfNodes gives.
double CostOf(const Model& model, const Inference& inference, const CostModel& costs,
              std::vector<double>* by_node = nullptr);

// What each node of the main graph adds to that, its bodies included.
std::vector<double> CostsOfNodes(const Model& model, const Inference& inference, const CostModel& costs);

// What the bodies of `node`, in the main graph, add to that.
double CostOfBodies(const Model& model, const Inference& inference, const Node& node, const CostModel& costs);

// `costs` with typical sizes for the symbols of the inputs that it has none for: 2 for one that only ever comes first,
// which is taken for a batch, and for the others `other_size`, grown until no size that derives from them is tiny.
CostModel WithTypicalSizes(CostModel costs, const Model& model, const Inference& inference);

// `costs` with typical sizes for what a Reshape leaves open. The target [n,-1,64] gives no known shape if n may be 0,
// since a 0 copies a size, but typically it gives n and the quotient.
CostModel WithReshapedSizes(CostModel costs, const Model& model, const Inference& inference);

}  // namespace untwist::internal
