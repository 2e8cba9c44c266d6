// Says why no graph keeps within the limits of a target.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "extract/target/limits.h"
#include "ir/model.h"
#include "rules/language/load.h"

namespace untwist::internal {

// Names each breach by its place in `input`, with the other ways that `searched`, if given, has to compute it.
absl::Status Refusal(const Target& target, const std::vector<Breach>& breaches, const Model& input,
                     const Loaded* searched);

}  // namespace untwist::internal
