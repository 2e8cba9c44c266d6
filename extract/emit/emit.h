// Writes a plan, with its shapes chosen, as a graph.
#pragma once

#include "absl/status/statusor.h"
#include "extract/choose/shapes.h"
#include "ir/model.h"

namespace untwist::internal {

// `input` with the nodes and constants of the plan. A value that `input` had keeps its name. `names` gets the
// name of each buffer in each shape in which it is written.
absl::StatusOr<Model> Emit(const Model& input, const Inference& inference, const Origins& origins, const Plan& plan,
                           const std::vector<StepForm>& forms, const Reshaper& reshaper,
                           absl::flat_hash_map<std::pair<int, Shape>, std::string>& names);

}  // namespace untwist::internal
