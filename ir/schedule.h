// The order in which the nodes of a graph can run.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/graph.h"

namespace untwist::internal {

struct Schedule {
  // The indices of the nodes. Of those that are ready, the first in the file comes first.
  std::vector<int> order;

  // For each node, whether an output or an annotation of the graph depends on it.
  std::vector<bool> live;

  // For each node, the values that it or its subgraphs read.
  std::vector<std::vector<std::string>> reads;
};

// An error names a value that is defined twice or not at all, or a node on a cycle. A `nested` graph takes the values
// that it does not define from the graphs around it.
absl::StatusOr<Schedule> ScheduleOf(const Graph& graph, bool nested);

}  // namespace untwist::internal
