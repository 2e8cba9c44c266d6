// The left side of an equation, and where it occurs.
//
// An e-node holds sizes, and its attributes are normalized, so it never looks like what a rule says. A match therefore
// takes two steps. The library's matcher finds the operators, in a view of the e-graph that shows nothing else of them.
// Then Prove() describes each call as it is written, on operands of given shapes, and compares that with the e-node.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "rules/language/build.h"
#include "rules/match/expression.h"
#include "rules/match/polynomial.h"

namespace untwist::internal {

// What the variables of an equation stand for.
struct Bindings {
  std::map<std::string, Shaped> values;
  std::map<std::string, Attribute::Value> attributes;  // monostate for one that is left out and has no default.
  std::vector<Attribute> rest;                         // Those of the first call that has `...`.
};

// The call on the operands that `build` makes, in order. Nothing if that fails, or a number does not fit its type.
std::optional<Application> Instantiate(const TensorEGraph& egraph, const Expression::Call& call,
                                       const Bindings& bindings,
                                       absl::FunctionRef<std::optional<Shaped>(size_t operand)> build);

struct Match : Bindings {
  // What stands for one call of the pattern.
  struct Step {
    Id id;
    std::optional<ENode> node;  // None for arithmetic, a View and Full().
    const Cut* cut = nullptr;
    std::vector<Id> operands;  // The class of each, or kNoId.
    bool is_swapped = false;
  };

  const TensorEGraph& egraph;
  Id id;
  std::vector<const Step*> steps;                    // In the order in which the calls are written.
  std::map<std::string, std::vector<Shape>> shapes;  // By variable: those in which the e-nodes read it.

  Shaped& operator[](const std::string& variable) { return values[variable]; }
  DataType type() const { return egraph.data(id).type; }
  const Operation& operation(int step = 0) const { return *egraph.OperationOf(*steps[step]->node); }
  Application application(int step = 0) const {
    return ApplicationOf(egraph, operation(step), steps[step]->node->children);
  }

  // The value of a variable that is a constant of one element.
  std::optional<double> Number(const std::string& variable) const;
};

class Pattern {
 public:
  explicit Pattern(Expression expression);

  // How far below a class a match looks, and whether it also looks at the other members of a family.
  int depth() const { return parts_[0].depth; }
  bool has_views() const { return has_views_; }
  const Expression& expression() const { return expression_; }

  // The result, if with its variables in the shapes of `match.values` the expression is the class `match.id`.
  std::optional<Shaped> Prove(const Match& match) const;

  // One pattern's search of one e-graph.
  class Searcher {
   public:
    // `pattern` must outlive this.
    explicit Searcher(const Pattern& pattern);
    ~Searcher();

    // Calls `found` on each match at one of `classes`, if it `wants` its class followed by those of its variables.
    void Search(const TensorEGraph& egraph, absl::Span<const Id> classes,
                absl::FunctionRef<bool(absl::Span<const Id>)> wants, absl::FunctionRef<void(Match&)> found);

   private:
    class State;
    const Pattern& pattern_;
    std::unique_ptr<State> state_;  // Null until the e-graph has each operator of the pattern.
  };

 private:
  // A call, or a whole piece of infix arithmetic, whose operands are then the leaves of its polynomial.
  struct Part {
    Expression::Call call;
    std::optional<Polynomial> polynomial;
    bool is_view = false;
    std::vector<int> operands;  // For each, its index in `parts_`, or -1 if it is no call.
    int depth = 0;
  };

  int AddPart(const Expression::Call& call);
  bool Bind(int index, const Shape& shape, Match& match) const;
  std::optional<Shaped> Prove(int index, const Match& match) const;

  Expression expression_;
  std::vector<Part> parts_;  // The first is the whole.
  bool has_views_ = false;
};

}  // namespace untwist::internal
