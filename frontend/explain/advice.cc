#include "frontend/explain/advice.h"

#include <algorithm>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "frontend/api/interface_layouts.h"
#include "frontend/api/wording.h"
#include "frontend/formats/target_file.h"

namespace untwist::internal {
namespace {

constexpr size_t kMostLayouts = 6;
constexpr int64_t kOpsetOfAttention = 23;

int CountTransposes(const Optimized& optimized) {
  const std::map<std::string, int>& operators = optimized.report.after.workload.operators;
  const auto found = operators.find("Transpose");
  return found == operators.end() ? 0 : found->second;
}

// What the target saves in time is the kernel's affair, so only its Transposes are counted.
void AdviseTarget(const TargetChoice& choice, const Model& input, const Optimized& optimized, Options options,
                  std::vector<Advice>& advice) {
  const absl::StatusOr<TargetFile> file = FindTarget(choice, input.opset());
  if (!file.ok() || file->costs.preferred == options.costs.preferred) return;
  const std::optional<int64_t> opset = choice.opset ? choice.opset : options.target.opset;
  options.target = file->target;
  options.target.opset = opset;
  options.costs.preferred = file->costs.preferred;
  const absl::StatusOr<Optimized> trial = Optimize(input, options);
  if (!trial.ok() || !trial->report.caveats.fuses_attention) return;
  const int transposes = CountTransposes(optimized) - CountTransposes(*trial);
  if (transposes <= 0) return;
  advice.push_back(
      {absl::StrCat("--target ", choice.name, choice.opset ? absl::StrCat(" --opset ", *choice.opset) : ""), 0,
       transposes, true});
}

// Tries the layouts that the inputs and outputs beside the dearest Transposes would need.
std::vector<Advice> AdviseLayouts(const Optimized& optimized, const std::vector<Remaining>& remaining,
                                  Options options) {
  options.sizes = {};
  std::vector<Advice> advice;
  absl::flat_hash_set<std::pair<std::string, Ints>> tried;
  const auto consider = [&](const Holder& holder) {
    const std::string& name = holder.subject.value;
    if (holder.perm.empty() || tried.size() >= kMostLayouts || !tried.insert({name, holder.perm}).second) return;
    const bool is_input = holder.kind == Holder::Kind::kInput;
    const std::string layouts = SpellLayouts(holder.perm);
    const absl::StatusOr<Model> changed =
        is_input ? WithInputLayout(optimized.model, name, layouts) : WithOutputLayout(optimized.model, name, layouts);
    const absl::StatusOr<Optimized> trial = changed.ok() ? Optimize(*changed, options) : changed.status();
    if (!trial.ok() || trial->report.after.cost >= optimized.report.after.cost) return;
    advice.push_back({absl::StrCat(is_input ? "--input-layout " : "--output-layout ", ShellWord(name + ":" + layouts)),
                      optimized.report.after.cost - trial->report.after.cost,
                      CountTransposes(optimized) - CountTransposes(*trial)});
  };
  for (const Remaining& transpose : remaining) std::ranges::for_each(transpose.holders, consider);
  std::ranges::stable_sort(advice, std::greater(), &Advice::saving);
  return advice;
}

}  // namespace

std::vector<Advice> Advise(const Model& input, const Optimized& optimized, const std::vector<Remaining>& remaining,
                           const Options& options) {
  std::vector<Advice> advice;
  if (std::ranges::any_of(remaining, &Remaining::is_of_attention) && !options.target.HasLimits()) {
    AdviseTarget({"onnxruntime"}, input, optimized, options, advice);
    TargetChoice fused = {"fused"};
    if (optimized.model.opset() < kOpsetOfAttention) fused.opset = kOpsetOfAttention;
    AdviseTarget(fused, input, optimized, options, advice);
  }
  std::ranges::move(AdviseLayouts(optimized, remaining, options), std::back_inserter(advice));
  return advice;
}

}  // namespace untwist::internal
