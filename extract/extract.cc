#include "extract/extract.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "extract/choose/agenda.h"
#include "extract/choose/layouts.h"
#include "extract/choose/shapes.h"
#include "extract/emit/emit.h"
#include "extract/target/graph_cost.h"
#include "extract/target/limits.h"
#include "extract/target/quantized_units.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Further plans are tried where Reshapes make up this share of the cost.
constexpr double kShareWorthTrials = 0.005;

// Where the solver has a hard time, so much of its work counts as another step of a plan.
constexpr int64_t kSolverWorkPerStep = 30'000;

// `bans` must outlive the result.
Allowed AllBut(const Bans& bans) {
  if (bans.empty()) return {};
  return {[&](Id id) { return !bans.contains(Pick(id, kAnyView)); },
          [&](Id id, Term term) { return !bans.contains(Pick(id, kAnyOperation)) && !bans.contains(Pick(id, term)); }};
}

// Returns whether the evaluator could compute them all. One that it declines has no price from then on.
bool ComputeConstants(const Plan& plan, const ConstantPool& constants) {
  bool all = true;
  for (const Plan::Step& step : plan.steps) {
    if (step.term.kind == Term::Kind::kConstant) all &= constants.Read(step.term.index).ok();
  }
  return all;
}

// A Gemm merges the leading axes of a stack. Before opset 14 no Reshape can part them again, if two may be empty. This
// bans the Gemms that the input lacks and that may have no rows, and returns whether any of them is new to `bans`.
bool BanRiskyGemms(const PricedEGraph& priced, Bans& bans) {
  const size_t before = bans.size();
  const auto is_gemm = [](const Source::Use* use) { return use->node->Is("Gemm"); };
  for (const Family& family : priced.families().all()) {
    for (const Producer& producer : family.producers) {
      if (producer.term.kind == Term::Kind::kOperation &&
          priced.egraph().tables().operations[producer.term.index].name() == "Gemm" &&
          !priced.inference().facts.IsPositive(priced.egraph().data(producer.eclass).size) &&
          std::ranges::none_of(priced.origins().ProducersOf(producer.eclass), is_gemm)) {
        bans.emplace(producer.eclass, producer.term);
      }
    }
  }
  return bans.size() > before;
}

Caveats CaveatsOf(const PricedEGraph& priced, const Plan& plan, const std::vector<StepForm>& forms) {
  const TensorEGraph& egraph = priced.egraph();
  Caveats caveats;
  for (const Plan::Step& step : plan.steps) {
    const StepForm& form = forms[&step - plan.steps.data()];
    if (form.origin != nullptr || step.results.empty()) continue;
    const Id result = plan.buffers[step.results[0]].eclass;
    caveats.hazards |= form.hazards;
    if (step.term.kind == Term::Kind::kView) caveats.hazards |= priced.HazardsOf(result, step.layout);
    if (step.term.kind != Term::Kind::kOperation) continue;
    const Operation& operation = egraph.tables().operations[step.term.index];
    const absl::Span<const Source::Use* const> rivals = priced.origins().ProducersOf(result);
    caveats.hazards |= priced.hazards().Of({egraph, operation, step.children, result, rivals});
    const auto is_alike = [&](const Source::Use* use) { return OperatorOf(*use->node) == operation.name(); };
    if (std::ranges::any_of(rivals, is_alike)) continue;
    caveats.fuses_attention |= operation.name().ends_with("Attention");
    const bool has_tanh =
        operation.name() == "Tanh" || operation.spelling.node.GetOr<std::string>("approximate", "") == "tanh";
    if (has_tanh && egraph.Has("Erf")) caveats.approximated = priced.target().approximated;
  }
  return caveats;
}

class Extractor {
 public:
  Extractor(const PricedEGraph& priced, SearchBudget& budget, const SupplySolver& solve_layouts)
      : priced_(priced), budget_(budget), solve_layouts_(solve_layouts) {}

  absl::StatusOr<Extraction> Run() && {
    absl::Status failure;
    for (std::optional<Bans> bans = agenda_.Next(); bans; bans = MayGoOn() ? agenda_.Next() : std::nullopt) {
      failure = Try(*std::move(bans));
    }
    if (!best_) return failure;
    return *std::move(best_);
  }

 private:
  // Until there is a graph only the deadline counts. That ends, since each retry has fewer choices than the last.
  bool MayGoOn() {
    if (best_) {
      budget_.trial_steps -= is_worth_trials_ ? std::ssize(best_->plan.steps) : 0;
      if (!is_worth_trials_ || budget_.trial_steps < 0) return false;
    }
    return !budget_.deadline.HasPassed();
  }

  absl::Status Try(Bans bans) {
    const SupplySolver own = [&](const SupplyProblem& problem) { return SolveSupply(problem, budget_.deadline); };
    ASSIGN_OR_RETURN(LayoutChoice layouts, ChooseLayouts(priced_, solve_layouts_ ? solve_layouts_ : own, AllBut(bans)));
    if (best_) budget_.trial_steps -= layouts.work / kSolverWorkPerStep;
    if (layouts.cost >= best_cost_) return absl::OkStatus();
    if (!ComputeConstants(layouts.plan, priced_.egraph().tables().constants)) {
      agenda_.Retry(std::move(bans));
      return Unsupported("a constant cannot be computed");
    }
    const std::vector<Pick> picks = PicksOf(priced_.egraph(), layouts.plan);
    if (best_ && seen_.contains(picks)) return absl::OkStatus();
    seen_.insert(picks);

    absl::StatusOr<Extraction> trial = Write(std::move(layouts));
    if (!trial.ok()) {
      if (!best_ && BanRiskyGemms(priced_, bans)) agenda_.Retry(std::move(bans));
      return trial.status();
    }
    const double cost = is_worth_trials_ ? Price(trial->model) : kForbidden;
    agenda_.Record(std::move(bans), picks, cost);
    if (best_ && cost >= best_cost_) return absl::OkStatus();
    best_ = *std::move(trial);
    best_cost_ = cost;
    return absl::OkStatus();
  }

  absl::StatusOr<Extraction> Write(LayoutChoice layouts) {
    const Reshaper reshaper(layouts.plan, priced_);
    ASSIGN_OR_RETURN(const ShapeChoice shapes, ChooseShapes(layouts.plan, reshaper, budget_.deadline));
    decltype(Extraction::names) names;
    ASSIGN_OR_RETURN(Model model, Emit(priced_.model(), priced_.inference(), priced_.origins(), layouts.plan,
                                       shapes.forms, reshaper, names));
    if (priced_.neighbours().may_open_units()) {
      if (const absl::StatusOr<Inference> open = Infer(model); open.ok()) model = WithClosedUnits(model, *open);
    }
    if (!best_) is_worth_trials_ = !solve_layouts_ && shapes.cost >= std::max(1.0, kShareWorthTrials * layouts.cost);
    Caveats caveats = CaveatsOf(priced_, layouts.plan, shapes.forms);
    return Extraction{std::move(model), std::move(layouts.plan), layouts.is_exact && shapes.is_exact,
                      std::move(caveats), std::move(names)};
  }

  double Price(const Model& model) const {
    const absl::StatusOr<Inference> inference = Infer(model);
    if (!inference.ok()) return kForbidden;
    const auto breaches = static_cast<double>(BreachesOfNodes(priced_.target(), model, *inference).size());
    return CostOf(model, *inference, priced_.costs()) + breaches * kPriceOfBreach;
  }

  const PricedEGraph& priced_;
  SearchBudget& budget_;
  const SupplySolver& solve_layouts_;
  Agenda agenda_;
  absl::flat_hash_set<std::vector<Pick>> seen_;
  std::optional<Extraction> best_;
  double best_cost_ = kForbidden;  // Known only where there are trials.
  bool is_worth_trials_ = false;
};

}  // namespace

void Caveats::Add(const Caveats& other) {
  hazards |= other.hazards;
  approximated.insert(other.approximated.begin(), other.approximated.end());
  fuses_attention |= other.fuses_attention;
}

absl::StatusOr<Extraction> Extract(const PricedEGraph& priced, SearchBudget& budget,
                                   const SupplySolver& solve_layouts) {
  return Extractor(priced, budget, solve_layouts).Run();
}

}  // namespace untwist::internal
