// Equality saturation: applies rules until nothing changes or a limit is reached.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "egraph/frontier.h"
#include "egraph/id.h"
#include "egraph/rule.h"

namespace untwist::internal::egraph {

// All but the iteration limit are checked before each iteration and each action, so one action may overshoot them.
struct Limits {
  size_t nodes = std::numeric_limits<size_t>::max();  // The run stops once the e-graph has more.
  size_t iterations = std::numeric_limits<size_t>::max();
  std::optional<absl::Duration> time;
  const std::atomic<bool>* interrupt = nullptr;  // If given, the run stops once it is true.
};

enum class StopReason { kSaturated, kNodeLimit, kIterationLimit, kTimeLimit, kInterrupted };

// "saturated", "node_limit", "iteration_limit", "time_limit" or "interrupted".
inline absl::string_view NameOf(StopReason reason) {
  constexpr absl::string_view kNames[] = {"saturated", "node_limit", "iteration_limit", "time_limit", "interrupted"};
  return kNames[static_cast<int>(reason)];
}

struct RunReport {
  StopReason stop = StopReason::kSaturated;
  size_t iterations = 0;  // Those begun, including a last one that changed nothing.

  // For each rule, in the order given: its name, and how many of its actions changed the e-graph.
  std::vector<std::pair<std::string, size_t>> fired;
};

// The state of one call of Run().
template <typename G>
class Runner {
 public:
  Runner(G& egraph, absl::Span<const Rule<G>> rules, const Limits& limits)
      : egraph_(egraph), rules_(rules), limits_(limits), actions_(rules.size()) {
    for (const Rule<G>& rule : rules) report_.fired.emplace_back(rule.name, 0);
  }

  RunReport Run() && {
    egraph_.Rebuild();
    egraph_.TakeChanged();
    for (std::vector<Id> changed = egraph_.Classes(); !changed.empty(); changed = egraph_.TakeChanged()) {
      if (report_.iterations >= limits_.iterations) report_.stop = StopReason::kIterationLimit;
      if (Stopped()) break;
      ++report_.iterations;
      frontier_.Reset(std::move(changed), egraph_.id_count());
      Search();
      Apply();
      egraph_.Rebuild();
    }
    return std::move(report_);
  }

 private:
  using Clock = std::chrono::steady_clock;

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

  void Search() {
    for (size_t i = 0; i < rules_.size(); ++i) {
      actions_[i].clear();
      rules_[i].search(egraph_, frontier_.Within(egraph_, rules_[i].depth), actions_[i]);
    }
  }

  void Apply() {
    for (size_t i = 0; i < rules_.size(); ++i) {
      for (const auto& action : actions_[i]) {
        if (Stopped()) return;
        const size_t ids = egraph_.id_count();
        const size_t classes = egraph_.class_count();
        action(egraph_);
        if (egraph_.id_count() != ids || egraph_.class_count() != classes) ++report_.fired[i].second;
      }
    }
  }

  G& egraph_;
  absl::Span<const Rule<G>> rules_;
  Limits limits_;
  Clock::time_point start_ = Clock::now();
  Frontier frontier_;
  std::vector<std::vector<typename Rule<G>::Action>> actions_;  // By rule.
  RunReport report_;
};

// In each iteration all rules search, then all their actions apply, then the e-graph is rebuilt; so it is left rebuilt.
// The first iteration searches every class, and later ones only around what changed, which they learn from
// TakeChanged(): rules must not call that.
template <typename G>
RunReport Run(G& egraph, std::type_identity_t<absl::Span<const Rule<G>>> rules, const Limits& limits = {}) {
  return Runner<G>(egraph, rules, limits).Run();
}

}  // namespace untwist::internal::egraph
