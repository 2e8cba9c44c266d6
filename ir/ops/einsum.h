// The equation of an Einsum.
#pragma once

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// An equation applied to operands. A label is a letter, or -n for the nth axis from the end of an ellipsis.
struct Subscripts {
  std::vector<Ints> inputs;
  Ints output;
  std::map<int64_t, Dim> sizes;
};

// The equation of `einsum`, on operands of these shapes.
absl::StatusOr<Subscripts> ReadSubscripts(const Node& einsum, absl::Span<const Shape> shapes);

// The size of each of `labels`.
Shape SizesOf(const Subscripts& equation, const Ints& labels);

}  // namespace untwist::internal
