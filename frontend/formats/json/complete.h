// Fills in what a JSON graph may leave out, and ONNX requires.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "ir/model.h"

namespace untwist::internal {

// The import that "opset" stands for.
OpsetImport StandardImport(int64_t version);

// Whether `Complete` would accept `model` and change nothing.
bool IsComplete(const Model& model);

// Lowers conveniences, names graphs, imports the domains in use, sorts nodes, and declares as much of the outputs'
// types and shapes as can be derived. Errors count nodes as they came.
absl::Status Complete(Model& model);

}  // namespace untwist::internal
