// What a model holds, as text for the terminal.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

// Its versions, its inputs and outputs as they are declared, the number of nodes of each operator, in subgraphs and
// functions too, and its sizes. An error means that the model cannot run.
absl::StatusOr<std::string> Inspect(const Model& model);

}  // namespace untwist::internal
