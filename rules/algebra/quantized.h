// What the rules know of QuantizeLinear and DequantizeLinear.
#pragma once

#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// An operation with a signature, on its operands.
struct Applied {
  const Operation& operation;
  absl::Span<const Id> operands;
};

// Whether `quantize` gives back every number that `dequantize` was given, if it reads its result.
bool Requantizes(const TensorEGraph& egraph, const Applied& quantize, const Applied& dequantize);

}  // namespace untwist::internal
