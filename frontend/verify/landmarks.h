// The values and sizes at which graphs change their course, which random samples would miss.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// In `Ceil((x - 1024) / 320)` the landmarks of x are 1024, 1344, 1664 and so on. In `Clip(2 * x, 0, 6)` they are 0
// and 3.
struct Landmarks {
  absl::flat_hash_map<std::string, std::set<double>> values;  // By the name of an input.
  std::set<int64_t> sizes;
  double largest_bound = 0;  // The largest magnitude that any float is compared with or clipped to.

  // Where a weight of one graph differs from its namesake in the other in a few rows only: the first and last of them.
  std::set<int64_t> rows;
};

Landmarks FindLandmarks(const Model& first, const Inference& first_inference, const Model& second,
                        const Inference& second_inference);

// The tensors that the graphs of `model` store, at any depth, by name.
absl::flat_hash_map<std::string, Tensor> StoredTensors(const Model& model);

// The nodes of `graph` and of the graphs inside it, each before those whose results it reads.
std::vector<const Node*> NodesBackwards(const Graph& graph);

// Whether the results of `node` hold elements of input `port` as they are.
bool KeepsElements(const Node& node, size_t port);

// Whether `node` keeps each element or puts a bound in its place.
bool Clamps(const Node& node);

}  // namespace untwist::internal
