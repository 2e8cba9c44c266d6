// The element types that operators take in each opset.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "ir/graph.h"

namespace untwist::internal {

// The first opset in which any operator takes `type`.
int64_t FirstOpsetOf(DataType type);

// Unimplemented if the standard operator `op` takes operands and gives results of these types in opset `from`, but not
// in `to`. A type that is undefined passes.
absl::Status CheckTypes(absl::string_view op, absl::Span<const DataType> operands, absl::Span<const DataType> results,
                        int64_t from, int64_t to);

}  // namespace untwist::internal
