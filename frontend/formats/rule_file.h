// Users' rules in JSON files. docs/rules.md has the format.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "frontend/formats/json/fields.h"
#include "ir/model.h"
#include "rules/match/user_operators.h"

namespace untwist::internal {

struct RuleFile {
  std::vector<UserRule> rules;
  UserOperators operators;
  std::vector<OpsetImport> domains;
};

// Adds what the keys "domains", "rules", "definitions" and "operators" say. A target file has them too.
void AddRules(Fields& fields, int64_t opset, RuleFile& file);

// The rules for a model of `opset`, each tried on random inputs. One with an operator that the opset lacks is left out.
// They are added to `earlier`.
absl::StatusOr<RuleFile> ParseRuleFile(absl::string_view text, int64_t opset, RuleFile earlier = {});

// Errors start with the path.
absl::StatusOr<RuleFile> ReadRuleFile(const std::string& path, int64_t opset, const RuleFile& earlier = {});

}  // namespace untwist::internal
