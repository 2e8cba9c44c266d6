// What a user's operator computes, as `Node::meaning` holds it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "ir/graph.h"

namespace untwist::internal {

// A meaning keeps the opset that it was written in, whatever becomes of the model's. It is named by that opset.
inline GraphPtr MeaningIn(int64_t opset, Graph graph) {
  graph.name = std::to_string(opset);
  return std::make_shared<const Graph>(std::move(graph));
}

inline int64_t OpsetOfMeaning(const Graph& meaning) { return std::stoll(meaning.name); }

}  // namespace untwist::internal
