// Writes what inference finds into a model's declarations, where viewers and converters look for it.
#pragma once

#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// `model` with value_info for each result of a node whose type is known, in bodies too. `inference` is of `model`,
// whose interface stays as it is. Nothing is added where true shapes would make a checker refuse the model: if an
// output is not as declared, a body cannot run, or the checker's own inference is wrong.
Model WithDeclaredValues(Model model, Inference inference);

// Likewise, and the outputs have the types and sizes that are inferred. Open sizes keep the names that they had. A
// model that cannot run, or that untwist leaves untouched, is returned as it is.
Model WithDeclaredOutputs(Model model);

}  // namespace untwist::internal
