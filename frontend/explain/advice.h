// Tries the options that might remove the Transposes that remain.
#pragma once

#include <vector>

#include "frontend/driver/optimize.h"
#include "frontend/explain/explanation.h"

namespace untwist::internal {

// Targets that fuse attention, and then layouts of the interface, best first. `optimized` came from `input`.
std::vector<Advice> Advise(const Model& input, const Optimized& optimized, const std::vector<Remaining>& remaining,
                           const Options& options);

}  // namespace untwist::internal
