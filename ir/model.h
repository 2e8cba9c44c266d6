// A graph, with what is needed to understand its operators.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace untwist::internal {

struct OpsetImport {
  std::string domain;
  int64_t version = 0;
  Extras extras;
};

struct Model {
  Graph graph;
  int64_t ir_version = 8;
  std::vector<OpsetImport> opsets;

  // Whether the file describes training steps. They name the graph's values and update its constants.
  bool has_training = false;

  Extras extras;

  // The version of the standard operators, or 0 if the model imports none.
  int64_t opset() const {
    for (const OpsetImport& entry : opsets) {
      if (entry.domain.empty() || entry.domain == "ai.onnx") return entry.version;
    }
    return 0;
  }
};

}  // namespace untwist::internal
