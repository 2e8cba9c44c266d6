#include "frontend/verify/trial.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "frontend/verify/budget.h"
#include "frontend/verify/compare.h"
#include "frontend/verify/cuts.h"
#include "frontend/verify/rounding.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using FedData = absl::flat_hash_map<std::string, Datum>;

class TrialRun {
 public:
  TrialRun(const Pairing& pairing, const Trial& trial, bool doubts)
      : pairing_(pairing),
        options_(pairing.options),
        trial_(trial),
        doubts_(doubts),
        sampler_(trial.sampling),
        budget_(pairing.most_bytes, trial.most_work) {}

  int64_t work() const { return budget_.work(); }

  // Whether it failed in a way that believing the declarations might mend.
  bool failed_in_doubt() const { return failed_in_doubt_; }

  absl::StatusOr<Outcome> Run() {
    if (const absl::Status status = Feed(); !status.ok()) return ProvesNothing(options_.first_name, status);
    Sampler sampler = sampler_;
    CutPoints cuts = CutsWith(sampler);
    const bool watches_overflow = trial_.sampling.scale > 1 || trial_.sampling.aim != Sampling::Aim::kNone;
    RoundingLog logs[2] = {RoundingLog(watches_overflow), RoundingLog(watches_overflow)};

    const absl::StatusOr<Data> want = RunModel(pairing_.first, feeds_, Hooks(true, cuts, logs[0], &outcome_.reached));
    if (!want.ok()) {
      failed_in_doubt_ = cuts.has_doubted();
      return ProvesNothing(options_.first_name, Blame(want.status(), cuts));
    }
    budget_.Keep(*want);
    const absl::StatusOr<Data> got = RunModel(pairing_.second, feeds_, Hooks(false, cuts, logs[1], nullptr));
    if (absl::IsResourceExhausted(got.status())) return ProvesNothing(options_.second_name, got.status());

    if (got.ok()) {
      CompareOutputs(*want, *got, logs[1].LevelsMayDifferFrom(logs[0]), cuts);
      const absl::Status fair = outcome_.difference ? cuts.CheckAllReplayed() : cuts.CheckRepeatedDraws();
      if (!fair.ok()) return Undecided(fair, cuts);
    } else if (absl::IsAborted(got.status()) || (absl::IsInvalidArgument(got.status()) && cuts.guessed().empty())) {
      outcome_.difference = absl::StrCat(options_.second_name, ": ", got.status().message());
      if (trial_.is_probe && absl::IsAborted(got.status()) && Jittered(cuts).moves_cut_points) {
        return absl::FailedPreconditionError("rounding decides what goes into a cut point");
      }
    } else {
      return Undecided(Blame(got.status(), cuts), cuts);
    }
    if (outcome_.difference && (logs[0].has_overflowed() || logs[1].has_overflowed())) {
      return absl::FailedPreconditionError("a value overflows");
    }
    if (!trial_.is_probe || !cuts.has_declined()) outcome_.notes.insert(cuts.notes().begin(), cuts.notes().end());
    for (const Datum& output : *want) {
      const bool is_empty = std::ranges::all_of(output.tensors, [](const Tensor& one) { return one.size() == 0; });
      outcome_.outputs.push_back({!output.varies || HasFiniteElement(output), is_empty, ScaleOf(output)});
    }
    return std::move(outcome_);
  }

 private:
  // The first graph, run twice more with other rounding.
  struct Reruns {
    std::vector<Data> outputs;  // For each output, its value in each run that ended.
    bool moves_cut_points = false;
  };

  static absl::Status ProvesNothing(absl::string_view graph, const absl::Status& cause) {
    return absl::FailedPreconditionError(At(graph, cause).message());
  }

  absl::Status Undecided(const absl::Status& cause, const CutPoints& cuts) const {
    if (cuts.has_declined()) return ProvesNothing(options_.second_name, cause);
    return Unsupported(options_.second_name, ": ", cause.message(), "; the graphs were not compared");
  }

  // A node that cannot run after a guess is no fault of the model's.
  static absl::Status Blame(const absl::Status& failure, const CutPoints& cuts) {
    if (cuts.guessed().empty() || !absl::IsInvalidArgument(failure)) return failure;
    return Unsupported("the shape of a result of ", Quoted(cuts.guessed()),
                       " is unknown: declare it in the model's value_info");
  }

  absl::Status Feed() {
    const Sized& sized = *trial_.sized;
    ASSIGN_OR_RETURN(feeds_, SampleInputs(sized.model, sized.inference, pairing_.landmarks, sampler_, budget_));
    for (const Declaration& input : InputsOf(pairing_.first)) {
      const auto found = pairing_.defaults.find(input.name);
      if (found == pairing_.defaults.end() || trial_.sampling.seed != 1 || !IsFloat(found->second.type())) continue;
      feeds_[input.name] = Datum::Of(sampler_.Perturb(found->second));
    }
    for (const auto& [name, tensor] : options_.inputs) feeds_[name] = Datum::Of(tensor);
    for (auto& [name, datum] : feeds_) MarkPrecision(datum);
    return absl::OkStatus();
  }

  CutPoints CutsWith(Sampler& sampler) const {
    return {*trial_.sized, pairing_.symbolic, pairing_.second, options_.tolerance, doubts_, sampler};
  }

  RunHooks Hooks(bool is_first, CutPoints& cuts, RoundingLog& log, Branches::Forks* reached) {
    return {.stand_in =
                [this, is_first, &cuts](const RunningNode& running) {
                  if (is_first) budget_.Keep(running.inputs);
                  return is_first ? cuts.Record(running) : cuts.Replay(running);
                },
            .branch =
                [this, reached](const RunningNode& running, bool condition) {
                  return pairing_.branches.Take(running, condition, trial_.forcing, reached);
                },
            .before = [this](const RunningNode& running) { return budget_.Admit(running); },
            .after = [&log](const RunningNode& running, Data& results) { log.Add(running, results); }};
  }

  const Reruns& Jittered(const CutPoints& original) {
    if (reruns_) return *reruns_;
    reruns_ = {std::vector<Data>(pairing_.first.graph.outputs.size())};
    for (const int direction : {1, -1}) {
      Jitter jitter(direction);
      FedData feeds = feeds_;
      // A landmark is meant as it is.
      for (const Declaration& input : pairing_.first.graph.inputs) {
        const auto found = feeds.find(input.name);
        if (found != feeds.end() && trial_.sampling.aim != Sampling::Aim::kAll) jitter.Move(found->second);
      }
      Sampler sampler = sampler_;
      CutPoints cuts = CutsWith(sampler);
      RoundingLog log(/*watches_overflow=*/false);
      Branches::Forks reached;
      RunHooks hooks = Hooks(true, cuts, log, &reached);
      hooks.before = nullptr;
      hooks.after = [&](const RunningNode& running, Data& results) {
        log.Add(running, results);
        jitter.Move(running, results);
      };
      const absl::StatusOr<Data> outputs = RunModel(pairing_.first, feeds, hooks);
      reruns_->moves_cut_points |= original.IsFarFrom(cuts);
      for (size_t i = 0; outputs.ok() && i < outputs->size(); ++i) reruns_->outputs[i].push_back((*outputs)[i]);
    }
    return *reruns_;
  }

  void CompareOutputs(const Data& want, const Data& got, bool levels_may_differ, const CutPoints& cuts) {
    for (size_t i = 0; i < want.size(); ++i) {
      const Tolerance tolerance = options_.tolerance ? Tolerance{*options_.tolerance, *options_.tolerance}
                                                     : ToleranceFor(want[i], got[i], levels_may_differ);
      const Leeway leeway = {trial_.is_probe ? pairing_.scales[i] : 0, trial_.is_probe, options_.absolute_tolerance};
      const Mismatch mismatch = Compare(want[i], got[i], leeway);
      const double allowed = trial_.is_probe ? tolerance.at_most : tolerance.always;
      const bool passes = mismatch.error <= allowed;
      // Rounding moves an integer by a whole step or not at all.
      const bool is_integer = want[i].tensor() != nullptr && !IsFloat(want[i].tensor()->type());
      const bool may_be_rounding =
          !passes && !outcome_.difference && want[i].varies && want[i].precision != Datum::Precision::kExact &&
          options_.tolerance != 0.0 &&
          (trial_.is_probe || mismatch.error <= tolerance.at_most || (is_integer && std::isinf(mismatch.error)));
      const bool is_rounding =
          may_be_rounding && IsRounding(want[i], got[i], Jittered(cuts).outputs[i], allowed, leeway);
      if (is_rounding && mismatch.error > tolerance.at_most) {
        if (!trial_.is_probe) outcome_.notes.insert("Some integers differed where rounding decides them.");
        continue;
      }
      outcome_.error = std::max(outcome_.error, mismatch.error);
      outcome_.tolerance =
          std::max(outcome_.tolerance, mismatch.error <= tolerance.always ? tolerance.always : tolerance.at_most);
      if (passes || is_rounding || outcome_.difference) continue;
      outcome_.difference = absl::StrCat("output ", Quoted(pairing_.first.graph.outputs[i].name), " ", mismatch.text);
    }
  }

  const Pairing& pairing_;
  const VerifyOptions& options_;
  const Trial& trial_;
  bool doubts_;
  Sampler sampler_;  // Once the inputs are drawn, each run of the first graph goes on from a copy.
  Budget budget_;
  FedData feeds_;
  std::optional<Reruns> reruns_;
  bool failed_in_doubt_ = false;
  Outcome outcome_;
};

}  // namespace

absl::StatusOr<Outcome> RunTrial(const Pairing& pairing, const Trial& trial, int64_t& work) {
  for (bool doubts = true;; doubts = false) {
    TrialRun run(pairing, trial, doubts);
    absl::StatusOr<Outcome> outcome = run.Run();
    work += run.work();
    if (!run.failed_in_doubt()) return outcome;
  }
}

}  // namespace untwist::internal
