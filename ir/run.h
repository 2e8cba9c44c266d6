// Runs a whole graph with the evaluator.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

using Feeds = absl::flat_hash_map<std::string, Tensor>;

// The graph's outputs, in order. An input that is not fed takes its default.
absl::StatusOr<std::vector<Tensor>> RunModel(const Model& model, const Feeds& feeds);

}  // namespace untwist::internal
