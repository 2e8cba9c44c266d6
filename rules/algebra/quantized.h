// What rules know of quantized values.
#pragma once

#include "rules/match/pattern.h"

namespace untwist::internal {

// Whether the QuantizeLinear at one step of `match` gives back every number that the DequantizeLinear at another was
// given, if it reads its result and both have the scale `s` and the same zero point.
bool Requantizes(const Match& match, int quantize, int dequantize);

// Whether the operation quantizes, dequantizes, or reads what was dequantized. Rules do not make such a one smaller.
bool IsQuantized(const TensorEGraph& egraph, const Operation& operation, absl::Span<const Id> operands);

}  // namespace untwist::internal
