// The operator table. Each file in this folder holds the rows of related operators.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ir/graph.h"
#include "ir/layout.h"
#include "ir/signature.h"
#include "ir/value.h"

namespace untwist::internal {

// The opsets whose operators we know. In any other, every operator is unknown.
inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 29;

// One use of an operator.
struct Call {
  const Node& node;  // Only the number of its outputs, and which are empty, is read from its names.
  int64_t opset;
  absl::Span<const Value* const> inputs;  // Null where an optional input is left out.
  Facts* facts = nullptr;                 // If set, the node always runs, and may read and add facts.

  const Value* input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
};

using Values = std::vector<Value>;
using Tensors = std::vector<Tensor>;

struct Op {
  const char* name;  // With its domain if that is not the standard one: "Relu", "com.microsoft.Gelu".

  // The type and shape of each output, and the symbolic contents where they follow from those of the inputs. What
  // cannot be told stays unknown. An error is a proof that the node cannot run.
  absl::StatusOr<Values> (*infer)(const Call& call);

  // The outputs, given that every input has its tensor. `outputs` is what `infer` said. Unimplemented where the result
  // is not defined, or not implemented. Null if the operator never folds.
  absl::StatusOr<Tensors> (*evaluate)(const Call& call, const Values& outputs) = nullptr;

  // The signature, with axes grouped as in the node, if layouts can move through this use. Called only when every
  // input and output has a type and a shape with no constant 0.
  std::optional<Signature> (*describe)(const Call& call, const Values& outputs) = nullptr;

  // The nodes that compute `signature` in this grouping and order of axes; none if the operator cannot.
  std::vector<Spelling> (*spell)(const Signature& signature, int64_t opset) = nullptr;

  // Set for an operator that only rearranges input 0 into its one output: the layout, which is the identity for a
  // reshape. Called as `describe` is. Nothing if the two are not proved to have the same number of elements.
  std::optional<Layout> (*rearrange)(const Call& call, const Value& output) = nullptr;

  // Whether this use draws random numbers. Null if none does.
  bool (*is_random)(const Call& call) = nullptr;
};

// The row for `node`, or null if it is unknown: by its name, domain or opset, or by fields or attribute values that we
// do not read. `opset` is always that of the standard domain.
const Op* FindOp(const Node& node, int64_t opset);

// Infers and evaluates `node`. A null input is left out.
absl::StatusOr<Tensors> Evaluate(const Node& node, int64_t opset, absl::Span<const Tensor* const> inputs);

}  // namespace untwist::internal
