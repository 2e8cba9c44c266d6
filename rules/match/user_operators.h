// The operators of other domains that a user has defined or declared. docs/rules.md has both.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rules/match/user_rule.h"

namespace untwist::internal {

struct UserOperators {
  // Rules on trust, each named by its operator, whose operands are distinct variables.
  std::vector<UserRule> definitions;
  std::map<std::string, std::shared_ptr<const Conduct>> conducts;

  // Gives `node` its meaning or its conduct, if it is a use of one of these. The definitions were read for `opset`.
  void Annotate(Node& node, int64_t opset) const;

  // These equate each defined operator with its definition, both ways. They need `LoadOptions::notes_shapes`.
  std::vector<Rule> Rules() const;
};

}  // namespace untwist::internal
