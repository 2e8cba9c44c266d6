// Changes the layout in which a model takes an input or gives an output.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

// `layouts` is as in "NCHW:NHWC": a letter for each axis as the model has them, and the same letters in the order
// wanted. The value keeps its name, and a Transpose leads to or from the graph as it was.
absl::StatusOr<Model> WithInputLayout(Model model, const std::string& name, const std::string& layouts);
absl::StatusOr<Model> WithOutputLayout(Model model, const std::string& name, const std::string& layouts);

// "NCHW:NHWC" for [0,2,3,1], and "ABC:BAC" where there are no usual letters.
std::string SpellLayouts(const Ints& perm);

}  // namespace untwist::internal
