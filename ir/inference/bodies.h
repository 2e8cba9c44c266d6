// Infers the results of If, Loop and Scan from their bodies.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "ir/control.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// The outputs of `body`, one for each, on these inputs. Nothing is known of them if it cannot run. A size that only the
// body has a symbol for is Unknown.
using InferBody = absl::FunctionRef<Values(const Graph& body, const Values& inputs)>;

// What holds of the results whichever branch is taken, and however often a body runs. Nothing unless `call` is control
// flow that we know.
std::optional<Values> InferControlFlow(const Call& call, InferBody infer_body, TensorLookup tensor_of);

}  // namespace untwist::internal
