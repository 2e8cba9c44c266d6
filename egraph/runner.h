// Equality saturation: applies rules until nothing changes or a limit is reached.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/frontier.h"
#include "egraph/internal/index.h"
#include "egraph/internal/rule_state.h"
#include "egraph/rule.h"

namespace untwist::egraph {

// All but the iteration limit are checked before each iteration, action or few dozen matches. One action or match
// may overshoot the limit on nodes.
struct Limits {
  size_t nodes = std::numeric_limits<size_t>::max();  // The run stops once the e-graph has more.
  size_t iterations = std::numeric_limits<size_t>::max();
  std::optional<absl::Duration> time = std::nullopt;
  const std::atomic<bool>* interrupt = nullptr;  // If given, the run stops once it is true.
};

enum class StopReason { kSaturated, kNodeLimit, kIterationLimit, kTimeLimit, kInterrupted, kHook };

// "saturated", "node_limit", "iteration_limit", "time_limit", "interrupted" or "hook".
inline absl::string_view NameOf(StopReason reason) {
  constexpr absl::string_view kNames[] = {"saturated",  "node_limit",  "iteration_limit",
                                          "time_limit", "interrupted", "hook"};
  return kNames[static_cast<int>(reason)];
}

struct RunReport {
  StopReason stop = StopReason::kSaturated;
  size_t iterations = 0;  // Those begun, including a last one that changed nothing.

  // For each rule, in the order given: its name, and how many of its actions changed the e-graph.
  std::vector<std::pair<std::string, size_t>> fired;
};

// Keeps rules that match too much, such as associativity, from starving the others. A rule with more than `matches`
// in one iteration sits out that one and `iterations` more, and both figures then double for it. It returns early if
// the others have nothing left to do.
struct Backoff {
  size_t matches = 1000;
  size_t iterations = 5;
};

template <typename G>
struct Schedule {
  std::optional<Backoff> backoff = std::nullopt;

  // Called after each iteration, with the e-graph rebuilt. It may change that, and returns whether to go on.
  std::function<bool(G&, const RunReport&)> hook = nullptr;
};

namespace internal {

// The state of one call of Run().
template <typename G>
class Runner {
 public:
  Runner(G& egraph, absl::Span<const Rule<G>> rules, const Limits& limits, const Schedule<G>& schedule)
      : egraph_(egraph), rules_(rules), limits_(limits), hook_(schedule.hook) {
    const Backoff backoff = schedule.backoff.value_or(Backoff{kNever, 0});
    for (size_t i = 0; i < rules.size(); ++i) {
      report_.fired.emplace_back(rules[i].name, 0);
      const Rewriting<G>* const rewriting = rules[i].rewriting.get();
      entries_.push_back({i, RuleState<G>(rules[i], rewriting, index_), backoff});
      if (rewriting == nullptr) continue;
      has_patterns_ = true;
      if (rewriting->converse)
        entries_.push_back({i, RuleState<G>(rules[i], rewriting->converse.get(), index_), backoff});
    }
  }

  RunReport Run() && {
    egraph_.Rebuild();
    egraph_.TakeChanged();
    for (std::vector<Id> changed = egraph_.Classes(); !changed.empty() || LiftBans(); changed = egraph_.TakeChanged()) {
      if (report_.iterations >= limits_.iterations) report_.stop = StopReason::kIterationLimit;
      if (Stopped()) break;
      ++report_.iterations;
      frontier_.Reset(std::move(changed), egraph_.id_count());
      if (has_patterns_) index_.Reset(egraph_);
      all_classes_.clear();
      for (Entry& entry : entries_) Search(entry, rules_[entry.rule].depth);
      for (Entry& entry : entries_) Apply(entry, report_.fired[entry.rule]);
      egraph_.Rebuild();
      if (report_.stop != StopReason::kSaturated) break;
      if (!hook_) continue;
      if (!hook_(egraph_, std::as_const(report_))) report_.stop = StopReason::kHook;
      egraph_.Rebuild();
      if (report_.stop != StopReason::kSaturated) break;
    }
    return std::move(report_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr size_t kNever = std::numeric_limits<size_t>::max();

  // One direction of a rule.
  struct Entry {
    size_t rule;
    RuleState<G> state;
    Backoff backoff;
    size_t banned_until = 0;  // The last iteration that it sits out.
    bool is_behind = true;    // Whether it has missed changes.
  };

  // Records the first limit that is passed.
  bool Stopped() {
    if (report_.stop != StopReason::kSaturated) return true;
    if (egraph_.node_count() > limits_.nodes) {
      report_.stop = StopReason::kNodeLimit;
    } else if (limits_.time && absl::FromChrono(Clock::now() - start_) >= *limits_.time) {
      report_.stop = StopReason::kTimeLimit;
    } else if (limits_.interrupt != nullptr && *limits_.interrupt) {
      report_.stop = StopReason::kInterrupted;
    }
    return report_.stop != StopReason::kSaturated;
  }

  // Returns whether there was one.
  bool LiftBans() {
    for (Entry& entry : entries_) entry.banned_until = 0;
    return report_.iterations > 0 && std::any_of(entries_.begin(), entries_.end(), std::mem_fn(&Entry::is_behind));
  }

  absl::Span<const Id> AllClasses() {
    if (all_classes_.empty()) all_classes_ = egraph_.Classes();
    return all_classes_;
  }

  void Search(Entry& entry, int depth) {
    constexpr size_t kMatchesBetweenChecks = 1024;
    if (report_.iterations <= entry.banned_until) return;
    const bool everywhere = entry.is_behind || entry.state.looks_everywhere();
    size_t seen = 0;
    size_t kept = 0;
    entry.state.Search(
        egraph_, everywhere ? AllClasses() : frontier_.Within(egraph_, depth), !entry.is_behind,
        [&](bool was_kept) {
          kept += was_kept ? 1 : 0;
          return kept <= entry.backoff.matches && (++seen % kMatchesBetweenChecks != 0 || !Stopped());
        },
        [&] { return Stopped(); });
    entry.is_behind = entry.state.size() > entry.backoff.matches;
    if (!entry.is_behind) return;
    entry.state.Postpone();
    entry.banned_until = report_.iterations + std::min(entry.backoff.iterations, kNever / 2);
    entry.backoff = {std::max<size_t>(2 * entry.backoff.matches, 1),
                     2 * std::min(entry.backoff.iterations, kNever / 2)};
  }

  void Apply(Entry& entry, std::pair<std::string, size_t>& fired) {
    if (entry.is_behind) return;
    if constexpr (G::kExplains) egraph_.proofs().SetReason(fired.first);
    fired.second += entry.state.Apply(
        egraph_, [&] { return Stopped() ? 0 : std::max<size_t>(limits_.nodes - egraph_.node_count(), 1); });
    if constexpr (G::kExplains) egraph_.proofs().SetReason("");
  }

  G& egraph_;
  absl::Span<const Rule<G>> rules_;
  Limits limits_;
  std::function<bool(G&, const RunReport&)> hook_;
  Clock::time_point start_ = Clock::now();
  Frontier frontier_;
  Index<G> index_;
  bool has_patterns_ = false;
  std::vector<Id> all_classes_;  // Empty until a rule of this iteration needs them.
  std::vector<Entry> entries_;
  RunReport report_;
};

}  // namespace internal

// In each iteration all rules search, then all their actions apply, then the e-graph is rebuilt; so it is left rebuilt.
// The first iteration searches every class, and later ones only around what changed.
template <typename G>
RunReport Run(G& egraph, std::type_identity_t<absl::Span<const Rule<G>>> rules, const Limits& limits = {},
              const std::type_identity_t<Schedule<G>>& schedule = {}) {
  return internal::Runner<G>(egraph, rules, limits, schedule).Run();
}

}  // namespace untwist::egraph
