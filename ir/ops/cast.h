// Conversion between element types.
#pragma once

#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// The real tensor `x` in the floating-point type `to`, by the opset of `call` and its `saturate` attribute.
absl::StatusOr<Tensor> CastToFloat(const Tensor& x, DataType to, const Call& call);

}  // namespace untwist::internal
