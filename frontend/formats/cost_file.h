// Cost models in JSON files. docs/cost-models.md has the format.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "extract/target/cost_model.h"
#include "frontend/formats/json/syntax.h"

namespace untwist::internal {

absl::StatusOr<CostModel> ParseCostModel(absl::string_view text);

// `model` with what `json` says, which is a cost model without a version. Its base counts only if `takes_base`.
absl::StatusOr<CostModel> WithCosts(CostModel model, const Json& json, bool takes_base);

// An error for a name without a domain that ONNX lacks, since no node could have it.
absl::Status CheckOperatorName(const std::string& op);

// The built-in model of that name, or else the one in that file. Errors start with the path.
absl::StatusOr<CostModel> FindCostModel(const std::string& name_or_path);

}  // namespace untwist::internal
