// Converts a model between float32 and float16.
#pragma once

#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

// `model` with `type`, which is float16 or float32, in place of the other of the two: in its inputs and outputs,
// weights and nodes. What float16 would spoil stays in float32, as does what we do not know, between as few Casts as
// can be. Local functions are inlined. New nodes have names, and new values are declared.
absl::StatusOr<Model> WithFloatType(Model model, DataType type);

}  // namespace untwist::internal
