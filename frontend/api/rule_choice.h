// Leaves out rules on request.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/driver/optimize.h"

namespace untwist::internal {

// What skipping asks for beyond the rules.
struct Skipping {
  bool keeps_equal_constants = false;
  std::vector<std::string> warnings;  // One for each pass whose work is done all the same.
};

// Sets the rules of `options`, and what its target must not gain. `skip` holds names of rules, or of the passes of
// onnxsim and onnxslim. No folded constant will be larger than `max_fold_bytes`, unless those that it is made of are
// too.
absl::StatusOr<Skipping> ChooseRules(bool exact, const std::vector<std::string>& skip,
                                     std::optional<int64_t> max_fold_bytes, Options& options);

}  // namespace untwist::internal
