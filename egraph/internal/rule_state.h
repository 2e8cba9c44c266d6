// One rule in one run: what it has found and has yet to apply.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/matcher.h"
#include "egraph/rewrite.h"
#include "egraph/rule.h"

namespace untwist::egraph::internal {

template <typename G>
class RuleState {
 public:
  // Both must outlive this.
  RuleState(const Rule<G>& rule, Index<G>& index) : rule_(rule), rewriting_(rule.rewriting.get()) {
    if (rewriting_ != nullptr) matcher_.emplace(rewriting_->query, index);
  }

  // A change to any but the first of several patterns may be far from where the search starts.
  bool looks_everywhere() const { return rewriting_ != nullptr && rewriting_->left.size() > 1; }

  // The matches or actions that wait.
  size_t size() const { return rewriting_ != nullptr ? matches_.size() / rewriting_->var_count : actions_.size(); }

  // `only_new` says that what the last round had to offer was applied. Patterns are matched while `go_on()` holds.
  template <typename GoOn>
  void Search(const G& egraph, absl::Span<const Id> classes, bool only_new, const GoOn& go_on) {
    if (rewriting_ == nullptr) return rule_.search(egraph, classes, actions_);
    const Rewriting<G>& rewriting = *rewriting_;
    // A guard may change its mind about old nodes.
    matcher_->Search(classes, only_new && !rewriting.guard, [&](absl::Span<const Id> regs) {
      const absl::Span<const Id> vars(regs.data(), rewriting.var_count);
      const bool holds =
          !rewriting.guard || rewriting.guard(egraph, {regs[rewriting.query.start], vars, rewriting.names});
      for (size_t i = 0; holds && i < vars.size(); ++i) matches_.push_back(vars[i]);
      return go_on(holds);
    });
  }

  void Apply(size_t index, G& egraph) {
    if (rewriting_ == nullptr) return actions_[index](egraph);
    // The youngest classes go first. They tend to be the subterms, which the matches above them then find complete.
    const size_t width = rewriting_->var_count;
    const absl::Span<const Id> vars(matches_.data() + matches_.size() - (index + 1) * width, width);
    for (const auto& [var, pattern] : rewriting_->right) {
      const Id result = pattern.Instantiate(egraph, vars, scratch_);
      if constexpr (G::kExplains) {
        if (!looks_everywhere() && egraph.Find(result) != egraph.Find(vars[var.index])) {
          egraph.proofs().Rewrote(rewriting_->left[0], {var, pattern}, vars);
        }
      }
      // Until congruence is restored, nodes that exist are missed and made again.
      if (egraph.Union(vars[var.index], result)) egraph.Rebuild();
    }
  }

  // Patterns will find their matches again. Actions are kept, since their search may offer them only once.
  void Postpone() { matches_.clear(); }

  void Clear() {
    matches_.clear();
    actions_.clear();
  }

 private:
  const Rule<G>& rule_;
  const Rewriting<G>* rewriting_;
  std::optional<Matcher<G>> matcher_;
  std::vector<Id> scratch_;
  std::vector<Id> matches_;  // The variables of each.
  std::vector<typename Rule<G>::Action> actions_;
};

}  // namespace untwist::egraph::internal
