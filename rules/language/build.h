// Lets a rule write its right-hand side as ordinary nodes.
#pragma once

#include <optional>
#include <vector>

#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// A class read in a shape. The default is an optional input that is left out.
struct Shaped {
  Id id = egraph::kNoId;
  Shape shape;
};

Shaped AddShapedConstant(TensorEGraph& egraph, const Tensor& tensor);

// Adds `node` on `inputs`: as a View, a site or a fixed operation, whichever it is. Only its operator and attributes
// are read. Nothing if the opset lacks it, or the shapes of its results cannot be told.
std::optional<std::vector<Shaped>> AddNode(TensorEGraph& egraph, Node node, const std::vector<Shaped>& inputs,
                                           int results = 1);

// What AddNode would give for a node with one result, if that exists.
std::optional<Shaped> FindNode(const TensorEGraph& egraph, Node node, const std::vector<Shaped>& inputs);

// Equates `id` with the one result of that node, and returns whether it could be added.
bool EquateWithNode(TensorEGraph& egraph, Id id, Node node, const std::vector<Shaped>& inputs);

// The inputs of the node that `operation.spelling` is. One that is no port is left out.
std::vector<Shaped> InputsOf(const Operation& operation, absl::Span<const Id> children);

}  // namespace untwist::internal
