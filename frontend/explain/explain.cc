#include "frontend/explain/explain.h"

#include <algorithm>
#include <deque>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "frontend/api/interface_layouts.h"
#include "frontend/explain/provenance.h"
#include "frontend/explain/remaining.h"
#include "frontend/explain/removed.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr size_t kMostAdvice = 6;

// Those in bodies and functions too.
std::vector<const Node*> TransposesOf(const Model& model) {
  std::vector<const Node*> transposes;
  const std::function<void(const std::vector<Node>&)> collect = [&](const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      if (node.Is("Transpose") && !node.outputs.empty()) transposes.push_back(&node);
      for (const Graph* body : SubgraphsOf(node)) collect(body->nodes);
    }
  };
  collect(model.graph.nodes);
  for (const Function& function : model.functions) collect(function.nodes);
  return transposes;
}

absl::StatusOr<Explained> OptimizeWatched(const Model& model, const Options& options) {
  Provenance provenance;
  std::vector<Removed> removed;
  Options watched = options;
  watched.rules = [&](LayoutCap& cap) { return provenance.Watch(options.rules(cap)); };
  watched.inspect = [&](const Search& search) {
    if (options.inspect) options.inspect(search);
    std::ranges::move(ExplainRemoved(search, provenance), std::back_inserter(removed));
  };
  ASSIGN_OR_RETURN(Optimized optimized, Optimize(model, watched));

  // The result of a search is dropped unless it is cheaper.
  absl::flat_hash_set<std::string> known;
  for (const Node* node : TransposesOf(optimized.model)) known.insert(node->outputs[0]);
  absl::flat_hash_set<std::string> given;  // Later rounds also remove what earlier ones made.
  for (const Node* node : TransposesOf(model)) given.insert(node->outputs[0]);
  std::erase_if(removed, [&](const Removed& entry) {
    return !optimized.report.kept_because.empty() || !given.contains(entry.value) || !known.insert(entry.value).second;
  });
  return Explained{std::move(optimized), {.removed = std::move(removed)}};
}

absl::StatusOr<std::vector<Remaining>> ExplainResult(const Model& result, Options options) {
  absl::flat_hash_map<std::string, std::deque<Remaining>> found;  // Two bodies may use one name.
  options.inspect = [&](const Search& search) {
    for (Remaining& transpose : ExplainRemaining(search, options.max_layouts)) {
      found[transpose.value].push_back(std::move(transpose));
    }
  };
  RETURN_IF_ERROR(Optimize(result, options).status());

  std::vector<Remaining> remaining;
  for (const Node* node : TransposesOf(result)) {
    std::deque<Remaining>& entries = found[node->outputs[0]];
    if (entries.empty()) {
      remaining.push_back({.value = node->outputs[0],
                           .title = TitleOf(*node),
                           .remark = "It is in a function, body or model that untwist leaves as it is."});
      continue;
    }
    remaining.push_back(std::move(entries.front()));
    entries.pop_front();
  }
  std::ranges::stable_sort(remaining, std::greater(), &Remaining::cost);
  return remaining;
}

// Tries the layouts that the inputs and outputs beside the dearest Transposes would need.
std::vector<Advice> Advise(const Optimized& optimized, const std::vector<Remaining>& remaining,
                           const Options& options) {
  std::vector<Advice> advice;
  absl::flat_hash_set<std::pair<std::string, Ints>> tried;
  const auto consider = [&](const Holder& holder) {
    if (holder.perm.empty() || tried.size() >= kMostAdvice || !tried.insert({holder.value, holder.perm}).second) return;
    const bool is_input = holder.kind == Holder::Kind::kInput;
    const std::string layouts = SpellLayouts(holder.perm);
    const absl::StatusOr<Model> changed = is_input ? WithInputLayout(optimized.model, holder.value, layouts)
                                                   : WithOutputLayout(optimized.model, holder.value, layouts);
    const absl::StatusOr<Optimized> trial = changed.ok() ? Optimize(*changed, options) : changed.status();
    if (!trial.ok() || trial->report.after.cost >= optimized.report.after.cost) return;
    advice.push_back({is_input ? "--input-layout" : "--output-layout", absl::StrCat(holder.value, ":", layouts),
                      optimized.report.after.cost - trial->report.after.cost,
                      static_cast<int>(std::ssize(remaining) - std::ssize(TransposesOf(trial->model)))});
  };
  for (const Remaining& transpose : remaining) {
    std::ranges::for_each(transpose.above, consider);
    std::ranges::for_each(transpose.below, consider);
  }
  std::ranges::stable_sort(advice, std::greater(), &Advice::saving);
  return advice;
}

}  // namespace

absl::StatusOr<Explained> Explain(const Model& model, const Options& options) {
  ASSIGN_OR_RETURN(Explained explained, OptimizeWatched(model, options));
  if (TransposesOf(explained.optimized.model).empty()) return explained;
  Options again = options;
  again.sizes = {};
  again.inspect = nullptr;
  Explanation& explanation = explained.explanation;
  ASSIGN_OR_RETURN(explanation.remaining, ExplainResult(explained.optimized.model, again));
  explanation.advice = Advise(explained.optimized, explanation.remaining, again);
  return explained;
}

}  // namespace untwist::internal
