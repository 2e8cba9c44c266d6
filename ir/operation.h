// What a node does, apart from the names of its values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/infer.h"
#include "ir/ops/op.h"
#include "ir/signature.h"

namespace untwist::internal {

// Stands for the shape of a value whose rank is unknown.
const Shape& UnknownRank();
inline const Shape& ShapeOf(const Value& value) { return value.shape ? *value.shape : UnknownRank(); }

// An operator with the types and sizes of its ports: the operands, and then the results.
struct Operation {
  const Op* op = nullptr;  // Null if the operator is unknown.
  std::vector<DataType> types;
  int operands = 0;

  // If layouts can move through it, its normalized signature, and `spelling` is the first spelling of that. If not, it
  // is *fixed*: `spelling` is the node as it stands, and the values that its subgraphs capture are the last operands.
  std::optional<Signature> signature;
  Spelling spelling;

  // Whether two uses on the same operands may differ. True of random and unknown operators, and of control flow.
  bool distinct = false;

  int64_t version = 0;         // The opset, which gives the attributes their defaults.
  std::string qualified_name;  // Of an operator outside the standard domain.

  // Whether its result is one of ExactValues. It then equals no other operation, which a rule might round otherwise.
  bool is_exact = false;

  int ports() const { return static_cast<int>(types.size()); }
  int results() const { return ports() - operands; }

  // "Conv", or with the domain if that is not the standard one: "com.microsoft.Gelu".
  const std::string& name() const { return qualified_name.empty() ? spelling.node.op : qualified_name; }

  // The same operator over other normalized axes, if it can be spelled.
  std::optional<Operation> Over(Axes axes, int64_t opset) const;

  // Whether `Evaluate` may be tried: the operation is standard and pure, has an evaluator, and all its sizes are
  // constant.
  bool IsEvaluable() const;

  // The operands may have any shape with the right number of elements.
  absl::StatusOr<Tensors> Evaluate(const Tensors& operand_values, int64_t opset) const;

  // An attribute that is written at its default equals one that is left out.
  friend bool operator==(const Operation& a, const Operation& b);

  template <typename H>
  friend H AbslHashValue(H state, const Operation& operation) {
    return H::combine(std::move(state), operation.name(), operation.types, operation.spelling.shapes,
                      operation.HashDetails());
  }

 private:
  size_t HashDetails() const;
};

// An operation with a signature, if `op` can spell it. `types` are those of the ports.
std::optional<Operation> MakeOperation(const Op& op, Signature signature, std::vector<DataType> types, int64_t opset);

// A node of an inferred graph.
class NodeUse {
 public:
  // The arguments must outlive this.
  NodeUse(const Node& node, const Inference& inference, int64_t opset);

  const Op* op() const { return op_; }

  // If the node only rearranges its first input: how.
  std::optional<Layout> Rearrangement() const;

  // An operation, with the value on each of its ports. A result that the node leaves out has an empty name.
  struct Bound {
    Operation operation;
    std::vector<std::string> names;
  };

  // The node as an operation with a signature, if it has one.
  std::optional<Bound> Movable() const;

  // The node as a fixed operation.
  Bound Fixed() const;

  // The node as it stands, over the ports of its `signature`, if its other operands are constants or lists of sizes.
  std::optional<Spelling> FormOver(const Signature& signature) const;

 private:
  Call call() const { return {node_, opset_, inputs_}; }
  bool HasPlainTensors() const;

  const Node& node_;
  const Inference& inference_;
  int64_t opset_;
  const Op* op_;
  std::vector<const Value*> inputs_;
  Values outputs_;
};

}  // namespace untwist::internal
