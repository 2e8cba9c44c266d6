// Inlines local functions.
#pragma once

#include <optional>

#include "ir/model.h"

namespace untwist::internal {

// `model` with the main graph's calls of wholly elementwise functions inlined, and without those of them that nothing
// calls any more. Nothing if there is no such call.
std::optional<Model> InlineElementwiseCalls(const Model& model);

// `model` with all calls inlined that can be, in bodies too, and without the functions that nothing calls.
Model InlineAllCalls(const Model& model);

}  // namespace untwist::internal
