// The orders in which other compilers run the passes that touch layout.
#pragma once

#include <string>
#include <vector>

#include "bench/passes/greedy/draft.h"

namespace untwist::internal {

using Pass = void (*)(Draft& draft);

struct Pipeline {
  // Passes that repeat until they change nothing, `rounds` times at most.
  struct Stage {
    std::vector<Pass> passes;
    int rounds = 1;
  };

  std::string name;
  std::vector<Stage> stages;
};

// glow-earlier, glow, xla, tvm, nnc and openvino.
const std::vector<Pipeline>& Pipelines();

// What an importer does before any pipeline: it settles static shapes, and drops no-ops and duplicates.
void Prepare(Draft& draft);

// Runs the stages on a prepared draft.
void RunPipeline(const Pipeline& pipeline, Draft& draft);

// The model after the same housekeeping again and a last folding of constants.
Model Finish(Draft draft);

}  // namespace untwist::internal
