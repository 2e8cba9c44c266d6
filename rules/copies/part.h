// A part of a buffer along one axis of any size, and the parts of its operands from which an e-node can compute it.
//
// A Selection lists its indices, so that selections compose. A Part keeps the bounds or indices as they were written.
#pragma once

#include <optional>
#include <vector>

#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// `count` of the `size` rows of [outer, size, inner].
struct Part {
  Dim outer;
  Dim size;
  Dim inner;
  Dim count;
  Axis slice;                  // How a Slice takes them,
  Id indices = egraph::kNoId;  // or else a Gather.

  friend bool operator==(const Part&, const Part&) = default;
};

// The part of its first operand that a result is, if the operation is a Slice along one axis, a Split or a Gather.
std::optional<Part> PartOf(const Operation& operation, absl::Span<const Id> operands, int result);

// Adds the Slice or Gather that takes `part` of `x`.
std::optional<Id> AddPart(TensorEGraph& egraph, Id x, const Part& part);

// Adds the Slice of `x` that has these axes, if the opset can spell it.
std::optional<Id> AddSlice(TensorEGraph& egraph, Id x, const Axes& axes);

// An e-node that computes only a part of what another does.
struct Narrowed {
  std::vector<std::optional<Part>> operands;  // Nothing for one that it reads whole.
  std::optional<Operation> operation;
  Layout layout;  // If it is a View.
};

// Nothing unless the e-node treats each row of the part on its own.
std::optional<Narrowed> Narrow(const TensorEGraph& egraph, const ENode& node, const Part& part);

}  // namespace untwist::internal
