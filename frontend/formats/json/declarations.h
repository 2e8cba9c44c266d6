// The names, types and shapes of a graph's inputs, outputs and value_info, in JSON.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "frontend/formats/json/syntax.h"
#include "ir/graph.h"

namespace untwist::internal {

// A plain string is a name without a type.
absl::StatusOr<Declaration> ReadDeclaration(const Json& json);
std::string PrintDeclaration(const Declaration& declaration);

}  // namespace untwist::internal
