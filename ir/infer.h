// Shape inference over a whole graph.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/model.h"
#include "ir/value.h"

namespace untwist::internal {

struct Inference {
  // Every value that the main graph defines. No shape holds an Unknown: a size that cannot be expressed is a new
  // symbol, which first appears as a whole dimension of an output of the node that made it.
  absl::flat_hash_map<std::string, Value> values;

  // The indices of the nodes, in an order in which they can run, as near to the file's as that allows.
  std::vector<int> order;

  // For each node, whether an output or an annotation of the graph depends on it.
  std::vector<bool> live;

  Facts facts;
};

// Derives shapes from the graph's inputs, through functions, control flow and sequences. Two axes of inputs get one
// symbol only as `Ties` says, and declarations count only as `Hints` says. An error names the node and the cause: an
// undefined or doubly defined name, a cycle, or operands on which it cannot run.
absl::StatusOr<Inference> Infer(const Model& model);

// The form in which Infer gives a size. It equals `dim` wherever the graph runs, and shows that it is no Reshape's -1.
inline Dim AsSize(const Dim& dim) { return !dim.is_unknown() && dim.Lowest() < 0 ? Max(dim, 0) : dim; }

}  // namespace untwist::internal
