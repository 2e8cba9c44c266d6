// Targets in JSON files. docs/targets.md has the format.
#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "extract/target/cost_model.h"
#include "extract/target/target.h"
#include "frontend/formats/rule_file.h"

namespace untwist::internal {

struct TargetFile {
  Target target;
  CostModel costs;
  RuleFile rules;
};

struct TargetChoice {
  std::string name = "onnx";     // Of a built-in target, or else of a file.
  std::string cost = "cpu";      // The cost model that the target's prices go on top of.
  std::optional<int64_t> opset;  // In place of the target's own.
};

// Its rules are read for the opset of the result. Errors start with the path.
absl::StatusOr<TargetFile> FindTarget(const TargetChoice& choice, int64_t model_opset);

}  // namespace untwist::internal
