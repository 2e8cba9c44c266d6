// Runs the optimizer in a test, and checks unasked that the result computes what the input did.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "frontend/driver/optimize.h"
#include "ir/run.h"

namespace untwist::internal {

// Seeded inputs. Up to seed 3 each symbol has the size `seed`, and later a random one.
Feeds RandomFeeds(const Graph& graph, int seed);

// Floats may differ by rounding.
void ExpectClose(const Tensor& want, const Tensor& got);

// Compares both graphs on seeded inputs, with all symbols at 0, 1, 2 and 3 and at mixes of those, wherever `before`
// runs, which it must somewhere.
void ExpectSameValues(const Model& before, const Model& after);

// Checks the values, that the search saturated, and that the costs in the report are in order.
Optimized OptimizeChecked(const Model& model, const Options& options = {});

// The nodes of the result, as PrintNodes has them.
std::string OptimizedText(absl::string_view text, const Options& options = {});

// The operators of the result in alphabetical order, such as "Add Relu Transpose".
std::string OptimizedOps(const Model& model, const Options& options = {});
std::string OptimizedOps(absl::string_view text, const Options& options = {});

}  // namespace untwist::internal
