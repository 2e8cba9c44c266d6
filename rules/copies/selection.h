// What a Slice, a part of a Split or a Gather with constant indices comes to, whichever of them spelled it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// A Split or Concat with more parts than this is left as it is.
inline constexpr int kMostParts = 16;
// Selections are not combined along an axis that is longer than this.
inline constexpr int64_t kMostIndices = 1 << 15;

// x[:, indices, :], where x has the shape [outer, size, inner].
struct Selection {
  Id x;
  Dim outer;
  int64_t size;
  Dim inner;
  Ints indices;  // Not empty, and each from 0 to size - 1.
};

// A Concat, as of operands with the shapes [outer, size, inner].
struct Joint {
  Dim outer;
  Shape sizes;
  Dim inner;
};

// Whether `operation` is a Slice, Split or Gather with a signature.
bool Selects(const Operation* operation);

// One for each result of `operation`. None unless it selects, along axes of constant and modest sizes.
std::vector<Selection> SelectionsOf(const TensorEGraph& egraph, const Operation* operation,
                                    absl::Span<const Id> operands);

// The class `id` as a selection from the root of its family, if it is a View of modest size.
std::optional<Selection> SelectionFromRoot(const TensorEGraph& egraph, Id id);

// Nothing unless `operation` is a Concat with a signature.
std::optional<Joint> JointOf(const Operation* operation);

// `second` of the result of `first`. This and the next two give nothing if the indices would be too many.
std::optional<Selection> Compose(const Selection& first, const Selection& second);

// The concatenation of `parts`, which select from one class.
std::optional<Selection> Join(const Joint& joint, std::vector<Selection> parts);

// `selection` of the concatenation of `operands`, if it reads just one of them.
std::optional<Selection> WithinOnePart(const Joint& joint, absl::Span<const Id> operands, const Selection& selection);

// A range along each dimension of a shape of the selected axis.
struct Box {
  Ints dims;
  Ints starts;
  Ints ends;
};

// The box that `selection` reads in order, if there is one.
std::optional<Box> BoxOf(const Selection& selection);

// Adds the first of these that can spell `selection`: a View, a Slice, a Gather.
std::optional<Id> AddSelection(TensorEGraph& egraph, const Selection& selection);

}  // namespace untwist::internal
