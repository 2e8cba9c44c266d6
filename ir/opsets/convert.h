// Writes a model in another opset.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// `model`, with its bodies, in the forms of `opset` and in the lowest IR version that will do. Both opsets must be
// known ones. A local function must mean the same in both, so inline them first. Unimplemented if that cannot be done,
// with a line for each node in the way.
absl::StatusOr<Model> ConvertOpset(const Model& model, const Inference& inference, int64_t opset);

// Why `node`, of opset `from`, cannot be written in `to`, leaving its bodies aside. Nothing if it can. `inference` has
// what is known of its inputs and results.
std::optional<std::string> WhyNotIn(const Node& node, const Inference& inference, int64_t from, int64_t to);

}  // namespace untwist::internal
