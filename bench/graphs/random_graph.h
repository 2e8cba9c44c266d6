// Seeded random graphs, full of transposes and reshapes.
#pragma once

#include <cstdint>
#include <string>

namespace untwist::internal {

struct RandomGraphOptions {
  int nodes = 12;
  bool symbolic = false;  // Whether the first size of the input is the symbol N.
  int scale = 1;          // Multiplies the sizes of the input.
};

// A graph that runs on float32 inputs, in the syntax of text_graph.h. Its operators are continuous, so that another
// rounding on the way changes the outputs only a little. A seed gives the same graph everywhere.
std::string RandomGraph(uint32_t seed, const RandomGraphOptions& options = {});

}  // namespace untwist::internal
