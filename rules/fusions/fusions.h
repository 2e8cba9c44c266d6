// The fusions that are matched modulo layouts, and their reverse. Each applies only for a target that asks.
#pragma once

#include "rules/language/build.h"

namespace untwist::internal {

// softmax(scale * q @ k + masks) @ v = Attention(q, k, v, mask), where scores are finite and no row is wholly masked.
Rule FuseAttention();

// x * cos + concat(-x2, x1) * sin = RotaryEmbedding(x, cos, sin), where x1 and x2 are the halves of x.
Rule FuseRotaryEmbedding();

// Both operators as simpler ones.
Rule SpellOutAttention();

}  // namespace untwist::internal
