// What a JSON graph may say and ONNX may not: a negative perm, a constant input as an attribute, and LayoutTransform.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "frontend/formats/json/attributes.h"
#include "ir/model.h"

namespace untwist::internal {

// Adds to `rules` the attributes that `node` may have for convenience.
void AllowConveniences(const Node& node, int64_t opset, AttributeRules& rules);

bool HasConveniences(const Model& model);

// Rewrites them as ONNX. Each node keeps its index, and new ones come last, so the graphs then need sorting.
absl::Status LowerConveniences(Model& model);

}  // namespace untwist::internal
