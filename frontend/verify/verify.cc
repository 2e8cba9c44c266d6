#include "frontend/verify/verify.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "frontend/verify/branches.h"
#include "frontend/verify/compare.h"
#include "frontend/verify/cuts.h"
#include "frontend/verify/inputs.h"
#include "frontend/verify/sizes.h"
#include "ir/declared.h"
#include "ir/operation.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// A condition that is an input takes both values in this many runs.
constexpr int kFewestRuns = 2;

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
  Verifier(const Model& first, const Model& second, const VerifyOptions& options)
      : first_(first), second_(second), options_(options), defaults_(DefaultsOf(first)) {}

  absl::StatusOr<Verification> Run() && {
    if (options_.tolerance && !(*options_.tolerance >= 0)) return Invalid("the tolerance must be at least 0");
    const absl::StatusOr<Inference> first = Infer(first_);
    RETURN_IF_ERROR(At(options_.first_name, first.status()));
    const absl::StatusOr<Inference> second = Infer(second_);
    RETURN_IF_ERROR(At(options_.second_name, second.status()));
    result_.tolerance =
        options_.tolerance.value_or(std::max(DefaultTolerance(first_, *first), DefaultTolerance(second_, *second)));
    result_.difference = CompareInterfaces(first_, second_);
    if (result_.difference) return std::move(result_);

    absl::StatusOr<Model> fixed = WithGivenSizes();
    RETURN_IF_ERROR(At(options_.first_name, fixed.status()));
    RETURN_IF_ERROR(At(options_.first_name, ExcuseEmptyOutputs(*fixed)));
    RETURN_IF_ERROR(CompareAtSeveralSizes(SizeSearch(*std::move(fixed))));
    if (!result_.difference) RETURN_IF_ERROR(CompareCombinationsOfFlags());
    if (!result_.difference) RETURN_IF_ERROR(CompareUntakenBranches());
    if (result_.difference) return std::move(result_);

    const auto blank = std::ranges::find(is_compared_, false);
    if (blank != is_compared_.end()) {
      return Unsupported(options_.first_name, ": output ",
                         Quoted(first_.graph.outputs[blank - is_compared_.begin()].name),
                         " was not compared: it had no finite element on any input tried; give one with --input");
    }
    if (const int count = branches_.CountUntakenBySize(); count > 0) {
      notes_.insert(absl::StrCat("Branches that these sizes never take were not run: ", count, "."));
    }
    if (!sizes_run_.front().empty()) result_.notes.push_back("Sizes: " + absl::StrJoin(sizes_run_, "; ") + ".");
    result_.notes.insert(result_.notes.end(), notes_.begin(), notes_.end());
    return std::move(result_);
  }

 private:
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
      const auto found = defaults_.find(input.name);
      const auto is_open = [](const DeclaredDim& dim) { return !FixedSizeOf(dim); };
      if (found == defaults_.end() || !input.shape || std::ranges::none_of(*input.shape, is_open)) continue;
      sizes.shapes.emplace_back(input.name, found->second.dims());
    }
    if (!sizes.empty()) {
      ASSIGN_OR_RETURN(model, WithFixedSizes(std::move(model), sizes));
    }
    for (const Declaration& input : model.graph.inputs) {
      if (input.shape || input.composed || defaults_.contains(input.name)) continue;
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

  absl::Status CompareAtSeveralSizes(SizeSearch search) {
    absl::Status obstacle;
    const int starts = search.has_open_sizes() ? SizeSearch::kStarts : kFewestRuns;
    for (int start = 0; start < starts && !result_.difference; ++start) {
      const bool is_enough = result_.runs >= kFewestRuns;
      if (is_enough && start >= SizeSearch::kUsualStarts) break;
      absl::StatusOr<Sized> sized = search.Find(start);
      const bool is_new = sized.ok() && std::ranges::count(sizes_run_, sized->text) == 0;
      if (sized.ok() && is_enough && !is_new) continue;
      const absl::Status status = sized.ok() ? CompareAt(*sized, {}) : FirstFails(sized.status());
      if (absl::IsFailedPrecondition(status)) {
        obstacle.Update(status);
        continue;
      }
      RETURN_IF_ERROR(status);
      if (is_new) sizes_run_.push_back(sized->text);
      if (!known_to_run_) known_to_run_ = *std::move(sized);
    }
    if (result_.runs > 0) return absl::OkStatus();
    return Unsupported(obstacle.message(), "; nothing was compared: try --input",
                       search.has_open_sizes() ? ", --dim or --input-shape" : "");
  }

  absl::Status CompareCombinationsOfFlags() {
    const int64_t flags = std::ranges::count_if(known_to_run_->model.graph.inputs, [&](const Declaration& input) {
      const Value& value = known_to_run_->inference.values.at(input.name);
      return value.type == DataType::kBool && Product(ShapeOf(value)) == 1;
    });
    const int runs = 1 << std::min<int64_t>(flags, Sampler::kMostFlags);
    while (result_.runs < runs && !result_.difference) {
      const absl::Status status = CompareAt(*known_to_run_, {});
      if (absl::IsFailedPrecondition(status)) break;
      RETURN_IF_ERROR(status);
    }
    if (flags > Sampler::kMostFlags || result_.runs < runs) {
      notes_.insert("Not every combination of the inputs that are true or false was tried.");
    }
    return absl::OkStatus();
  }

  absl::Status CompareUntakenBranches() {
    while (const std::optional<Branches::Untaken> branch = branches_.NextUntaken()) {
      const absl::Status status =
          branch->is_in_both ? CompareAt(*known_to_run_, branch->forcing) : Unsupported("the other graph lacks it");
      if (result_.difference) {
        absl::StrAppend(&*result_.difference, ", with the ", branch->text, " forced");
        break;
      }
      if (status.ok()) continue;
      const std::string text = absl::StrCat("No input took the ", branch->text, ", and it cannot be forced: ");
      if (options_.inputs.empty()) return Unsupported(text, status.message(), "; give inputs with --input");
      notes_.insert(absl::StrCat(text, status.message(), "."));
    }
    return absl::OkStatus();
  }

  absl::Status FirstFails(const absl::Status& status) const {
    return absl::FailedPreconditionError(At(options_.first_name, status).message());
  }

  // Narrows the range of the inputs until each output has had a finite element. FailedPrecondition if the first graph
  // runs on none of them, or only thanks to a cut point that other sizes may avoid.
  absl::Status CompareAt(const Sized& sized, const Forcing& forcing) {
    const int seed = result_.runs;
    absl::Status failure;
    for (const Spread spread : kSpreads) {
      const absl::Status status = CompareOn(sized, Sampler(seed, spread), forcing);
      if (!status.ok() && (failure.ok() || (absl::IsFailedPrecondition(failure) && absl::IsUnimplemented(status)))) {
        failure = status;
      }
      if (result_.difference || (status.ok() && std::ranges::count(is_compared_, false) == 0)) break;
    }
    if (result_.difference && !sized.text.empty()) absl::StrAppend(&*result_.difference, ", at ", sized.text);
    return result_.runs > seed ? absl::OkStatus() : failure;
  }

  absl::StatusOr<absl::flat_hash_map<std::string, Datum>> FeedsFor(const Sized& sized, Sampler& sampler) const {
    ASSIGN_OR_RETURN(auto feeds, SampleInputs(sized.model, sized.inference, sampler));
    for (const Declaration& input : InputsOf(first_)) {
      const auto found = defaults_.find(input.name);
      if (found == defaults_.end() || result_.runs != 1 || !IsFloat(found->second.type())) continue;
      feeds[input.name] = Datum::Of(sampler.Perturb(found->second));
    }
    for (const auto& [name, tensor] : options_.inputs) feeds[name] = Datum::Of(tensor);
    return feeds;
  }

  // One run of each graph.
  absl::Status CompareOn(const Sized& sized, Sampler sampler, const Forcing& forcing) {
    const auto feeds = FeedsFor(sized, sampler);
    if (!feeds.ok()) return FirstFails(feeds.status());
    CutPoints cuts(sized, second_, result_.tolerance, sampler);
    Branches branches = branches_;
    const auto run = [&](int side) {
      return RunModel(
          side == 0 ? first_ : second_, *feeds,
          {[&](const RunningNode& running) { return side == 0 ? cuts.Record(running) : cuts.Replay(running); },
           [&](const RunningNode& running, bool condition) {
             return branches.Take(running, condition, side, forcing);
           }});
    };
    const absl::StatusOr<Data> want = run(0);
    if (!want.ok()) return FirstFails(want.status());
    const absl::StatusOr<Data> got = run(1);
    const auto undecided = [&](const absl::Status& cause) {
      if (cuts.has_declined()) return absl::FailedPreconditionError(At(options_.second_name, cause).message());
      return Unsupported(options_.second_name, ": ", cause.message(), "; the graphs were not compared");
    };
    std::optional<std::string> difference;
    if (got.ok()) {
      difference = CompareOutputs(*want, *got);
      const absl::Status fair = difference ? cuts.CheckAllReplayed() : cuts.CheckRepeatedDraws();
      if (!fair.ok()) return undecided(fair);
    } else if (absl::IsAborted(got.status()) || (absl::IsInvalidArgument(got.status()) && !cuts.guessed_shapes())) {
      difference = absl::StrCat(options_.second_name, ": ", got.status().message());
    } else {
      return undecided(got.status());
    }
    result_.difference = std::move(difference);
    ++result_.runs;
    branches_ = std::move(branches);
    notes_.insert(cuts.notes().begin(), cuts.notes().end());
    for (size_t i = 0; i < want->size(); ++i) {
      is_compared_[i] = is_compared_[i] || !(*want)[i].varies || HasFiniteElement((*want)[i]);
    }
    return absl::OkStatus();
  }

  std::optional<std::string> CompareOutputs(const Data& want, const Data& got) {
    std::optional<std::string> difference;
    for (size_t i = 0; i < want.size(); ++i) {
      const Mismatch mismatch = Compare(want[i], got[i]);
      result_.error = std::max(result_.error, mismatch.error);
      if (mismatch.error <= result_.tolerance || difference) continue;
      difference = absl::StrCat("output ", Quoted(first_.graph.outputs[i].name), " ", mismatch.text);
    }
    return difference;
  }

  const Model& first_;
  const Model& second_;
  const VerifyOptions& options_;
  const Feeds defaults_;
  Verification result_;
  std::vector<bool> is_compared_;  // For each output.
  std::vector<std::string> sizes_run_;
  std::optional<Sized> known_to_run_;
  Branches branches_;
  std::set<std::string> notes_;
};

}  // namespace

absl::StatusOr<Verification> Verify(const Model& first, const Model& second, const VerifyOptions& options) {
  return Verifier(first, second, options).Run();
}

std::string Summarize(const Verification& verification) {
  if (verification.difference) return absl::StrCat("The graphs differ: ", *verification.difference, ".\n");
  std::string text = absl::StrFormat("The graphs gave the same results in %d runs: the error is %.2g, and may be %g.\n",
                                     verification.runs, verification.error, verification.tolerance);
  for (const std::string& note : verification.notes) absl::StrAppend(&text, note, "\n");
  return text;
}

}  // namespace untwist::internal
