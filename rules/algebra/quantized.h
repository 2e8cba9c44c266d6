// When quantizing undoes dequantizing.
#pragma once

#include "rules/match/pattern.h"

namespace untwist::internal {

// Whether the QuantizeLinear at one step of `match` gives back every number that the DequantizeLinear at another was
// given, if it reads its result and both have the scale `s` and the same zero point.
bool Requantizes(const Match& match, int quantize, int dequantize);

}  // namespace untwist::internal
