// Visiting all the graphs of a model alike: the main one, the bodies of functions, and the subgraphs of both.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "ir/model.h"

namespace untwist::internal {

// Where a graph is.
struct Whereabouts {
  const Function* function = nullptr;  // The one that it is in, if any.
  bool nested = false;                 // Whether it is an attribute of a node.

  bool is_main() const { return function == nullptr && !nested; }
  const std::vector<OpsetImport>& opsets(const Model& model) const {
    return function != nullptr ? function->opsets : model.opsets;
  }
};

// The body of a function is shown as a graph that has the function's name, and untyped inputs and outputs.
void VisitGraphs(const Model& model, absl::FunctionRef<void(const Graph&, Whereabouts)> visit);

// Edits inner graphs before those around them. Of a body only the nodes are kept. An error gains the path to its graph.
absl::Status EditGraphs(Model& model, absl::FunctionRef<absl::Status(Graph&, Whereabouts)> edit);

}  // namespace untwist::internal
