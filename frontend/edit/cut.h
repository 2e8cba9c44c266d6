// Cuts a part out of a graph.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/model.h"

namespace untwist::internal {

// An input or output names a value of the main graph, and may end in a type, as "boxes:fp16" does. A value of another
// type is then cast.
struct GraphCut {
  std::vector<std::string> inputs;          // They come first. Old inputs follow if they are still read.
  std::vector<std::string> outputs;         // They replace the old ones.
  std::vector<std::string> unused_outputs;  // They go.

  bool empty() const { return inputs.empty() && outputs.empty() && unused_outputs.empty(); }
};

// What of `model` computes the outputs from the inputs, which are declared with their inferred types and shapes. Inputs
// that nothing reads are dropped, unless only `unused_outputs` is given. An error names the value and the cause.
absl::StatusOr<Model> WithCut(Model model, const GraphCut& cut);

}  // namespace untwist::internal
