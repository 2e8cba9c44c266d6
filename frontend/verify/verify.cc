#include "frontend/verify/verify.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "frontend/driver/optimize.h"
#include "frontend/verify/budget.h"
#include "frontend/verify/compare.h"
#include "frontend/verify/trial.h"
#include "ir/declared.h"
#include "ir/operation.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// A condition that is an input takes both values in this many runs.
constexpr int kFewestRuns = 2;

// Each kind of probe runs once. It goes on until it has done this much work, or half that of an ordinary run.
constexpr int64_t kLeastAllowance = 10'000'000;

// The most runs of one kind with landmarks among their values.
constexpr int kMostRounds = 64;

// Fixes in `first` the sizes that only `second` fixes. Whether there were any.
bool TakeSizesOf(const Model& second, Model& first, FixedSizes& sizes) {
  absl::flat_hash_map<absl::string_view, const Declaration*> others;
  for (const Declaration& input : second.graph.inputs) others[input.name] = &input;
  bool took = false;
  for (Declaration& input : first.graph.inputs) {
    const Declaration* other = others[input.name];
    if (other == nullptr || !other->shape || input.composed) continue;
    if (!input.shape) input.shape.emplace(other->shape->size());
    for (size_t axis = 0; axis < std::min(input.shape->size(), other->shape->size()); ++axis) {
      DeclaredDim& dim = (*input.shape)[axis];
      const std::optional<int64_t> size = FixedSizeOf((*other->shape)[axis]);
      if (!size || FixedSizeOf(dim)) continue;
      took = true;
      if (const std::string* name = NameOfSize(dim)) {
        sizes.dims.emplace_back(*name, *size);
      } else {
        dim.size = *size;
      }
    }
  }
  return took;
}

class Verifier {
 public:
  explicit Verifier(Pairing pairing)
      : pairing_(std::move(pairing)), first_(pairing_.first), second_(pairing_.second), options_(pairing_.options) {}

  absl::StatusOr<Verification> Run() && {
    absl::StatusOr<Model> fixed = WithGivenSizes();
    RETURN_IF_ERROR(At(options_.first_name, fixed.status()));
    RETURN_IF_ERROR(At(options_.first_name, ExcuseEmptyOutputs(*fixed)));
    SizeSearch search(*std::move(fixed), first_, pairing_.symbolic);
    if (search.has_open_sizes()) pairing_.most_bytes = kMemoryBudget;
    pairing_.scales.resize(first_.graph.outputs.size());

    RETURN_IF_ERROR(CompareAtSeveralSizes(search));
    RETURN_IF_ERROR(CompareCombinationsOfFlags());
    ProbeValues();
    ProbeSizes(search);
    RETURN_IF_ERROR(CompareUntakenBranches());
    RETURN_IF_ERROR(CompareBlankOutputs());
    if (result_.difference) return std::move(result_);

    if (const int count = pairing_.branches.CountUntakenBySize(); count > 0) {
      notes_.insert(absl::StrCat("Branches that these sizes never take were not run: ", count, "."));
    }
    if (other_sizes_ > 0) sizes_run_.push_back(absl::StrCat("and ", other_sizes_, " more"));
    if (!sizes_run_.front().empty()) result_.notes.push_back("Sizes: " + absl::StrJoin(sizes_run_, "; ") + ".");
    result_.notes.insert(result_.notes.end(), notes_.begin(), notes_.end());
    return std::move(result_);
  }

 private:
  using Untaken = Branches::Untaken;

  absl::StatusOr<Model> WithGivenSizes() {
    Model model = first_;
    FixedSizes sizes = options_.sizes;
    if (TakeSizesOf(second_, model, sizes)) notes_.insert("Sizes that one graph fixes were not varied.");
    for (const auto& [name, tensor] : options_.inputs) {
      const auto input = std::ranges::find(model.graph.inputs, name, &Declaration::name);
      if (input != model.graph.inputs.end() && input->type != tensor.type()) {
        return Invalid("input ", Quoted(name), " is ", NameOf(input->type), ", not ", NameOf(tensor.type()));
      }
      sizes.shapes.emplace_back(name, tensor.dims());
    }
    for (const Declaration& input : InputsOf(model)) {
      const auto found = pairing_.defaults.find(input.name);
      const auto is_open = [](const DeclaredDim& dim) { return !FixedSizeOf(dim); };
      if (found == pairing_.defaults.end() || !input.shape || std::ranges::none_of(*input.shape, is_open)) continue;
      sizes.shapes.emplace_back(input.name, found->second.dims());
    }
    if (!sizes.empty()) {
      ASSIGN_OR_RETURN(model, WithFixedSizes(std::move(model), sizes));
    }
    for (const Declaration& input : model.graph.inputs) {
      if (input.shape || input.composed || pairing_.defaults.contains(input.name)) continue;
      return Unsupported("input ", Quoted(input.name), " has no rank; give one with --input-shape");
    }
    return model;
  }

  // Of an output that is empty on every input, the shape is all there is to compare.
  absl::Status ExcuseEmptyOutputs(const Model& model) {
    ASSIGN_OR_RETURN(const Inference inference, Infer(model));
    for (const Declaration& output : model.graph.outputs) {
      is_compared_.push_back(std::ranges::count(ShapeOf(inference.values.at(output.name)), Dim(0)) > 0);
    }
    return absl::OkStatus();
  }

  absl::Status CompareAtSeveralSizes(SizeSearch& search) {
    absl::Status obstacle;
    const int starts = search.has_open_sizes() ? SizeSearch::kStarts : kFewestRuns;
    for (int start = 0; start < starts && !result_.difference; ++start) {
      const bool is_enough = seeds_ >= kFewestRuns;
      if (is_enough && start >= SizeSearch::kUsualStarts) break;
      // Large inputs of fixed sizes tell no more the second time.
      if (!search.has_open_sizes() && seeds_ > 0 && work_ > kLeastAllowance && InputsOf(first_).size() == 1) break;
      absl::StatusOr<Sized> found = search.Find(start);
      if (!found.ok()) {
        obstacle.Update(At(options_.first_name, found.status()));
        if (start == 0 && search.GuessSum()) --start;
        continue;
      }
      const auto sized = std::make_shared<const Sized>(*std::move(found));
      const bool is_new = std::ranges::count(sizes_run_, sized->text) == 0;
      if (is_enough && !is_new) continue;
      const absl::Status status = CompareOrdinary(sized);
      if (absl::IsFailedPrecondition(status)) {
        obstacle.Update(status);
        if (start == 0 && search.GuessSum()) --start;
        continue;
      }
      RETURN_IF_ERROR(status);
      if (is_new) sizes_run_.push_back(sized->text);
    }
    if (result_.runs > 0) return absl::OkStatus();
    return Unsupported(obstacle.message(), "; nothing was compared: try --input",
                       search.has_open_sizes() ? ", --dim or --input-shape" : "");
  }

  absl::Status CompareCombinationsOfFlags() {
    const std::shared_ptr<const Sized> sized = base_.sized;
    const int64_t flags = std::ranges::count_if(sized->model.graph.inputs, [&](const Declaration& input) {
      const Value& value = sized->inference.values.at(input.name);
      return value.type == DataType::kBool && Product(ShapeOf(value)) == 1;
    });
    const int seeds = 1 << std::min<int64_t>(flags, Sampler::kMostFlags);
    while (seeds_ < seeds && !result_.difference) {
      const absl::Status status = CompareOrdinary(sized);
      if (absl::IsFailedPrecondition(status)) break;
      RETURN_IF_ERROR(status);
    }
    if (flags > Sampler::kMostFlags || seeds_ < seeds) {
      notes_.insert("Not every combination of the inputs that are true or false was tried.");
    }
    return absl::OkStatus();
  }

  void ProbeValues() {
    bool has_floats = false;
    bool has_integers = false;
    bool has_float_landmarks = false;
    for (const Declaration& input : base_.sized->model.graph.inputs) {
      if (std::ranges::count(options_.inputs, input.name, [](const auto& given) { return given.first; }) > 0) continue;
      const DataType type = input.WholeType().type;
      has_floats |= IsFloat(type);
      has_integers |= IsInteger(type);
      has_float_landmarks |= IsFloat(type) && !pairing_.landmarks.values.at(input.name).empty();
    }
    const auto aim = [&](Sampling::Aim inputs) {
      Probe(
          kMostRounds,
          [&](int round, Trial& trial) {
            // The low bits of a seed set the flags. Each setting gets an even round and an odd one.
            trial.sampling.seed +=
                round / 2 * ((1 << Sampler::kMostFlags) + 1) + round % 2 * (1 << Sampler::kMostFlags);
            trial.sampling.aim = inputs;
            trial.sampling.round = round;
            return true;
          },
          inputs == Sampling::Aim::kIntegers ? 2 : 1);
    };
    const auto scale = [&](const std::vector<double>& scales) {
      Probe(std::ssize(scales), [&](int round, Trial& trial) {
        trial.sampling.seed += (round + 1) << Sampler::kMostFlags;
        trial.sampling.scale = scales[round];
        return true;
      });
    };
    if (has_integers) aim(Sampling::Aim::kIntegers);
    if (has_float_landmarks) aim(Sampling::Aim::kAll);
    if (!has_floats) return;
    constexpr double kWide = 64;
    scale({kWide, 0, 8, kWide * kWide, 1 / kWide});
    const double beyond = 4 * pairing_.landmarks.largest_bound;
    if (beyond > kWide) scale({beyond, beyond, beyond, kWide * beyond});
  }

  void ProbeSizes(SizeSearch& search) {
    using Changes = std::vector<SizeSearch::Change>;
    const auto probe = [&](const Changes& changes, int due) {
      const auto prepare = [&](int round, Trial& trial) {
        std::optional<Sized> sized = search.Changed(*base_.sized, changes[round], work_);
        if (!sized) return false;
        trial.sized = std::make_shared<const Sized>(*std::move(sized));
        return true;
      };
      other_sizes_ += Probe(std::ssize(changes), prepare, due);
    };
    const auto at = [&](const std::set<int64_t>& sizes, const Ints& offsets) {
      Changes changes;
      std::set<int64_t> seen;
      for (const int64_t offset : offsets) {
        for (const int64_t size : sizes) {
          const Changes each = seen.insert(size + offset).second ? search.EachAt(size + offset) : Changes();
          changes.insert(changes.end(), each.begin(), each.end());
        }
      }
      return changes;
    };
    probe(search.EachAt(0), 2);
    probe(search.EachApart(*base_.sized), 1);
    probe(at(pairing_.landmarks.rows, {1}), 2);
    probe(at(pairing_.landmarks.sizes, {0, 1, -1}), 0);
  }

  // Runs variants of the base trial, which `prepare` makes, for as long as the allowance lasts. The first few
  // may take far more, until `due` of them have counted. Returns how many counted.
  template <typename Prepare>
  int Probe(int64_t count, const Prepare& prepare, int due = 1) {
    constexpr int kMostTries = 4;
    constexpr int kOverdraft = 32;
    const int64_t end = work_ + allowance_;
    int counted = 0;
    for (int round = 0; round < count && !result_.difference; ++round) {
      const bool is_due = counted < due && round < kMostTries;
      if (!is_due && work_ >= end) break;
      Trial trial = base_;
      trial.is_probe = true;
      if (!prepare(round, trial)) continue;
      trial.most_work = is_due ? kOverdraft * allowance_ : end - work_;
      const int64_t least = trial.sized == base_.sized ? base_work_ : LeastWork(trial.sized->inference);
      if (least > trial.most_work) continue;
      counted += Compare(trial).ok() ? 1 : 0;
    }
    return counted;
  }

  // Forces one branch at a time while the allowance lasts, since one may hide another, and then all at once.
  absl::Status CompareUntakenBranches() {
    constexpr int kFewestSingles = 8;
    const int64_t end = work_ + allowance_;
    int singles = 0;
    while (!result_.difference) {
      // The branches that one trial reaches, and that have a counterpart or none, can be forced together.
      std::map<std::pair<int, bool>, std::vector<Untaken>> batches;
      for (const Untaken& branch : pairing_.branches.AllUntaken()) {
        if (singles++ < kFewestSingles || work_ < end) {
          RETURN_IF_ERROR(Force({&branch, 1}));
        } else {
          batches[{branch.trial, pairing_.branches.IsInBoth(branch.names)}].push_back(branch);
        }
      }
      for (const auto& [trial, batch] : batches) RETURN_IF_ERROR(Force(batch));
      if (pairing_.branches.AllUntaken().empty()) break;
    }
    return absl::OkStatus();
  }

  // Takes or settles at least one of `batch`. What fails together is halved, to find the branch at fault.
  absl::Status Force(absl::Span<const Untaken> batch) {
    const auto is_untaken = [&](const Untaken& branch) { return pairing_.branches.IsUntaken(branch); };
    if (result_.difference || std::ranges::none_of(batch, is_untaken)) return absl::OkStatus();
    const Untaken& branch = batch[0];
    Trial trial = reaching_.at(branch.trial);
    trial.most_work = Budget::kUnlimited;
    for (const Untaken& one : batch) trial.forcing[one.id.first] = one.condition;
    const Verification before = result_;
    absl::Status status = CompareInEachSpread(trial);
    const bool is_in_both = pairing_.branches.IsInBoth(branch.names);
    const bool is_required = options_.inputs.empty() && !trial.is_probe;
    if (result_.difference && !is_in_both) {
      // It may be that no input can take the branch.
      result_ = before;
      status = Unsupported("the other graph lacks it");
      if (std::ranges::all_of(batch, [&](const Untaken& one) { return OptimizerDrops(one); })) {
        notes_.insert("Branches that the optimizer finds no input can take were not compared.");
        status = absl::OkStatus();
        for (const Untaken& one : batch) pairing_.branches.Settle(one);
      }
    }
    const bool is_stuck = status.ok() ? std::ranges::all_of(batch, is_untaken) : is_required;
    if (batch.size() > 1 && is_stuck) {
      const std::optional<std::string> difference = std::exchange(result_.difference, std::nullopt);
      RETURN_IF_ERROR(Force(batch.first(batch.size() / 2)));
      RETURN_IF_ERROR(Force(batch.subspan(batch.size() / 2)));
      if (difference && !result_.difference) result_.difference = *difference + ", with several branches forced";
      return absl::OkStatus();
    }
    if (result_.difference) absl::StrAppend(&*result_.difference, ", with the ", branch.text, " forced");
    if (status.ok() && batch.size() > 1) return status;
    for (const Untaken& one : batch) pairing_.branches.Settle(one);
    if (status.ok()) return status;
    const std::string others = batch.size() > 1 ? absl::StrCat(" with ", batch.size() - 1, " others") : "";
    const std::string text =
        absl::StrCat("No input took the ", branch.text, ", and it cannot be forced", others, ": ", status.message());
    if (is_required) return Unsupported(text, "; give inputs with --input");
    notes_.insert(text + ".");
    return absl::OkStatus();
  }

  // Rules may show a condition to be constant, though it is computed beside the elements of an input.
  bool OptimizerDrops(const Untaken& branch) {
    if (!optimized_) {
      const absl::StatusOr<Optimized> result = Optimize(first_);
      optimized_.emplace(first_, pairing_.symbolic, result.ok() ? result->model : first_);
    }
    return !optimized_->IsInBoth(branch.names);
  }

  // An output whose size depends on the data may have been empty so far.
  absl::Status CompareBlankOutputs() {
    for (const Spread spread : kSpreads) {
      if (result_.difference || std::ranges::count(is_compared_, false) == 0) return absl::OkStatus();
      const absl::Status status = Compare({base_.sized, {seeds_, spread}}).status();
      if (!absl::IsFailedPrecondition(status)) RETURN_IF_ERROR(status);
    }
    const auto blank = std::ranges::find(is_compared_, false);
    if (result_.difference || blank == is_compared_.end()) return absl::OkStatus();
    return Unsupported(options_.first_name, ": output ",
                       Quoted(first_.graph.outputs[blank - is_compared_.begin()].name),
                       " was not compared: it had no finite element on any input tried; give one with --input");
  }

  absl::Status CompareOrdinary(const std::shared_ptr<const Sized>& sized) {
    const int64_t work_before = work_;
    Trial trial = {sized, {seeds_}};
    RETURN_IF_ERROR(CompareInEachSpread(trial));
    if (seeds_++ > 0) return absl::OkStatus();
    base_ = std::move(trial);
    base_work_ = work_ - work_before;
    allowance_ = std::max(kLeastAllowance, base_work_ / 2);
    return absl::OkStatus();
  }

  // Narrows the range of the inputs until the first graph runs and each output with elements has had a finite one.
  // Leaves in `trial` the last range that ran.
  absl::Status CompareInEachSpread(Trial& trial) {
    absl::Status failure;
    bool has_run = false;
    Trial next = trial;
    for (const Spread spread : kSpreads) {
      if (spread < trial.sampling.spread) continue;
      next.sampling.spread = spread;
      const absl::StatusOr<bool> is_full = Compare(next);
      if (is_full.ok()) {
        has_run = true;
        trial.sampling = next.sampling;
        if (*is_full || result_.difference) break;
      } else if (failure.ok() || (absl::IsFailedPrecondition(failure) && absl::IsUnimplemented(is_full.status()))) {
        failure = is_full.status();
      }
    }
    return has_run ? absl::OkStatus() : failure;
  }

  // Runs `trial` and takes note of it. Whether each output that had elements has been compared by now.
  absl::StatusOr<bool> Compare(const Trial& trial) {
    ASSIGN_OR_RETURN(Outcome outcome, RunTrial(pairing_, trial, work_));
    ++result_.runs;
    result_.error = std::max(result_.error, outcome.error);
    result_.tolerance = std::max(result_.tolerance, outcome.tolerance);
    if (outcome.difference) {
      result_.difference = *outcome.difference + (trial.sized->text.empty() ? "" : ", at " + trial.sized->text);
      return true;
    }
    const int index = static_cast<int>(reaching_.size());
    if (pairing_.branches.Add(outcome.reached, index)) reaching_.push_back(trial);
    notes_.merge(outcome.notes);
    bool is_full = true;
    for (size_t i = 0; i < outcome.outputs.size(); ++i) {
      const Outcome::Output& output = outcome.outputs[i];
      if (!trial.is_probe) pairing_.scales[i] = std::max(pairing_.scales[i], output.scale);
      is_compared_[i] = is_compared_[i] || output.is_compared;
      is_full &= is_compared_[i] || output.is_empty;
    }
    return is_full;
  }

  Pairing pairing_;
  const Model& first_;
  const Model& second_;
  const VerifyOptions& options_;
  Verification result_;
  std::vector<bool> is_compared_;  // For each output.
  std::vector<std::string> sizes_run_;
  int other_sizes_ = 0;                // How many probes had sizes of their own.
  int seeds_ = 0;                      // How many ordinary trials counted.
  Trial base_;                         // The first of those, which probes vary.
  std::vector<Trial> reaching_;        // The trials that were the first to reach a fork.
  std::optional<Branches> optimized_;  // Of the first graph against its optimized form, once that is needed.
  int64_t work_ = 0;
  int64_t base_work_ = 0;
  int64_t allowance_ = 0;
  std::set<std::string> notes_;
};

}  // namespace

absl::StatusOr<Verification> Verify(const Model& first, const Model& second, const VerifyOptions& options) {
  if (options.tolerance && !(*options.tolerance >= 0)) return Invalid("the tolerance must be at least 0");
  const absl::StatusOr<Inference> symbolic = Infer(first);
  RETURN_IF_ERROR(At(options.first_name, symbolic.status()));
  const absl::StatusOr<Inference> other = Infer(second);
  RETURN_IF_ERROR(At(options.second_name, other.status()));
  if (std::optional<std::string> difference = CompareInterfaces(first, second))
    return Verification{std::move(difference)};
  return Verifier({first, second, options, *symbolic, DefaultsOf(first),
                   FindLandmarks(first, *symbolic, second, *other), Branches(first, *symbolic, second)})
      .Run();
}

std::string Summarize(const Verification& verification) {
  if (verification.difference) return absl::StrCat("The graphs differ: ", *verification.difference, ".\n");
  std::string text = absl::StrFormat("The graphs gave the same results in %d runs: the error is %.2g, and may be %g.\n",
                                     verification.runs, verification.error, verification.tolerance);
  for (const std::string& note : verification.notes) absl::StrAppend(&text, note, "\n");
  return text;
}

}  // namespace untwist::internal
