// Explanations of why two terms are equal.
//
//   EGraph<Op, MyAnalysis, Proofs<Op>> egraph;
//   ...
//   auto steps = egraph.proofs().Explain(term, other_term);
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "egraph/egraph.h"
#include "egraph/internal/forest.h"
#include "egraph/internal/unfold.h"
#include "egraph/pattern.h"

namespace untwist::egraph {

// One replacement of a subterm.
template <typename Op>
struct Step {
  // The name of a rule, "analysis" for a union that an analysis made, or else what SetReason() was last given.
  std::string reason;
  bool is_backward = false;    // Whether `from` is the rule's right side.
  std::vector<uint32_t> path;  // The children to follow from the top of the term down to `from`.

  // For a rule of one pattern, these are its two sides under one substitution.
  Pattern<Op> from;
  Pattern<Op> to;
};

// While the e-graph grows, this only notes which term each id stands for, and each equation between two terms. An
// explanation closes those under congruence again, so it takes time in proportion to the whole log.
template <typename Op>
class Proofs {
 public:
  // Names the unions that follow. Run() leaves it empty.
  void SetReason(absl::string_view reason) {
    reason_ = reason_indices_.try_emplace(reason, static_cast<int>(reasons_.size())).first->second;
    if (reason_ == std::ssize(reasons_)) reasons_.emplace_back(reason);
  }

  // The steps that turn `from` into `to`, which have no variables. They need not be the fewest. Fails with NotFound
  // if the two are not known to be equal, and with ResourceExhausted past `most_steps`.
  absl::StatusOr<std::vector<Step<Op>>> Explain(const Pattern<Op>& from, const Pattern<Op>& to,
                                                size_t most_steps = 100'000) const {
    EGraph<Op> terms = terms_;
    const Id start = from.Instantiate(terms);
    const Id goal = to.Instantiate(terms);
    const internal::Forest forest = internal::Close(terms, equations_);
    if (!forest.Connects(start, goal)) return absl::NotFoundError("the terms are not known to be equal");

    std::vector<Step<Op>> steps;
    std::vector<Task> tasks;
    PushPath(forest, start, goal, {}, tasks);
    while (!tasks.empty()) {
      const Task task = std::move(tasks.back());
      tasks.pop_back();
      if (task.edge.equation != internal::Forest::kCongruence) {
        if (steps.size() == most_steps) return absl::ResourceExhaustedError("the explanation has too many steps");
        steps.push_back({reasons_[equation_reasons_[task.edge.equation]],
                         equations_[task.edge.equation].first != task.edge.from, task.path,
                         TermOf(terms, task.edge.from), TermOf(terms, task.edge.to)});
        continue;
      }
      const absl::Span<const Id> before = (*terms.Nodes(task.edge.from).begin()).children;
      const absl::Span<const Id> after = (*terms.Nodes(task.edge.to).begin()).children;
      std::vector<uint32_t> path = task.path;
      for (path.push_back(static_cast<uint32_t>(before.size())); path.back()-- > 0;) {
        PushPath(forest, before[path.back()], after[path.back()], path, tasks);
      }
    }
    return steps;
  }

  // The rest is internal: the e-graph and the runner call it.
  static constexpr bool kRecords = true;

  void Added(const Op& op, absl::Span<const Id> children) { term_of_.push_back(terms_.Add(op, TermsOf(children))); }

  void Joined(Id a, Id b, bool by_congruence, bool by_analysis) {
    if (!by_congruence) Note(term_of_[a], term_of_[b], by_analysis ? kAnalysis : reason_);
  }

  // Both equations are of one variable. The union that follows is then implied, and no explanation uses it.
  void Rewrote(const Equation<Op>& left, const Equation<Op>& right, absl::Span<const Id> vars) {
    const std::vector<Id> terms = TermsOf(vars);
    const Id from = left.pattern.Instantiate(terms_, terms);
    Note(from, right.pattern.Instantiate(terms_, terms), reason_);
  }

 private:
  static constexpr int kAnalysis = 1;

  struct Task {
    internal::Forest::Edge edge;
    std::vector<uint32_t> path;
  };

  static void PushPath(const internal::Forest& forest, Id from, Id to, const std::vector<uint32_t>& path,
                       std::vector<Task>& tasks) {
    const std::vector<internal::Forest::Edge> edges = forest.Path(from, to);
    for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) tasks.push_back({*edge, path});
  }

  static Pattern<Op> TermOf(const EGraph<Op>& terms, Id term) {
    return internal::Unfold<Op>(term, [&](Id id) { return *terms.Nodes(id).begin(); });
  }

  std::vector<Id> TermsOf(absl::Span<const Id> ids) const {
    std::vector<Id> terms;
    for (const Id id : ids) terms.push_back(id == kNoId ? kNoId : term_of_[id]);
    return terms;
  }

  void Note(Id a, Id b, int reason) {
    equations_.emplace_back(a, b);
    equation_reasons_.push_back(reason);
  }

  EGraph<Op> terms_;         // It has no unions, so each of its ids is one term.
  std::vector<Id> term_of_;  // By id of the e-graph.
  std::vector<std::pair<Id, Id>> equations_;
  std::vector<int> equation_reasons_;
  std::vector<std::string> reasons_ = {"", "analysis"};
  absl::flat_hash_map<std::string, int> reason_indices_ = {{"", 0}, {"analysis", kAnalysis}};
  int reason_ = 0;
};

}  // namespace untwist::egraph
