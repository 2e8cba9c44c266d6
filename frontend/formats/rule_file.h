// Users' rules in JSON files. docs/rules.md has the format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "ir/model.h"
#include "rules/match/user_rule.h"

namespace untwist::internal {

struct RuleFile {
  std::vector<UserRule> rules;
  std::vector<OpsetImport> domains;
};

// The rules for a model of `opset`, each tried on random inputs. One with an operator that the opset lacks is left out.
absl::StatusOr<RuleFile> ParseRuleFile(absl::string_view text, int64_t opset);

// Errors start with the path.
absl::StatusOr<RuleFile> ReadRuleFile(const std::string& path, int64_t opset);

}  // namespace untwist::internal
