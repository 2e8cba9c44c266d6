// One side of an equation, and its text. docs/rules.md has the syntax.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "ir/graph.h"

namespace untwist::internal {

struct Expression {
  struct Variable {
    std::string name;
    bool is_optional = false;  // x?
  };

  struct Call {
    Node node;  // Its operator, which on the left may be a choice such as Clip|Relu, and its literal attributes.
    std::vector<Expression> operands;
    std::map<std::string, std::string> variables;  // By attribute: axis=k
    bool has_rest = false;                         // ...
    bool is_infix = false;                         // a + b, which matches any spelling of the same arithmetic.
    int result = 0;                                // Split(x)[1]
    int results = 1;
    std::string text;
  };

  // A number is a scalar of the type of the last operand beside it that is no literal. A list is of int64.
  std::variant<Variable, double, Tensor, Call> value = 0.0;

  const Variable* variable() const { return std::get_if<Variable>(&value); }
  const Call* call() const { return std::get_if<Call>(&value); }

  // This call and all below it, in the order in which they are written.
  std::vector<const Call*> Calls() const;

  // The names of the operands that are variables, each once, in that order.
  std::vector<std::string> Variables() const;
};

// Gives the value that `word` stands for, in the attribute `name` of `node`.
using AttributeReader = absl::FunctionRef<absl::StatusOr<Attribute::Value>(const Node& node, absl::string_view name,
                                                                           absl::string_view word)>;

// An error gives its place.
absl::StatusOr<Expression> ParseExpression(absl::string_view text, AttributeReader read_attribute);

// For text that is part of the program, in which an attribute is 1, 1.0, 'text' or [1, 2].
Expression ParseExpression(absl::string_view text);

}  // namespace untwist::internal
