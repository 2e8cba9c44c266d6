// The body of an If, Loop or Scan as a model of its own, and back.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "ir/infer.h"
#include "ir/model.h"
#include "ir/names.h"

namespace untwist::internal {

struct Body {
  Model model;
  Inference inference;
};

// `graph`, an attribute of `node` in the main graph of `outer`, with what it captures as further inputs, or as
// constants where they are and `is_lent` agrees. Only shapes that hold in every run are declared. Unimplemented if
// `node` is no control flow that we know, and Invalid if `graph` cannot run.
absl::StatusOr<Body> Detach(const Model& outer, const Inference& inference, const Node& node, const GraphPtr& graph,
                            absl::FunctionRef<bool(const std::string& name, const Tensor& tensor)> is_lent);

// Invalid if a body in `model`, at any depth, cannot run on the shapes that it gets.
absl::Status CheckBodies(const Model& model, const Inference& inference);

// `original` with the contents of `rewritten`, which computes the same as the graph that `Detach` made of it. Lent
// constants that it still has are captured again. `names` is of the main graph of `outer`. Null if the opset cannot
// spell the result.
GraphPtr Attach(const Model& outer, const GraphPtr& original, Graph rewritten, NamePool& names);

}  // namespace untwist::internal
