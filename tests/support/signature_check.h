// Checks an operator's `describe` and `spell` against its `evaluate`.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace untwist::internal {

// Takes the last node of the text graph, whose inputs get seeded values and whose symbols get small sizes. Puts each of
// its ports in seeded layouts and shapes, and checks that each spelling has the shapes that it claims and computes the
// original's results in those layouts. Operands that need particular values, such as indices, should be constants.
//
// Returns how many spellings were checked in another order of axes than the original's. It is an error if the node has
// no signature, or if its own grouping has no spelling.
absl::StatusOr<int> CheckSignature(absl::string_view text);

}  // namespace untwist::internal
