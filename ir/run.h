// Runs a whole graph with the evaluator.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "ir/datum.h"
#include "ir/model.h"

namespace untwist::internal {

using Feeds = absl::flat_hash_map<std::string, Tensor>;

// The graph's outputs, in order. An input that is not fed takes its default. Invalid if the graph cannot run on these
// inputs, and Unimplemented if the evaluator cannot run it.
absl::StatusOr<std::vector<Tensor>> RunModel(const Model& model, const Feeds& feeds);

// A node that is about to run.
struct RunningNode {
  const Node& node;
  const Graph& graph;
  int64_t opset;
  const Data& inputs;
  int64_t held_bytes;  // Of the results so far that a node has yet to read.
};

struct RunHooks {
  // The results of a node that the evaluator cannot compute, such as an unknown or random one. It has no subgraph.
  std::function<absl::StatusOr<std::vector<Tensor>>(const RunningNode& running)> stand_in;

  // Whether an If with this condition takes its first branch, or a Loop enters its body. A Loop that does so against
  // the condition runs once.
  std::function<bool(const RunningNode& running, bool condition)> branch;

  // Called around each operator on tensors. An error ends the run, and `after` may change the results.
  std::function<absl::Status(const RunningNode& running)> before;
  std::function<void(const RunningNode& running, Data& results)> after;
};

// Likewise, for inputs and outputs of any kind.
absl::StatusOr<Data> RunModel(const Model& model, const absl::flat_hash_map<std::string, Datum>& feeds,
                              const RunHooks& hooks);

}  // namespace untwist::internal
