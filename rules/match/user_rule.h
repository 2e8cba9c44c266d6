// A rewrite that a user wrote, as a rule of the saturation loop.
#pragma once

#include <string>
#include <vector>

#include "rules/match/expression.h"
#include "rules/rules.h"

namespace untwist::internal {

// It claims that the sides are equal wherever both run and give one type and shape.
struct UserRule {
  std::string name;
  std::vector<std::string> variables;  // Their names, by number.
  std::vector<DataType> types;         // Those that the first variable may have.

  // A call, of operators that we know and that draw no random numbers.
  Expression left;

  // Likewise, or a variable. Or else one operator of another domain, on literals and on all the variables.
  Expression right;

  bool IsOnTrust() const { return right.call() != nullptr && !right.call()->node.IsStandard(); }
};

// It needs `LoadOptions::notes_shapes`, and must come after the built-in rules.
Rule RuleOf(UserRule rule);

}  // namespace untwist::internal
