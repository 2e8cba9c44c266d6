// Targets in JSON files. docs/targets.md has the format.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "extract/target/cost_model.h"
#include "extract/target/target.h"

namespace untwist::internal {

struct TargetFile {
  Target target;
  CostModel costs;
};

// The built-in target of that name, or else the one in that file. Its prices go on top of the cost model that `cost`
// names. Errors start with the path.
absl::StatusOr<TargetFile> FindTarget(const std::string& name_or_path, const std::string& cost = "cpu");

}  // namespace untwist::internal
