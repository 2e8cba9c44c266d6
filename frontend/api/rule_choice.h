// Leaves out rules on request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "frontend/driver/optimize.h"

namespace untwist::internal {

// Sets the rules of `options`. `skip` holds names of rules, or of the passes of onnxsim and onnxslim that do the work
// of some. No folded constant will be larger than `max_fold_bytes`, unless those that it is made of are too.
absl::Status ChooseRules(bool exact, const std::vector<std::string>& skip, std::optional<int64_t> max_fold_bytes,
                         Options& options);

}  // namespace untwist::internal
