// Patterns over operators by name, whatever their axes.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

class Formula {
 public:
  struct Match {
    std::vector<Id> variables;                 // By number.
    std::vector<const Operation*> operations;  // In the order in which they are written.
  };

  // Any class; the same one wherever the number recurs.
  static Formula Variable(int number);

  // A constant of one element that is `value` as nearly as its type, or float32, allows.
  Formula(double value);  // NOLINT(google-explicit-constructor)

  // An operator with a signature. The operands of Add and Mul match in either order.
  Formula(std::string op, std::vector<Formula> operands);

  // How many operators deep it is.
  int Depth() const;

  void ForEachMatch(const TensorEGraph& egraph, Id id, absl::FunctionRef<void(const Match&)> visit) const;

 private:
  using Continue = absl::FunctionRef<void()>;

  void MatchClass(const TensorEGraph& egraph, Id id, Match& match, Continue next) const;
  void MatchOperands(const TensorEGraph& egraph, absl::Span<const Id> ids, Match& match, Continue next) const;

  std::string op_;
  std::vector<Formula> operands_;
  int variable_ = -1;
  double value_ = 0;
};

}  // namespace untwist::internal
