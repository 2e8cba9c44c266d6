// How a node differs from its counterpart, in words.
#pragma once

#include <string>
#include <vector>

#include "ir/infer.h"

namespace untwist::internal {

// "axes: [1,2] -> [2,3]", and so on. None if the two have the same operator, attributes, shapes and weights.
std::vector<std::string> DifferencesOf(const Node& old, const Inference& before, const Node& node,
                                       const Inference& after);

// "[1,2]", or "12 nodes" for a graph.
std::string TextOf(const Attribute::Value& value);

}  // namespace untwist::internal
