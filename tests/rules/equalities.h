// Checks all that the rules claim of a graph, and not only what one cost model chooses.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "frontend/driver/optimize.h"

namespace untwist::internal {

// Saturates `model`, evaluates every e-node at several sizes, and expects those of a class to agree. Returns how many
// e-nodes it compared with another.
int ExpectEqualClasses(const Model& model, const Options& options = {});

// Seeded prices under which odd choices are cheap, and some operators of `model` are dear.
CostModel RandomCosts(uint32_t seed, const Model& model);

// Whether the rule of this name changes the e-graph. Also checks every class, and the results under several costs.
bool Fires(absl::string_view rule, const Model& model, const Options& options = {});
bool Fires(absl::string_view rule, absl::string_view text, const Options& options = {});

// The same answer alone, for a graph that the evaluator cannot run.
bool FiresUnchecked(absl::string_view rule, const Model& model);
bool FiresUnchecked(absl::string_view rule, absl::string_view text);

// How many matches the rule of this name acts on, to any effect or none. Also checks every class, where the graph runs.
int Matches(absl::string_view rule, const Model& model, Options options = {});
int Matches(absl::string_view rule, absl::string_view text, const Options& options = {});

}  // namespace untwist::internal
