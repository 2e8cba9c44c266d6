// One side of a rule that a user wrote.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/graph.h"
#include "rules/language/build.h"

namespace untwist::internal {

struct Expression {
  struct Variable {
    int number;
  };
  struct Call {
    Node node;  // Its operator and attributes.
    std::vector<Expression> operands;
    bool has_rest = false;  // Whether it also has the attributes that the rule passes on.
  };

  // A number is a scalar of the type of the last operand beside it that is no literal. A list is of int64.
  std::variant<Variable, double, Ints, Call> value;

  const Call* call() const { return std::get_if<Call>(&value); }

  // Visits this and all below it.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    visit(*this);
    if (call() == nullptr) return;
    for (const Expression& operand : call()->operands) operand.ForEach(visit);
  }
};

// What the blanks of a rule stand for.
struct Bindings {
  std::vector<Shaped> variables;
  std::vector<Attribute> rest;
};

// The node of `call`, without names.
Node NodeOf(const Expression::Call& call, const Bindings& bindings);

// The name of a variable in `Built::graph`.
std::string NameOf(Expression::Variable variable);

struct Built {
  Shaped result;
  Graph graph;  // The same as nodes, with no inputs declared.
};

// Nothing if `expression` cannot run on these variables, or is not in the e-graph. Only literals are added.
std::optional<Built> FindExpression(TensorEGraph& egraph, const Expression& expression, const Bindings& bindings);

// Nothing if it cannot run.
std::optional<Built> AddExpression(TensorEGraph& egraph, const Expression& expression, const Bindings& bindings);

// The operands of `call`, likewise.
std::optional<std::vector<Shaped>> AddOperands(TensorEGraph& egraph, const Expression::Call& call,
                                               const Bindings& bindings);

}  // namespace untwist::internal
