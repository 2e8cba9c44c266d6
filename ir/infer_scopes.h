// Shape inference that also keeps what it finds inside the bodies of control flow.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/model.h"
#include "ir/value.h"

namespace untwist::internal {

// The values that one graph defines. In a body, they are what holds of every run.
struct InferredScope {
  absl::flat_hash_map<std::string, Value> values;

  // The symbols from this id on belong to one run of the body. Those below are of the graphs around it.
  int first_symbol = 0;

  // By the index of a node and the name of its attribute.
  absl::flat_hash_map<std::pair<int, std::string>, std::unique_ptr<InferredScope>> bodies;

  // Null if the body never runs, cannot run, or belongs to no control flow that we know.
  const InferredScope* BodyOf(int node, const std::string& attribute) const {
    const auto found = bodies.find(std::pair(node, attribute));
    return found != bodies.end() ? found->second.get() : nullptr;
  }
};

// As `Infer`, for the main graph and the bodies within it.
absl::StatusOr<InferredScope> InferScopes(const Model& model);

}  // namespace untwist::internal
