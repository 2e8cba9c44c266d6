#include "extract/extract.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "extract/choose/layouts.h"
#include "extract/choose/shapes.h"
#include "extract/emit/emit.h"
#include "extract/target/graph_cost.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Other layouts are tried where Reshapes make up this share of the cost, until trials have planned this many steps.
// Where the solver has a hard time, so much of its work counts as another step.
constexpr double kShareWorthTrials = 0.005;
constexpr int64_t kMostTrialSteps = 18'000;
constexpr int64_t kSolverWorkPerStep = 30'000;

// A class, and what makes it: one operation, any operation, or any View.
using Choice = std::pair<Id, Term>;
using Bans = absl::flat_hash_set<Choice>;

constexpr Term kAnyOperation = {Term::Kind::kResult, 0};
constexpr Term kAnyView = {Term::Kind::kView, 0};

Bans With(Bans bans, const Choice& choice) {
  bans.insert(choice);
  return bans;
}

// Whether another operation makes the class too.
bool HasRivals(const TensorEGraph& egraph, Id id) {
  int operations = 0;
  for (const ENode node : egraph.Nodes(id)) operations += node.op.kind == Term::Kind::kOperation;
  return operations > 1;
}

std::vector<Choice> ChoicesOf(const TensorEGraph& egraph, const Plan& plan) {
  std::vector<Choice> choices;
  for (const Plan::Step& step : plan.steps) {
    if (step.results.empty()) continue;
    const Id id = plan.buffers[step.results[0]].eclass;
    if (step.term.kind == Term::Kind::kView) choices.emplace_back(id, kAnyView);
    if (step.term.kind != Term::Kind::kOperation) continue;
    if (egraph.Family(id).size() > 1) choices.emplace_back(id, kAnyOperation);
    if (HasRivals(egraph, id)) choices.emplace_back(id, step.term);
  }
  return choices;
}

class Extractor {
 public:
  Extractor(const Model& input, const Inference& inference, const Loaded& loaded, const CostModel& costs)
      : input_(input), inference_(inference), origins_(loaded), costs_(costs) {}

  absl::StatusOr<Extraction> By(const SupplySolver& solve) {
    ASSIGN_OR_RETURN(LayoutChoice layouts, ChooseLayouts(origins_, costs_, solve));
    absl::StatusOr<Extraction> extraction = Shape(std::move(layouts));
    if (extraction.ok()) return extraction;
    avoids_gemms_ = true;
    ASSIGN_OR_RETURN(layouts, ChooseLayouts(origins_, costs_, solve, AllBut({})));
    return Shape(std::move(layouts));
  }

  // Layouts are chosen blind to Reshapes, so a choice as good, or nearly, may need fewer. This forbids each part of a
  // plan in turn, and goes on from the cheapest outcome, even past one that gains nothing.
  Extraction Improve(Extraction best) {
    if (best.reshapes < std::max(1.0, kShareWorthTrials * best.lower_bound)) return best;
    best_cost_ = Price(best.model);
    seen_.insert(ChoicesOf(origins_.egraph(), best.plan));
    open_.emplace(best_cost_, Trial{{}, ChoicesOf(origins_.egraph(), best.plan)});
    for (int idle = 0; idle < 2 && !open_.empty();) {
      const Trial from = std::move(open_.extract(open_.begin()).mapped());
      const double before = best_cost_;
      std::multimap<double, Choice> gains;
      for (const Choice& choice : from.choices) {
        if (const double cost = Try(With(from.bans, choice), best); cost < before) gains.emplace(cost, choice);
      }
      // Bans in different parts of the graph add up.
      Bans together = from.bans;
      for (const auto& [cost, choice] : gains) {
        const double so_far = best_cost_;
        if (together == from.bans || Try(With(together, choice), best) < so_far) together.insert(choice);
      }
      idle = gains.empty() ? idle + 1 : 0;
    }
    return best;
  }

 private:
  struct Trial {
    Bans bans;
    std::vector<Choice> choices;
  };

  // Whether it is a Gemm that the input lacks, and may have no rows.
  bool IsRiskyGemm(Id id, Term term) const {
    const TensorEGraph& egraph = origins_.egraph();
    return term.kind == Term::Kind::kOperation && egraph.tables().operations[term.index].name() == "Gemm" &&
           !inference_.facts.IsPositive(egraph.data(id).size) &&
           std::ranges::none_of(origins_.ProducersOf(id), [](const Source::Use* use) { return use->node->Is("Gemm"); });
  }

  // `bans` must outlive the result.
  Allowed AllBut(const Bans& bans) const {
    return {[&](Id id) { return !bans.contains(Choice(id, kAnyView)); },
            [&](Id id, Term term) {
              return !bans.contains(Choice(id, kAnyOperation)) && !bans.contains(Choice(id, term)) &&
                     !(avoids_gemms_ && IsRiskyGemm(id, term));
            }};
  }

  absl::StatusOr<Extraction> Shape(LayoutChoice layouts) const {
    const Reshaper reshaper(layouts.plan, origins_, inference_.facts, costs_);
    ASSIGN_OR_RETURN(const ShapeChoice shapes, ChooseShapes(layouts.plan, origins_, reshaper));
    ASSIGN_OR_RETURN(Model model, Emit(input_, inference_, origins_, layouts.plan, shapes.forms, reshaper));
    return Extraction{std::move(model), layouts.lower_bound, layouts.is_optimal && shapes.is_optimal,
                      std::move(layouts.plan), shapes.cost};
  }

  // The cost of the cheapest graph under `bans`, which replaces `best` if it is cheaper. kForbidden if there is none
  // that is new, or that could be cheaper.
  double Try(Bans bans, Extraction& best) {
    if ((work_ += std::ssize(best.plan.steps)) > kMostTrialSteps) return kForbidden;
    absl::StatusOr<LayoutChoice> layouts = ChooseLayouts(origins_, costs_, SolveSupply, AllBut(bans));
    if (layouts.ok()) work_ += layouts->work / kSolverWorkPerStep;
    if (!layouts.ok() || layouts->cost >= best_cost_ ||
        !seen_.insert(ChoicesOf(origins_.egraph(), layouts->plan)).second)
      return kForbidden;
    absl::StatusOr<Extraction> trial = Shape(*std::move(layouts));
    if (!trial.ok()) return kForbidden;
    const double cost = Price(trial->model);
    open_.emplace(cost, Trial{std::move(bans), ChoicesOf(origins_.egraph(), trial->plan)});
    if (cost < best_cost_) {
      best_cost_ = cost;
      best.model = std::move(trial->model);
      best.plan = std::move(trial->plan);
    }
    return cost;
  }

  double Price(const Model& model) const {
    const absl::StatusOr<Inference> inference = Infer(model);
    return inference.ok() ? CostOf(model, *inference, costs_) : kForbidden;
  }

  const Model& input_;
  const Inference& inference_;
  const Origins origins_;
  const CostModel& costs_;

  // A Gemm merges the leading axes of a stack. Before opset 14 no Reshape can part them again, if two may be empty.
  bool avoids_gemms_ = false;

  double best_cost_ = kForbidden;
  int64_t work_ = 0;
  std::multimap<double, Trial> open_;  // By cost.
  absl::flat_hash_set<std::vector<Choice>> seen_;
};

}  // namespace

absl::StatusOr<Extraction> Extract(const Model& input, const Inference& inference, const Loaded& loaded,
                                   const CostModel& costs, const SupplySolver& solve_layouts) {
  Extractor extractor(input, inference, loaded, costs);
  if (solve_layouts) return extractor.By(solve_layouts);
  ASSIGN_OR_RETURN(Extraction extraction, extractor.By(SolveSupply));
  return extractor.Improve(std::move(extraction));
}

}  // namespace untwist::internal
