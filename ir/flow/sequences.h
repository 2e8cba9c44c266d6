// Reads the elements of sequences straight from the tensors that they were built of.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "ir/flow/splicer.h"
#include "ir/infer.h"

namespace untwist::internal {

// `Follow` and `Resolve` must get the nodes of a graph in an order in which they can run.
class Sequences {
 public:
  // `inference` and `out` must outlive this.
  Sequences(const Graph& graph, const Inference& inference, Splicer& out);

  // Takes note of the sequence that `node` builds, if its elements can be told.
  void Follow(const Node& node);

  // If `node` reads a known sequence at known positions, adds nodes that do without it, and returns true.
  bool Resolve(const Node& node);

  // Null unless `name` is a known sequence.
  const Names* ElementsOf(const std::string& name) const;

 private:
  bool Is(const Node& node, absl::string_view op) const;
  std::optional<Ints> IntegersOf(const std::string& name) const;
  std::optional<int64_t> PositionOf(const Node& node, size_t input, int64_t length, int64_t last) const;
  std::optional<Names> Edited(const Node& node) const;
  std::optional<Ints> LengthsOfParts(const Node& node) const;
  std::optional<Names> AddSplit(const Node& node);

  const Inference& inference_;
  Splicer& out_;
  absl::flat_hash_map<std::string, Names> elements_;
  absl::flat_hash_set<std::string> needed_whole_;  // The values that are used in a way that `Resolve` cannot replace.
};

}  // namespace untwist::internal
