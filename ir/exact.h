// The floats whose arithmetic must stay as it is written, since rounding them otherwise is no small error.
//
// ceil((n - 1024) / 320 + 1) counts frames exactly, and ceil(n * (1 / 320) - 2.2) does not. In log(p / 2 + 0.5 + 1e-8),
// adding the constants first loses what keeps the result finite.
#pragma once

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "ir/graph.h"
#include "ir/infer.h"

namespace untwist::internal {

// The float results that lead straight into an operator with a step or a pole, such as Floor, a comparison or Log, or
// into one that may hide such an operator. Straight means through no sum, such as a MatMul or a Softmax. The outputs
// of a body count as such, since the graph around it is not seen. Values that compute the same are all in it, or none.
absl::flat_hash_set<std::string> ExactValues(const Graph& graph, const Inference& inference, int64_t opset,
                                             bool is_body);

}  // namespace untwist::internal
