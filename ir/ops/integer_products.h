// Evaluates the quantized forms of MatMul and Conv. Their sums are exact.
#pragma once

#include "absl/status/statusor.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Of MatMulInteger and ConvInteger.
absl::StatusOr<Tensors> EvaluateIntegerProduct(const Call& call, const Values& outputs);

// Of QLinearMatMul and QLinearConv.
absl::StatusOr<Tensors> EvaluateQLinearProduct(const Call& call, const Values& outputs);

}  // namespace untwist::internal
