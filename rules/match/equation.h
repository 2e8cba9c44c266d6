// A rule as an equation. docs/extending.md shows how to write one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rules/match/pattern.h"

namespace untwist::internal {

enum class Rounding {
  kSame,
  kOfSums,      // Only the order of a sum differs, which no operator promises. --exact leaves the equation out.
  kOfElements,  // Nor does it apply to an exact value.
};

// The sides are equal wherever both run and give one type and shape.
struct Equation {
  // Whether the equation holds of a match. It may bind the variables that only the right side has.
  using Guard = std::function<bool(Match&)>;

  // A right side that must be computed. It gets a match of the operators alone, and sees to their shapes itself.
  using Computed = std::function<std::optional<Rule::Action>(Match&)>;

  // A quick test that some e-node of the first call must pass, for an operator that is everywhere and has one result.
  // It only saves time: another e-node of the class may be matched, so the guard or the right side must test again.
  using Filter = bool (*)(const TensorEGraph&, const Operation&, absl::Span<const Id> operands);

  // `text` is "left = right", or the left side of an equation that is continued by Then().
  Equation(std::string name, absl::string_view text);
  Equation(std::string name, Expression left, std::optional<Expression> right);

  Equation If(Guard holds) && { return guard = std::move(holds), std::move(*this); }
  Equation At(Filter passes) && { return filter = passes, std::move(*this); }
  Equation Then(Computed side) && { return computed = std::move(side), std::move(*this); }

  Equation Rounds(Rounding how = Rounding::kOfElements) && { return rounding = how, std::move(*this); }

  std::string name;  // Of its rule, which may have several.
  std::shared_ptr<const Pattern> left;
  std::optional<Expression> right;
  Filter filter = nullptr;
  Guard guard;
  Computed computed;
  Rounding rounding = Rounding::kSame;
  std::string spells_out;  // If set, it applies only for a target that wants this operator spelled out.

  // Set for users' equations. It takes the place of adding the right side, and they are matched in every layout.
  std::function<std::optional<Id>(TensorEGraph&, const Bindings&)> add;
};

using Equations = std::vector<Equation>;

// "Gelu(x) = ...": fuses any spelling of the right side, and spells the operator out for a target that asks. Optional
// operands come last, as in "... * g? + b?". `holds`, if given, guards both directions.
Equations Definition(const std::string& name, absl::string_view text, const Equation::Guard& holds);

// Gives the results of an application. It describes it, or adds it too.
using Place = absl::FunctionRef<std::optional<std::vector<Shaped>>(Application)>;

// The value of `expression`, of which `place` gets each call.
std::optional<Shaped> Build(const TensorEGraph& egraph, const Expression& expression, const Bindings& bindings,
                            Place place);

// Adds `expression`, if it can run.
std::optional<Id> AddExpression(TensorEGraph& egraph, const Expression& expression, const Bindings& bindings,
                                bool is_exact);

// The rule of these equations, which have one name.
Rule RuleOf(std::shared_ptr<const Equations> equations);

}  // namespace untwist::internal
