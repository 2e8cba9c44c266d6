// What the runtime makes of the neighbours of a node, as prices on the families of an e-graph. `CostOf` charges the
// same for the nodes of a graph.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "extract/target/cost_model.h"
#include "extract/target/runtime.h"
#include "ir/infer.h"
#include "ir/model.h"
#include "rules/language/load.h"

namespace untwist::internal {

class Neighbours {
 public:
  // `loaded` came from `model` and `inference`, and must outlive this.
  Neighbours(const Model& model, const Inference& inference, const Loaded& loaded, const CostModel& costs);

  // Whether it is legal, and takes no end of a pattern into its weights.
  bool Allows(const Newcomer& newcomer) const;

  // What a Transpose or Reshape into the class costs beyond its own work: it may break a pattern, or need a pair.
  double OnRearranging(Id id) const;

  // Likewise for the operation `term` that gives the class: it may break a pattern, or have bodies.
  double OnComputing(Id id, Term term) const;

  // Whether the runtime is unlikely to fuse across the class, even by a pattern that we do not know: the input
  // rearranged it too, or it feeds a matrix product or Conv, or it is an input or a root. This only settles ties.
  bool IsFusionBoundary(Id id) const { return id == egraph::kNoId || boundaries_.contains(egraph_.data(id).root); }

  // Whether a graph from this e-graph may have open units. See quantized_units.h.
  bool may_open_units() const { return may_open_units_; }

 private:
  void FindBoundaries(const Source& source);
  void PricePairs(const Source& source, const Inference& inference, const CostModel& costs);

  const TensorEGraph& egraph_;

  // By the root of a family.
  absl::flat_hash_map<Id, double> break_prices_;
  absl::flat_hash_map<Id, double> pair_prices_;
  absl::flat_hash_set<Id> boundaries_;

  absl::flat_hash_map<Term, double> body_prices_;
  bool may_open_units_ = false;
};

}  // namespace untwist::internal
