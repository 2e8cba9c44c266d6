// Tries a user's rule on seeded random inputs.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "rules/match/user_rule.h"

namespace untwist::internal {

// An error gives a counterexample, or says that for one of the rule's types no input was found on which it applies.
// The inputs are small and finite, so passing is no proof.
absl::Status TryOnRandomInputs(const UserRule& rule, int64_t opset);

}  // namespace untwist::internal
