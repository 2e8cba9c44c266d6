// Fixes sizes that a model leaves open.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

struct FixedSizes {
  static constexpr int64_t kAsItIs = -1;  // In a shape, it keeps the size of that axis.

  std::vector<std::pair<std::string, Ints>> shapes;   // By the name of an input.
  std::vector<std::pair<std::string, int64_t>> dims;  // By the name that inputs give to a size.

  bool empty() const { return shapes.empty() && dims.empty(); }
};

// Reads `shapes` such as "x:1,3,224,224" and `dims` such as "batch=1". A name ends at the last colon or equals sign.
absl::StatusOr<FixedSizes> ParseFixedSizes(const std::vector<std::string>& shapes,
                                           const std::vector<std::string>& dims);

// `model` with these sizes in its inputs, and those that follow in its other declarations. A shape comes before a
// name. It also fixes the sizes of other inputs that the graph ties to its own, and both fix a size whose name is an
// expression of theirs. An error names what is unknown or clashes, or the node that cannot run at these sizes.
absl::StatusOr<Model> WithFixedSizes(Model model, const FixedSizes& sizes);

}  // namespace untwist::internal
