#include "extract/extract.h"

#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "extract/emit.h"
#include "extract/graph_cost.h"
#include "extract/layouts.h"
#include "extract/shapes.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Other layouts are tried where Reshapes make up this share of the cost, until trials have planned this many steps.
constexpr double kShareWorthTrials = 0.002;
constexpr int64_t kMostTrialSteps = 20'000;

// What a trial does without: e-nodes, and Views, each as the class that it makes.
using Choice = std::pair<Term, std::vector<Id>>;
using Bans = absl::flat_hash_set<Choice>;

Choice ViewInto(Id id) { return {{Term::Kind::kView, 0}, {id}}; }

std::vector<Choice> ChoicesOf(const Plan& plan) {
  std::vector<Choice> choices;
  for (const Plan::Step& step : plan.steps) {
    if (step.term.kind == Term::Kind::kOperation) choices.emplace_back(step.term, step.children);
    if (step.term.kind == Term::Kind::kView) choices.push_back(ViewInto(plan.buffers[step.results[0]].eclass));
  }
  return choices;
}

class Extractor {
 public:
  Extractor(const Model& input, const Inference& inference, const Loaded& loaded, const CostModel& costs)
      : input_(input), inference_(inference), origins_(loaded), costs_(costs) {}

  absl::StatusOr<Extraction> By(const SupplySolver& solve) const {
    ASSIGN_OR_RETURN(LayoutChoice layouts, ChooseLayouts(origins_, costs_, solve));
    return Shape(std::move(layouts));
  }

  // Layouts are chosen blind to Reshapes, so a choice as good, or nearly, may need fewer. This forbids each part of the
  // plan in turn, and keeps the ban wherever the whole graph gets cheaper.
  Extraction Improve(Extraction best) const {
    if (best.reshapes < kShareWorthTrials * best.lower_bound || best.reshapes < 1) return best;
    double cost = Price(best.model);
    Bans bans;
    Bans tried;
    int64_t work = 0;
    for (std::vector<Choice> left = ChoicesOf(best.plan); !left.empty();) {
      const Choice choice = std::move(left.back());
      left.pop_back();
      if (!tried.insert(choice).second) continue;
      if ((work += std::ssize(best.plan.steps)) > kMostTrialSteps) break;
      bans.insert(choice);
      std::optional<Extraction> trial = Without(bans, cost);
      const double trial_cost = trial ? Price(trial->model) : kForbidden;
      if (!trial || trial_cost >= cost) {
        bans.erase(choice);
        continue;
      }
      cost = trial_cost;
      best.model = std::move(trial->model);
      best.plan = std::move(trial->plan);
      left = ChoicesOf(best.plan);
      tried = bans;
    }
    return best;
  }

 private:
  absl::StatusOr<Extraction> Shape(LayoutChoice layouts) const {
    const Reshaper reshaper(layouts.plan, origins_, inference_.facts, costs_);
    ASSIGN_OR_RETURN(const ShapeChoice shapes, ChooseShapes(layouts.plan, origins_, reshaper));
    ASSIGN_OR_RETURN(Model model, Emit(input_, inference_, origins_, layouts.plan, shapes.forms, reshaper));
    return Extraction{std::move(model), layouts.lower_bound, layouts.is_optimal && shapes.is_optimal,
                      std::move(layouts.plan), shapes.cost};
  }

  // Nothing if the layouts alone cost `limit`.
  std::optional<Extraction> Without(const Bans& bans, double limit) const {
    const Allowed allowed = {
        [&](Id id) { return !bans.contains(ViewInto(id)); },
        [&](Term term, const std::vector<Id>& children) { return !bans.contains(Choice(term, children)); }};
    absl::StatusOr<LayoutChoice> layouts = ChooseLayouts(origins_, costs_, SolveSupply, allowed);
    if (!layouts.ok() || layouts->cost >= limit) return std::nullopt;
    absl::StatusOr<Extraction> extraction = Shape(*std::move(layouts));
    return extraction.ok() ? std::optional(*std::move(extraction)) : std::nullopt;
  }

  double Price(const Model& model) const {
    const absl::StatusOr<Inference> inference = Infer(model);
    return inference.ok() ? CostOf(model, *inference, costs_) : kForbidden;
  }

  const Model& input_;
  const Inference& inference_;
  const Origins origins_;
  const CostModel& costs_;
};

}  // namespace

absl::StatusOr<Extraction> Extract(const Model& input, const Inference& inference, const Loaded& loaded,
                                   const CostModel& costs, const SupplySolver& solve_layouts) {
  const Extractor extractor(input, inference, loaded, costs);
  if (solve_layouts) return extractor.By(solve_layouts);
  ASSIGN_OR_RETURN(Extraction extraction, extractor.By(SolveSupply));
  return extractor.Improve(std::move(extraction));
}

}  // namespace untwist::internal
