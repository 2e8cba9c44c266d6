// An equation that a user wrote. Nobody has proved it, so it is checked where the built-in ones are not.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "ir/model.h"
#include "rules/match/equation.h"

namespace untwist::internal {

struct UserRule {
  std::string name;
  std::vector<DataType> types;  // Those that the first variable may have.

  // A call, of operators that we know and that draw no random numbers.
  Expression left;

  // Likewise, or a variable. Or else one operator of another domain, on literals and on all the variables.
  Expression right;

  bool IsOnTrust() const { return right.call() != nullptr && !right.call()->node.IsStandard(); }
  bool TakesTypeOf(const Match& match) const;
};

// It needs `LoadOptions::notes_shapes`.
Rule RuleOf(const UserRule& rule);

// Adds the operator on the right of a rule on trust, with the left side for its meaning.
std::optional<Shaped> AddOnTrust(TensorEGraph& egraph, const UserRule& rule, const Bindings& bindings);

// An error gives a counterexample, or says that for one of the rule's types no input was found on which it applies.
// The inputs are small and finite, so passing is no proof.
absl::Status TryOnRandomInputs(const UserRule& rule, int64_t opset);

// `side` as a model, if it can run. A variable that is a literal is a constant, and the others are not yet declared.
std::optional<Model> ModelOf(const TensorEGraph& egraph, const Expression& side, const Bindings& bindings);

}  // namespace untwist::internal
