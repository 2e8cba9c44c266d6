// One node on its way from one opset to another.
#pragma once

#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "ir/infer.h"
#include "ir/names.h"
#include "ir/status.h"

namespace untwist::internal {

// What the nodes of one graph become in another opset.
struct Arrivals {
  const Inference& inference;  // Of that graph.
  NamePool& names;
  int64_t opset;
  std::vector<Node> nodes;
  std::vector<Constant> constants;                 // The new ones.
  absl::node_hash_map<std::string, Value> values;  // Likewise. Their sizes may be Unknown.
};

class Passage {
 public:
  // Adds to `out` what computes the standard `node` of opset `from`. Unimplemented, with the cause, if nothing does.
  static absl::Status Convert(Node node, int64_t from, Arrivals& out);

  Node& node() { return node_; }
  int64_t opset() const { return opset_; }  // The one whose form the node has.
  int64_t from() const { return from_; }
  int64_t to() const { return out_.opset; }

  bool Has(size_t input) const { return input < node_.inputs.size() && !node_.inputs[input].empty(); }
  std::string Name(size_t input) const { return Has(input) ? node_.inputs[input] : ""; }
  int64_t Int(absl::string_view attribute, int64_t fallback = 0) const { return node_.GetOr(attribute, fallback); }

  // Nothing is known of what is left out.
  const Value& Input(size_t input) const { return ValueOf(Name(input)); }
  const Value& Output(size_t output = 0) const {
    return ValueOf(output < node_.outputs.size() ? node_.outputs[output] : "");
  }
  bool IsPositive(const Dim& size) const { return !size.is_unknown() && out_.inference.facts.IsPositive(size); }

  // Unimplemented unless the node is of a known form and may run. Inference passes over a dead node that cannot.
  absl::Status CheckRuns() const;

  // These are Unimplemented, with the cause, where the answer is not known.
  absl::StatusOr<Shape> ShapeOf(size_t input) const;
  absl::StatusOr<int64_t> SizeOf(size_t input, int64_t axis) const;
  absl::StatusOr<DataType> TypeOf(size_t input) const;
  absl::StatusOr<Ints> IntsOf(size_t input) const;

  // An empty name leaves the input out.
  void SetInput(size_t input, std::string name);

  // These return the name of a new value. Nodes are written as the newest opset has them, and converted in turn.
  std::string Store(Tensor tensor);
  std::string List(const Ints& list) { return Store(Tensor::FromInts(list)); }
  std::string Scalar(DataType type, double value) { return Store(Tensor::From(type, {}, std::vector{value})); }
  std::string Add(const std::string& op, std::vector<std::string> inputs, std::vector<Attribute> attributes = {});
  std::string Cast(const std::string& name, DataType type) {
    return Add("Cast", {name}, {{"to", static_cast<int64_t>(type)}});
  }

  // Puts such a node in the place of this one, with its name and results.
  absl::Status Become(const std::string& op, std::vector<std::string> inputs, std::vector<Attribute> attributes = {});

 private:
  Passage(Node node, int64_t from, Arrivals& out) : node_(std::move(node)), from_(from), opset_(from), out_(out) {}

  const Value& ValueOf(const std::string& name) const;
  std::vector<const Value*> OperandsOf(const Node& node) const;
  absl::Status Step(int64_t next);
  absl::Status MoveOperands(int64_t next);
  absl::Status CheckArrival() const;

  Node node_;
  int64_t from_;
  int64_t opset_;
  Arrivals& out_;
  bool is_replaced_ = false;
  absl::Status added_;  // Why a node of `Add` could not be converted.
};

// Whether the standard operator `op` is in both opsets, and is written in the same way and means the same there.
bool IsSameIn(absl::string_view op, int64_t first, int64_t second);

}  // namespace untwist::internal
