// The one form of all the ways to spell a piece of arithmetic.
//
// x * (erf / 2 + 1 / 2) and (x + erf * x) * 0.5 are both 0.5 x + 0.5 x erf. Reciprocal(Sqrt(v)) and Pow(v, -0.5) are
// both v^-1/2. The e-graph holds only what was written: this form is worked out when a pattern asks for it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

inline constexpr OperatorNames kArithmetic = "Add|Sub|Mul|Div|Neg|Pow|Sqrt|Reciprocal";

// The leaves of a product in ascending order, each with twice its exponent.
using Monomial = absl::InlinedVector<std::pair<Id, int>, 4>;

// The coefficient of each monomial.
using Polynomial = std::map<Monomial, double>;

// One of kArithmetic on `a`, and on `b` if it takes two. Nothing if that is no polynomial, or is one only by letting
// something cancel, as in x / x, x - x and Sqrt(x * x), which does not hold of all floats.
std::optional<Polynomial> Arithmetic(absl::string_view op, const Polynomial& a, const Polynomial& b);

// A class as arithmetic on some classes below it, its leaves.
struct Cut {
  Polynomial polynomial;
  std::vector<Id> leaves;  // Ascending.
  Id id;
  std::optional<ENode> node;  // None for a leaf or a number.
  std::vector<const Cut*> operands;
};

// The cuts of classes that may be part of one polynomial, the goal, whose leaves are numbered from 0.
class Cuts {
 public:
  // More operators than this lie on no path from a cut to its leaves.
  static constexpr int kDeepest = 6;

  // Both must outlive this, and the e-graph must not change.
  Cuts(const TensorEGraph& egraph, const Polynomial& goal, size_t leaves)
      : egraph_(egraph), goal_(goal), leaves_(leaves) {}

  // Each cut of the class that is the goal, with the class of each leaf of that.
  std::vector<std::pair<const Cut*, std::vector<Id>>> Matching(Id id);

  // Whether a cut of the class could have a leaf that is one of the operators in `names`, which is the same in each
  // call.
  bool Reaches(Id id, OperatorNames names, int depth = kDeepest);

 private:
  const std::vector<const Cut*>& Of(Id id, int depth);
  void Add(const ENode& node, std::vector<const Cut*> operands, std::vector<const Cut*>& cuts);

  const TensorEGraph& egraph_;
  const Polynomial& goal_;
  size_t leaves_;
  std::deque<Cut> store_;
  std::map<std::pair<Id, int>, std::vector<const Cut*>> cuts_;  // This and the next, by class and depth.
  absl::flat_hash_map<std::pair<Id, int>, bool> reaches_;
};

}  // namespace untwist::internal
