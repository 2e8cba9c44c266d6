// Writes a model in another opset.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// `model`, with its bodies, in the forms of `opset` and in the lowest IR version that will do. Both opsets must be
// known ones. A local function must mean the same in both, so inline them first. Unimplemented if that cannot be done,
// with a line for each node in the way.
absl::StatusOr<Model> ConvertOpset(const Model& model, const Inference& inference, int64_t opset);

// The standard operators that `opset` lacks, but for those that `model` has only in uses that can be converted.
std::set<std::string> OperatorsLackedBy(int64_t opset, const Model& model, const Inference& inference);

}  // namespace untwist::internal
