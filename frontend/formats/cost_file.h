// Cost models in JSON files. docs/cost-models.md has the format.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "extract/target/cost_model.h"

namespace untwist::internal {

absl::StatusOr<CostModel> ParseCostModel(absl::string_view text);

// The built-in model of that name, or else the one in that file. Errors start with the path.
absl::StatusOr<CostModel> FindCostModel(const std::string& name_or_path);

}  // namespace untwist::internal
