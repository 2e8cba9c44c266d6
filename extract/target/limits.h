// Whether nodes keep within the limits of a target.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "extract/target/target.h"
#include "ir/infer.h"
#include "ir/operation.h"

namespace untwist::internal {

// What the extractor pays for a node that breaks a limit. It is finite, so that where no graph keeps within the limits,
// the cheapest has only the nodes that are in the way.
inline constexpr double kPriceOfBreach = 1e15;

// Which limit the node breaks, if any. `types` are those of its ports.
std::optional<std::string> BreachOf(const Target& target, const Spelling& spelling, absl::Span<const DataType> types);

struct Breach {
  std::string cause;
  std::string op;     // Empty for an input or output of the graph.
  std::string value;  // That input or output, or the first result of the node.
};

// Those of the inputs and outputs, which no rewrite can mend.
std::vector<Breach> BreachesOfInterface(const Target& target, const Model& model, const Inference& inference);

// Those of the nodes, in bodies and functions too.
std::vector<Breach> BreachesOfNodes(const Target& target, const Model& model, const Inference& inference);

}  // namespace untwist::internal
