// Lets a rule read e-nodes, and write its right side, as ordinary nodes in the form of the newest opset.
#pragma once

#include <optional>
#include <vector>

#include "egraph/rule.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// A rule may remember what it has matched, so it serves one run on one e-graph.
using Rule = egraph::Rule<TensorEGraph>;
using Actions = std::vector<Rule::Action>;

// A class read in a shape. The default is an optional input that is left out.
struct Shaped {
  Id id = egraph::kNoId;
  Shape shape;

  // These describe a value that is in no class yet.
  DataType type = DataType::kUndefined;
  std::optional<Tensor> literal;
  std::optional<std::vector<Dim>> sizes;  // Of a list of sizes that are not all constant.

  static Shaped Of(const Tensor& tensor) { return {egraph::kNoId, ToShape(tensor.dims()), tensor.type(), tensor}; }
  static Shaped OfInts(const Ints& list) { return Of(Tensor::FromInts(list)); }
  static Shaped OfSizes(std::vector<Dim> list);
  static Shaped OfSize(const Dim& size);  // A scalar.

  // A scalar. Nothing if `type` is unknown, or holds no real numbers.
  static std::optional<Shaped> OfNumber(double value, DataType type);
  bool is_given() const { return id != egraph::kNoId || type != DataType::kUndefined; }
  DataType TypeIn(const TensorEGraph& egraph) const { return id == egraph::kNoId ? type : egraph.data(id).type; }
  std::optional<Tensor> ValueIn(const TensorEGraph& egraph) const;
};

// A node on its inputs. Of `node`, only the operator and the attributes count.
struct Application {
  Node node;
  std::vector<Shaped> inputs;
  int results = 1;
};

// An e-node that is an operation, in the shapes of its first spelling.
Application ApplicationOf(const TensorEGraph& egraph, const Operation& operation, absl::Span<const Id> children);

// What the e-graph would hold for an application: a View of its one operand, or else an operation.
struct Described {
  std::optional<Layout> layout;
  Operation operation;
  std::vector<Shaped> operands;
  std::vector<Shaped> results;
};

// Nothing if the opset cannot say it, or the shapes of its results cannot be told.
std::optional<Described> Describe(const TensorEGraph& egraph, Application application);

// Adds it, and returns its results. `is_exact`: whether they stand for a class that is.
std::vector<Shaped> AddDescribed(TensorEGraph& egraph, Described described, bool is_exact = false);

// Both steps, for one result.
std::optional<Id> AddNode(TensorEGraph& egraph, Application application, bool is_exact = false);

// Adds a right side of several nodes, in the action of a rule:
//
//   Builder add(egraph, id);
//   add.Equate(add("Mul", {x, add("Sigmoid", {x})}));
class Builder {
 public:
  // The nodes stand for the class `id`, and are exact if it is.
  Builder(TensorEGraph& egraph, Id id) : egraph_(egraph), id_(id) {}

  // The results. Once a node cannot be added, all that follow are scalars that are not given, and nothing is equated.
  std::vector<Shaped> Results(Application application);
  Shaped operator()(const char* op, std::vector<Shaped> inputs, std::vector<Attribute> attributes = {}) {
    return Results({{.op = op, .attributes = std::move(attributes)}, std::move(inputs)})[0];
  }

  // A scalar of the type of `like`. It fails as a node does, if that type is unknown.
  Shaped Number(double value, const Shaped& like);

  // Equates `result` with the class, or with `other`, if the two have one type and size.
  void Equate(const Shaped& result) { Equate(id_, result); }
  void Equate(Id other, const Shaped& result);

 private:
  TensorEGraph& egraph_;
  Id id_;
  bool has_failed_ = false;
};

// The actions that equate `id` with another class, and with the result of an application that can be added.
Rule::Action Equate(Id id, Id other);
Rule::Action Equate(Id id, Application application);

}  // namespace untwist::internal
