// Patterns compiled to a join: one step for each operator, over registers that hold classes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "egraph/pattern.h"

namespace untwist::egraph::internal {

// The first registers are the variables.
template <typename Op>
struct Query {
  // A step puts a class in a register, or checks it against the one that is there.
  struct Operand {
    uint32_t reg;
    bool binds = false;
  };

  struct Step {
    enum class Way {
      kDown,      // Through the nodes of its class.
      kUp,        // Through the parents of the child `known`.
      kAnywhere,  // It shares no register with an earlier step.
    };

    Op op;
    uint32_t eclass;
    std::vector<Operand> children;
    Way way = Way::kDown;
    uint32_t known = 0;
    bool knows_first_child = false;  // Before the step begins.
  };

  uint32_t start = 0;  // The register that is given.
  uint32_t registers = 0;
  std::vector<Step> steps;
};

// Adds the operators of `pattern` to the steps, in no useful order.
template <typename Op>
void AddSteps(const Pattern<Op>& pattern, uint32_t root, Query<Op>& query) {
  std::vector<uint32_t> regs;
  for (const auto& part : pattern.parts()) {
    if (!part.op) {
      regs.push_back(part.var);
      continue;
    }
    regs.push_back(&part == &pattern.parts().back() ? root : query.registers++);
    query.steps.push_back({*part.op, regs.back(), {}});
    for (const uint32_t child : part.children) query.steps.back().children.push_back({regs[child]});
  }
}

// Steps that only check come first, and those that must look furthest last.
template <typename Op>
void OrderSteps(Query<Op>& query) {
  using Step = typename Query<Op>::Step;
  std::vector<bool> bound(query.registers);
  bound[query.start] = true;
  const auto is_bound = [&](const typename Query<Op>::Operand& operand) { return bound[operand.reg]; };
  const auto rank = [&](const Step& step) {
    const auto known = std::count_if(step.children.begin(), step.children.end(), is_bound);
    return std::tuple(!bound[step.eclass], known < std::ssize(step.children), -known);
  };
  for (auto step = query.steps.begin(); step != query.steps.end(); ++step) {
    std::iter_swap(step, std::min_element(step, query.steps.end(),
                                          [&](const Step& a, const Step& b) { return rank(a) < rank(b); }));
    const auto known = std::find_if(step->children.begin(), step->children.end(), is_bound);
    step->knows_first_child = !step->children.empty() && known == step->children.begin();
    if (!bound[step->eclass]) step->way = known == step->children.end() ? Step::Way::kAnywhere : Step::Way::kUp;
    if (step->way == Step::Way::kUp) step->known = known->reg;
    bound[step->eclass] = true;
    for (auto& child : step->children) {
      child.binds = !bound[child.reg];
      bound[child.reg] = true;
    }
  }
}

// The first equation's class is given. Its pattern may be a bare variable only if that is its own.
template <typename Op>
Query<Op> Compile(absl::Span<const Equation<Op>> equations, int var_count) {
  Query<Op> query{static_cast<uint32_t>(equations[0].var.index), static_cast<uint32_t>(var_count), {}};
  for (const Equation<Op>& equation : equations) AddSteps(equation.pattern, equation.var.index, query);
  OrderSteps(query);
  return query;
}

}  // namespace untwist::egraph::internal
