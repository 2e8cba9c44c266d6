// A saturated e-graph, with the price of each way to have a class.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "extract/choose/families.h"
#include "extract/choose/origins.h"
#include "extract/target/cost_model.h"
#include "extract/target/hazards.h"
#include "extract/target/neighbours.h"
#include "extract/target/target.h"

namespace untwist::internal {

// How a class is had from another of its family.
struct Route {
  double price = 0;
  absl::InlinedVector<LayoutId, 2> views;
  std::optional<Term> stored;  // If set, the class is stored as well.
  std::vector<Id> stops;       // If not empty, the route goes through these classes in turn instead.
};

// Prices are those of `CostOf`, with those of breaches and hazards on top, or kForbidden. They hold no tie-breaks.
class PricedEGraph {
 public:
  // `loaded` came from `model` and `inference`. All must outlive this.
  PricedEGraph(const Model& model, const Inference& inference, const Loaded& loaded, const CostModel& costs,
               const Target& target)
      : model_(model),
        inference_(inference),
        costs_(costs),
        target_(target),
        origins_(loaded),
        hazards_(loaded),
        neighbours_(model, inference, loaded, costs),
        families_(origins_, costs) {}
  PricedEGraph(const PricedEGraph&) = delete;

  const Model& model() const { return model_; }
  const Inference& inference() const { return inference_; }
  const CostModel& costs() const { return costs_; }
  const TensorEGraph& egraph() const { return origins_.egraph(); }
  const Origins& origins() const { return origins_; }
  const Neighbours& neighbours() const { return neighbours_; }
  const Target& target() const { return target_; }
  const HazardFinder& hazards() const { return hazards_; }
  const Families& families() const { return families_; }

  // Without its operands.
  double PriceOf(const Producer& producer) const;
  double PriceOfStoring(Id id) const;

  // By the View between the two, by two Views if their layouts do not compose, or by storing `to` if that is no dearer.
  // If the target avoids that View, by the input's own steps.
  Route RouteBetween(Id from, Id to, bool may_view = true) const;

  // The Transposes that make up a View into `to`: one, unless the target limits their rank.
  std::vector<Layout> StepsOf(Id to, LayoutId layout) const;

  // What a View into `to` brings in.
  Hazards HazardsOf(Id to, const Layout& layout) const;

 private:
  // How a layout is done with Transposes.
  struct Chain {
    std::vector<Layout> steps;
    double price = 0;
  };

  const Chain& ChainFor(DataType type, LayoutId layout) const;

  // Whether the input has a node for the View, such as a DepthToSpace, that keeps within the limits.
  bool HasLegalNode(Id to, const Layout& layout) const;

  double PriceOfHazards(Hazards hazards) const;
  double PriceOfView(Id to, LayoutId layout) const;
  Route DirectRoute(Id from, Id to, bool may_view) const;

  const Model& model_;
  const Inference& inference_;
  const CostModel& costs_;
  const Target& target_;
  Origins origins_;
  HazardFinder hazards_;
  Neighbours neighbours_;
  Families families_;
  mutable absl::flat_hash_map<std::pair<DataType, LayoutId>, Chain> chains_;

  // By operation, and by which of its first two operands are weights.
  mutable absl::flat_hash_map<std::pair<uint32_t, int>, double> operation_prices_;
};

}  // namespace untwist::internal
