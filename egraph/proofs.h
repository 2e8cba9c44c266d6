// Explanations of why two terms are equal.
//
//   EGraph<Op, MyAnalysis, Proofs<Op>> egraph;
//   ...
//   auto steps = egraph.proofs().Explain(term, other_term);
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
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
#include "egraph/internal/shortener.h"
#include "egraph/internal/unfold.h"
#include "egraph/match.h"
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
  void SetReason(absl::string_view reason) { reason_ = IndexOf(reason); }

  // The steps that turn `from` into `to`, which have no variables. They need not be few. Fails with NotFound if the two
  // are not known to be equal, and with ResourceExhausted past `most_steps`. For whole terms, see flat.h.
  absl::StatusOr<std::vector<Step<Op>>> Explain(const Pattern<Op>& from, const Pattern<Op>& to,
                                                size_t most_steps = kMostSteps) const {
    Log log = log_;
    const Id start = from.Instantiate(log.terms);
    const Id goal = to.Instantiate(log.terms);
    return Steps(log, start, goal, /*shortens=*/false, most_steps);
  }

  // The same, in no more steps and often far fewer, though not always the fewest: it also uses equations that came
  // when their sides were equal already. A variable of `to` stands for some term of its class in `match`.
  absl::StatusOr<std::vector<Step<Op>>> ExplainBriefly(const Pattern<Op>& from, const Pattern<Op>& to,
                                                       const Match& match = {}, size_t most_steps = kMostSteps) const {
    Log log = log_;
    const Id start = from.Instantiate(log.terms);
    const Id goal = internal::Evaluate(
        to, [&](const auto& variable) { return term_of_[internal::ClassOf(variable, match)]; },
        [&](const Op& op, absl::Span<const Id> children) { return log.terms.Add(op, children); });
    auto plain = Steps(log, start, goal, /*shortens=*/false, most_steps);
    if (absl::IsNotFound(plain.status())) return plain;
    for (const Repeats& repeats : repeats_) {
      for (size_t row = 0; row < repeats.terms.size(); row += repeats.width) {
        log.Add(repeats.left, repeats.right, {repeats.terms.data() + row, repeats.width}, repeats.reason);
      }
    }
    auto brief = Steps(log, start, goal, /*shortens=*/true, plain.ok() ? plain->size() : most_steps);
    return brief.ok() ? std::move(brief) : std::move(plain);
  }

  // The rest is internal: the e-graph and the runner call it.
  static constexpr bool kRecords = true;

  void Added(const Op& op, absl::Span<const Id> children) { term_of_.push_back(log_.terms.Add(op, TermsOf(children))); }

  void Joined(Id a, Id b, bool by_congruence, bool by_analysis) {
    if (by_congruence || std::exchange(next_union_is_implied_, false)) return;
    log_.Add(term_of_[a], term_of_[b], by_analysis ? kAnalysis : reason_);
  }

  // The sides of a rule as it is written. For `is_new`, the union of the two follows at once.
  void Rewrote(const Pattern<Op>& left, const Pattern<Op>& right, absl::Span<const Id> vars, bool is_new) {
    next_union_is_implied_ = is_new;
    if (is_new) return log_.Add(left, right, TermsOf(vars), reason_);
    // Matches far outnumber nodes. The first ones are nearest to the terms that the run began with.
    if (repeat_count_ > kFreeRepeats + 2 * term_of_.size()) return;
    ++repeat_count_;
    if (repeats_.empty() || repeats_.back().reason != reason_ || repeats_.back().width != vars.size() ||
        repeats_.back().left.parts() != left.parts() || repeats_.back().right.parts() != right.parts()) {
      repeats_.push_back({left, right, reason_, vars.size(), {}});
    }
    for (const Id term : TermsOf(vars)) repeats_.back().terms.push_back(term);
  }

  // The union follows at once.
  void Computed(const Pattern<Op>& left, absl::Span<const Id> vars, Id result) {
    next_union_is_implied_ = true;
    log_.Add(left.Instantiate(log_.terms, TermsOf(vars)), term_of_[result], reason_);
  }

  void Stated(const Pattern<Op>& left, const Pattern<Op>& right, absl::string_view reason, bool is_new) {
    next_union_is_implied_ = is_new;
    log_.Add(left, right, {}, IndexOf(reason));
  }

 private:
  using Edge = internal::Forest::Edge;

  static constexpr int kAnalysis = 1;
  static constexpr size_t kMostSteps = 100'000;
  static constexpr size_t kFreeRepeats = 10'000;

  struct Log {
    EGraph<Op> terms;  // It has no unions, so each of its ids is one term.
    std::vector<std::pair<Id, Id>> equations;
    std::vector<int> reasons;  // By equation.

    void Add(Id left, Id right, int reason) {
      equations.emplace_back(left, right);
      reasons.push_back(reason);
    }

    void Add(const Pattern<Op>& left, const Pattern<Op>& right, absl::Span<const Id> vars, int reason) {
      const Id from = left.Instantiate(terms, vars);
      Add(from, right.Instantiate(terms, vars), reason);
    }
  };

  // Matches of one rule that changed nothing.
  struct Repeats {
    Pattern<Op> left;
    Pattern<Op> right;
    int reason;
    size_t width;
    std::vector<Id> terms;  // For each match, those of its variables.
  };

  absl::StatusOr<std::vector<Step<Op>>> Steps(const Log& log, Id start, Id goal, bool shortens,
                                              size_t most_steps) const {
    const internal::Forest forest = internal::Close(log.terms, log.equations);
    if (!forest.Connects(start, goal)) return absl::NotFoundError("the terms are not known to be equal");
    std::optional<internal::Shortener<Op>> shortener;
    if (shortens) shortener.emplace(log.terms, log.equations, forest);

    std::vector<std::pair<Edge, std::vector<uint32_t>>> tasks;  // With the path down to each.
    const auto push = [&](Id from, Id to, const std::vector<uint32_t>& path) {
      const std::vector<Edge> edges = shortener ? shortener->Path(from, to) : forest.Path(from, to);
      for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) tasks.emplace_back(*edge, path);
    };
    const auto term = [&](Id root) {
      return internal::Unfold<Op>(root, [&](Id id) { return internal::TopOf(log.terms, id); });
    };
    std::vector<Step<Op>> steps;
    for (push(start, goal, {}); !tasks.empty();) {
      const Edge edge = tasks.back().first;
      std::vector<uint32_t> path = std::move(tasks.back().second);
      tasks.pop_back();
      if (edge.equation != internal::Forest::kCongruence) {
        if (steps.size() == most_steps) return absl::ResourceExhaustedError("the explanation has too many steps");
        steps.push_back({reasons_[log.reasons[edge.equation]], log.equations[edge.equation].first != edge.from,
                         std::move(path), term(edge.from), term(edge.to)});
        continue;
      }
      const absl::Span<const Id> before = internal::TopOf(log.terms, edge.from).children;
      const absl::Span<const Id> after = internal::TopOf(log.terms, edge.to).children;
      for (path.push_back(static_cast<uint32_t>(before.size())); path.back()-- > 0;) {
        push(before[path.back()], after[path.back()], path);
      }
    }
    return steps;
  }

  std::vector<Id> TermsOf(absl::Span<const Id> ids) const {
    std::vector<Id> terms;
    for (const Id id : ids) terms.push_back(id == kNoId ? kNoId : term_of_[id]);
    return terms;
  }

  int IndexOf(absl::string_view reason) {
    const auto [found, is_new] = reason_indices_.try_emplace(reason, static_cast<int>(reasons_.size()));
    if (is_new) reasons_.emplace_back(reason);
    return found->second;
  }

  Log log_;
  std::vector<Id> term_of_;  // By id of the e-graph.
  std::vector<Repeats> repeats_;
  size_t repeat_count_ = 0;
  bool next_union_is_implied_ = false;
  std::vector<std::string> reasons_ = {"", "analysis"};
  absl::flat_hash_map<std::string, int> reason_indices_ = {{"", 0}, {"analysis", kAnalysis}};
  int reason_ = 0;
};

}  // namespace untwist::egraph
