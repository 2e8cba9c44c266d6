// How many random cases a slow test runs.
#pragma once

#include <cstdint>

namespace untwist::internal {

// `count`, or a tenth of it under the sanitizers, where each case takes some twenty times as long.
constexpr uint32_t Scaled(uint32_t count) { return UNTWIST_SANITIZED ? count / 10 : count; }

}  // namespace untwist::internal
