// The rows of the operator table, a function for each file.
#pragma once

#include "absl/types/span.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Operators that compute.

// Operators that move data or describe it.

}  // namespace untwist::internal
