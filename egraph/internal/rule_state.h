// One rule in one run: what it has found and has yet to apply.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/array.h"
#include "egraph/internal/batch.h"
#include "egraph/internal/matcher.h"
#include "egraph/rewrite.h"
#include "egraph/rule.h"

namespace untwist::egraph::internal {

template <typename G>
class RuleState {
 public:
  // `rewriting` is one direction of the rule, or null if that has its own search. All three must outlive this.
  RuleState(const Rule<G>& rule, const Rewriting<G>* rewriting, Index<G>& index) : rule_(rule), rewriting_(rewriting) {
    if (rewriting_ == nullptr) return;
    matcher_.emplace(rewriting_->query, index);
    for (const auto& equation : rewriting_->right) right_parts_ += equation.pattern.parts().size();
  }

  // A change to any but the first of several patterns may be far from where the search starts.
  bool looks_everywhere() const {
    return rule_.reads_anywhere || (rewriting_ != nullptr && rewriting_->left.size() > 1);
  }

  // The matches or actions that wait.
  size_t size() const { return match_count_ + actions_.size(); }

  // `only_new` says that what the last round had to offer was applied. Patterns are matched while `go_on()` holds,
  // and a rule's own search is called until `stopped()`.
  template <typename GoOn, typename Stopped>
  void Search(const G& egraph, absl::Span<const Id> classes, bool only_new, const GoOn& go_on, const Stopped& stopped) {
    if (rewriting_ == nullptr) {
      do {
        const size_t count = std::min(classes.size(), std::max<size_t>(rule_.classes_per_search, 1));
        rule_.search(egraph, classes.first(count), actions_);
        classes.remove_prefix(count);
      } while (!classes.empty() && !stopped());
      return;
    }
    const Rewriting<G>& rewriting = *rewriting_;
    matches_.Truncate(match_count_ * rewriting.var_count);
    matcher_->Search(classes, only_new && !rewriting.runs_code(), [&](absl::Span<const Id> regs) {
      const absl::Span<const Id> vars(regs.data(), rewriting.var_count);
      const bool holds =
          !rewriting.guard || rewriting.guard(egraph, {regs[rewriting.query.start], vars, rewriting.names});
      if (holds) Keep(vars);
      return go_on(holds);
    });
  }

  // Applies what waits, and returns how much of that changed the e-graph. `room()` is 0 to stop, and else how many
  // nodes may be added before it is asked again, though one match or action may always add what it needs.
  template <typename Room>
  size_t Apply(G& egraph, const Room& room) {
    size_t fired = 0;
    const auto count_if_changes = [&](const auto& action) {
      const size_t ids = egraph.id_count();
      const size_t classes = egraph.class_count();
      action(egraph);
      if (egraph.id_count() != ids || egraph.class_count() != classes) ++fired;
    };
    for (size_t i = 0; i < actions_.size() && room() > 0; ++i) count_if_changes(actions_[i]);
    actions_.clear();
    // The youngest classes go first. They tend to be the subterms, which the matches above them then find complete.
    for (size_t nodes = 0; match_count_ > 0 && (nodes = room()) > 0;) {
      const size_t width = rewriting_->var_count;
      if (rewriting_->applier) {
        egraph.Rebuild();
        count_if_changes([&](G& g) { Compute({matches_.data() + --match_count_ * width, width}, g); });
        continue;
      }
      const size_t rows = std::min({match_count_, nodes / (right_parts_ + 1) + 1, Batch<G>::kMostRows});
      match_count_ -= rows;
      fired += Equate({matches_.data() + match_count_ * width, rows * width}, egraph);
    }
    return fired;
  }

  // Patterns will find their matches again. Actions are kept, since their search may offer them only once.
  void Postpone() { match_count_ = 0; }

 private:
  void Keep(absl::Span<const Id> vars) {
    ++match_count_;
    for (const Id id : vars) matches_.push_back(id);
  }

  void Compute(absl::Span<Id> vars, G& egraph) {
    for (Id& id : vars) id = id == kNoId ? kNoId : egraph.Find(id);
    const Id matched = vars[rewriting_->query.start];
    const std::optional<Id> result = rewriting_->applier(egraph, {matched, vars, rewriting_->names});
    if (!result || egraph.Find(*result) == egraph.Find(matched)) return;
    if constexpr (G::kExplains) egraph.proofs().Computed(rewriting_->left[0].pattern, vars, *result);
    egraph.Union(matched, *result);
  }

  // Returns how many of the matches in `rows` led to a union, or to a new term for a new variable.
  size_t Equate(absl::Span<Id> rows, G& egraph) {
    const size_t width = rewriting_->var_count;
    std::bitset<Batch<G>::kMostRows> fired;
    for (const auto& [var, pattern] : rewriting_->right) {
      const size_t old_ids = egraph.id_count();
      const absl::Span<const Id> results = batch_.Instantiate(egraph, pattern, rows, width);
      for (size_t i = results.size(); i-- > 0;) {
        Id& matched = rows[i * width + var.index];
        if (matched == kNoId) {
          matched = results[i];
          if (matched >= old_ids) fired.set(i);
          continue;
        }
        const bool is_new = results[i] != matched && egraph.Find(results[i]) != egraph.Find(matched);
        if constexpr (G::kExplains) {
          if (rewriting_->left.size() == 1 && rewriting_->left[0].var.index == var.index) {
            const auto& left = rewriting_->left[0].pattern;
            egraph.proofs().Rewrote(rewriting_->is_converse ? pattern : left, rewriting_->is_converse ? left : pattern,
                                    rows.subspan(i * width, width), is_new);
          }
        }
        if (!is_new) continue;
        egraph.Union(matched, results[i]);
        fired.set(i);
      }
      // Until congruence is restored, nodes that exist are missed and made again.
      egraph.Rebuild();
    }
    return fired.count();
  }

  const Rule<G>& rule_;
  const Rewriting<G>* rewriting_;
  std::optional<Matcher<G>> matcher_;
  size_t right_parts_ = 0;
  Batch<G> batch_;
  PlainArray<Id> matches_;  // The variables of each.
  size_t match_count_ = 0;
  std::vector<typename Rule<G>::Action> actions_;
};

}  // namespace untwist::egraph::internal
