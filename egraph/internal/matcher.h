// Runs a query on an index.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "egraph/id.h"
#include "egraph/internal/index.h"
#include "egraph/internal/query.h"

namespace untwist::egraph::internal {

template <typename G, bool kIsSparse = false>
class Matcher {
 public:
  using Op = typename G::Operator;

  // Both must outlive this, and the index must be reset before a search.
  Matcher(const Query<Op>& query, Index<G, kIsSparse>& index)
      : query_(query), index_(index), regs_(query.registers, kNoId) {
    for (const Step& step : query.steps) {
      symbols_.push_back(index.Declare(step.op, step.children.size(), step.knows_first_child));
    }
  }

  // Calls `found(registers)` for each match that starts at one of the canonical `classes`, until that returns false.
  // With `only_new`, a match has at least one new node, if it has any. It gives up after trying `most_nodes`.
  template <typename Found>
  void Search(absl::Span<const Id> classes, bool only_new, const Found& found,
              int64_t most_nodes = std::numeric_limits<int64_t>::max()) {
    nodes_left_ = most_nodes;
    for (const Id id : classes) {
      regs_[query_.start] = id;
      if (!(query_.steps.empty() ? found(regs_) : Take(0, only_new, found))) return;
    }
  }

 private:
  using Step = typename Query<Op>::Step;

  // These return whether to go on. The recursion is as deep as the query is long.
  template <typename Found>
  [[gnu::always_inline]] bool Take(size_t at, bool needs_new, const Found& found) {
    const Step& step = query_.steps[at];
    if (step.way != Step::Way::kDown) return GoElsewhere(at, needs_new, found);
    return !index_.MayHave(regs_[step.eclass], symbols_[at]) || GoDown(at, needs_new, found);
  }

  template <typename Found>
  bool GoElsewhere(size_t at, bool needs_new, const Found& found) {
    const Step& step = query_.steps[at];
    if constexpr (requires { index_.egraph().Parents(Id{}); }) {
      if (step.way == Step::Way::kUp) return GoUp(at, needs_new, found);
    }
    for (Id id = 0; id < index_.egraph().id_count(); ++id) {
      regs_[step.eclass] = id;
      if (index_.egraph().Find(id) == id && !GoDown(at, needs_new, found)) return false;
    }
    return true;
  }

  template <typename Found>
  bool GoDown(size_t at, bool needs_new, const Found& found) {
    const auto rows = index_.Find(regs_[query_.steps[at].eclass], symbols_[at]);
    if (rows.new_count > 0 && !TryRows(at, rows.first, 0, rows.new_count, false, found)) return false;
    if (rows.new_count == rows.count || (needs_new && at + 1 == query_.steps.size())) return true;
    return TryRows(at, rows.first, rows.new_count, rows.count, needs_new, found);
  }

  template <typename Found>
  bool TryRows(size_t at, size_t first, size_t begin, size_t end, bool needs_new, const Found& found) {
    const Step& step = query_.steps[at];
    const size_t arity = step.children.size();
    const bool is_last = at + 1 == query_.steps.size();
    if (step.knows_first_child) {
      const Id wanted = regs_[step.children[0].reg];
      begin = FirstNotBelow(wanted, first, arity, begin, end);
      end = FirstNotBelow(wanted + 1, first, arity, begin, end);
    }
    if ((nodes_left_ -= static_cast<int64_t>(end - begin)) < 0) return false;
    for (size_t row = begin; row < end; ++row) {
      if (!Bind(step, [&](size_t i) { return index_.cell(first + row * arity + i); })) continue;
      if (!(is_last ? found(regs_) : Take(at + 1, needs_new, found))) return false;
    }
    return true;
  }

  template <typename Found>
  bool GoUp(size_t at, bool needs_new, const Found& found) {
    const Step& step = query_.steps[at];
    for (const auto& node : index_.egraph().Parents(regs_[step.known])) {
      if (!(node.op == step.op) || node.children.size() != step.children.size()) continue;
      regs_[step.eclass] = node.eclass;
      if (!Bind(step, [&](size_t i) { return node.children[i]; })) continue;
      const bool still_needs_new = needs_new && !node.is_new;
      if (at + 1 < query_.steps.size() ? !Take(at + 1, still_needs_new, found) : !still_needs_new && !found(regs_)) {
        return false;
      }
    }
    return true;
  }

  template <typename Child>
  bool Bind(const Step& step, const Child& child) {
    for (size_t i = 0; i < step.children.size(); ++i) {
      const Id id = child(i);
      if (step.children[i].binds) {
        regs_[step.children[i].reg] = id;
      } else if (regs_[step.children[i].reg] != id) {
        return false;
      }
    }
    return true;
  }

  size_t FirstNotBelow(Id child, size_t first, size_t arity, size_t begin, size_t end) const {
    while (begin < end) {
      const size_t middle = (begin + end) / 2;
      if (index_.cell(first + middle * arity) < child) {
        begin = middle + 1;
      } else {
        end = middle;
      }
    }
    return begin;
  }

  const Query<Op>& query_;
  Index<G, kIsSparse>& index_;
  std::vector<Symbol> symbols_;  // By step.
  std::vector<Id> regs_;
  int64_t nodes_left_ = 0;
};

}  // namespace untwist::egraph::internal
