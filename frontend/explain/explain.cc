#include "frontend/explain/explain.h"

#include <algorithm>
#include <deque>
#include <functional>

#include "absl/container/flat_hash_set.h"
#include "frontend/api/report.h"
#include "frontend/explain/advice.h"
#include "frontend/explain/lineage.h"
#include "frontend/explain/makers.h"
#include "frontend/explain/remaining.h"
#include "frontend/explain/removed.h"
#include "frontend/explain/savings.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// A Transpose, by the key of its graph and its result.
using Place = std::pair<std::string, std::string>;

// Those in bodies and functions too.
std::vector<Remaining> TransposesOf(const Model& model) {
  std::vector<Remaining> transposes;
  const std::function<void(const std::vector<Node>&, const std::string&)> collect = [&](const std::vector<Node>& nodes,
                                                                                        const std::string& key) {
    for (const Node& node : nodes) {
      if (node.Is("Transpose") && !node.outputs.empty()) transposes.push_back({MentionOf(node), key});
      for (const Graph* body : SubgraphsOf(node)) collect(body->nodes, KeyOf(*body));
    }
  };
  collect(model.graph.nodes, KeyOf(model.graph));
  for (const Function& function : model.functions) collect(function.nodes, "");
  return transposes;
}

absl::StatusOr<Explained> OptimizeWatched(const Model& model, const Options& options) {
  Provenance provenance;
  Lineage lineage(model);
  std::vector<Removed> removed;
  Options watched = options;
  watched.rules = [&](LayoutCap& cap) {
    provenance = {};
    return provenance.Watch(options.rules(cap));
  };
  if (options.users_rules) watched.users_rules = [&] { return provenance.Watch(options.users_rules()); };
  watched.inspect = [&](const Search& search) {
    if (options.inspect) options.inspect(search);
    const Makers makers(search, provenance);
    lineage.Note(search, makers);
    std::ranges::move(ExplainRemoved(search, makers), std::back_inserter(removed));
  };
  ASSIGN_OR_RETURN(Optimized optimized, Optimize(model, watched));

  // The result of a search is dropped unless it is cheaper.
  absl::flat_hash_set<Place> known;
  for (const Remaining& entry : TransposesOf(optimized.model)) known.emplace(entry.graph, entry.subject.value);
  absl::flat_hash_set<std::string> given;  // Later rounds also remove what earlier ones made.
  for (const Remaining& entry : TransposesOf(model)) given.insert(entry.subject.value);
  std::erase_if(removed, [&](const Removed& entry) {
    return !optimized.report.kept_because.empty() || !given.contains(entry.subject.value) ||
           !known.emplace(entry.graph, entry.subject.value).second;
  });
  ASSIGN_OR_RETURN(std::vector<PairedGraphs> pairings, Pair(model, optimized.model, lineage, options.costs));
  Explanation explanation = {.totals = SummarizeTotals(optimized.report, FileBytesIfWritten(model, optimized.model)),
                             .savings = LargeSavings(pairings),
                             .removed = std::move(removed),
                             .costs_are_times = PricesTime(options.costs)};
  return Explained{std::move(optimized), std::move(explanation), std::move(pairings)};
}

absl::StatusOr<std::vector<Remaining>> ExplainResult(const Model& result, Options options) {
  absl::flat_hash_map<Place, std::deque<Remaining>> found;  // Two bodies may have one key.
  options.sizes = {};
  options.inspect = [&](const Search& search) {
    for (Remaining& transpose : ExplainRemaining(search, options.max_layouts)) {
      found[{transpose.graph, transpose.subject.value}].push_back(std::move(transpose));
    }
  };
  RETURN_IF_ERROR(Optimize(result, options).status());

  std::vector<Remaining> remaining = TransposesOf(result);
  for (Remaining& transpose : remaining) {
    std::deque<Remaining>& entries = found[{transpose.graph, transpose.subject.value}];
    if (entries.empty()) {
      transpose.remark = "It is in a function, body or model that untwist leaves as it is.";
      continue;
    }
    transpose = std::move(entries.front());
    entries.pop_front();
  }
  std::ranges::stable_sort(remaining, std::greater(), &Remaining::cost);
  return remaining;
}

}  // namespace

absl::StatusOr<Explained> Explain(const Model& model, const Options& options) {
  ASSIGN_OR_RETURN(Explained explained, OptimizeWatched(model, options));
  if (TransposesOf(explained.optimized.model).empty()) return explained;
  Options again = options;
  again.inspect = nullptr;
  Explanation& explanation = explained.explanation;
  ASSIGN_OR_RETURN(explanation.remaining, ExplainResult(explained.optimized.model, again));
  explanation.advice = Advise(model, explained.optimized, explanation.remaining, again);
  return explained;
}

}  // namespace untwist::internal
