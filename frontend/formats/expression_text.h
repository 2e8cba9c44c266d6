// The text of one side of a rule: Relu(Conv(x, w, strides=[2, 2], ...)).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "rules/match/expression.h"

namespace untwist::internal {

// Attributes are read as `opset` has them. A variable that is not in `variables` is added to it.
absl::StatusOr<Expression> ParseExpression(absl::string_view text, int64_t opset, std::vector<std::string>& variables);

}  // namespace untwist::internal
