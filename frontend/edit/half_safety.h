// Which steps of a graph float16 would spoil.
#pragma once

#include <cstdint>
#include <vector>

#include "frontend/edit/float_flow.h"

namespace untwist::internal {

enum class Wish : uint8_t {
  kKeep,
  kEither,   // Better converted, but not at the price of a Cast.
  kConvert,  // It multiplies matrices, reads weights, or is an input or output.
};

// For each step of a flow of float32.
std::vector<Wish> WishesForHalf(const FloatFlow& flow, int64_t opset);

// Whether this input or output of `node` is float32 whatever the others are.
bool IsAlwaysSingle(const Node& node, int position, bool is_input);

}  // namespace untwist::internal
