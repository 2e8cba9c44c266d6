// An explanation as a list of whole terms, each one step from the last.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "egraph/egraph.h"
#include "egraph/internal/forest.h"
#include "egraph/internal/unfold.h"
#include "egraph/pattern.h"
#include "egraph/proofs.h"
#include "egraph/text.h"

namespace untwist::egraph {

// `start`, and then what each of the steps of its explanation makes of it.
template <typename Op>
std::vector<Pattern<Op>> Flatten(const Pattern<Op>& start, const std::vector<Step<Op>>& steps) {
  EGraph<Op> terms;
  Id whole = start.Instantiate(terms);
  std::vector<Pattern<Op>> flat = {start};
  for (const Step<Op>& step : steps) {
    std::vector<Id> above = {whole};
    for (const uint32_t child : step.path) above.push_back(internal::TopOf(terms, above.back()).children.at(child));
    whole = step.to.Instantiate(terms);
    for (size_t depth = step.path.size(); depth-- > 0;) {
      const NodeRef<Op> top = internal::TopOf(terms, above[depth]);
      std::vector<Id> children(top.children.begin(), top.children.end());
      children[step.path[depth]] = whole;
      whole = terms.Add(top.op, children);
    }
    flat.push_back(internal::Unfold<Op>(whole, [&](Id id) { return internal::TopOf(terms, id); }));
  }
  return flat;
}

// Those terms, one on a line:
//
//   (+ (* x 1) 0)
//   = (* x 1) by add-zero
//   = x by times-one, backward
template <typename Op>
std::string ToText(const Pattern<Op>& start, const std::vector<Step<Op>>& steps) {
  const std::vector<Pattern<Op>> flat = Flatten(start, steps);
  std::string text = ToText(start) + "\n";
  for (size_t i = 0; i < steps.size(); ++i) {
    absl::StrAppend(&text, "= ", ToText(flat[i + 1]), steps[i].reason.empty() ? "" : " by ", steps[i].reason,
                    steps[i].is_backward && !steps[i].reason.empty() ? ", backward\n" : "\n");
  }
  return text;
}

}  // namespace untwist::egraph
