// The floating-point types of 16 bits and fewer, to and from their bit patterns.
#pragma once

#include <cstdint>

#include "ir/data_type.h"

namespace untwist::internal {

double DecodeSmallFloat(DataType type, uint32_t bits);

// Rounds to nearest, ties to even. What is too large becomes infinity where the type has one, else NaN where it has
// one, else the largest value.
uint32_t EncodeSmallFloat(DataType type, double value);

// The largest finite value of any floating-point type.
double LargestFloat(DataType type);

}  // namespace untwist::internal
