// Applies a rewrite of whole models to the bodies of control flow.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// `model` with each body of an If, Loop or Scan in its main graph replaced by what `rewrite` makes of it, given it as a
// model. Each of the two returns nothing if it changes nothing. A captured constant is an input of that model, unless
// it is tiny or nothing else reads it, so that no weight comes to be stored twice.
std::optional<Model> RewriteBodies(const Model& model, const Inference& inference,
                                   absl::FunctionRef<std::optional<Model>(const Model& body)> rewrite);

}  // namespace untwist::internal
