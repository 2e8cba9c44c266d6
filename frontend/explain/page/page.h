// One self-contained web page that shows what the optimizer did, and why.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "frontend/explain/explain.h"

namespace untwist::internal {

// `explained` came from `input` under `costs`. The page draws the main graphs.
absl::StatusOr<std::string> PageOf(const std::string& title, const Model& input, const Explained& explained,
                                   const CostModel& costs);

}  // namespace untwist::internal
