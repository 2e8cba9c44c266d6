// Finds the nodes that compute the same as an earlier one, so that sizes which depend on the data can be shared.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "ir/graph.h"
#include "ir/value.h"

namespace untwist::internal {

class Twins {
 public:
  // `values` must outlive this, and hold the operands of each node by the time that it is added.
  Twins(const absl::flat_hash_map<std::string, Value>& values, int64_t opset) : values_(values), opset_(opset) {}

  // Nodes come in an order in which they can run. No work is done until a name is asked for.
  void Add(const Node& node) { waiting_.push_back(&node); }

  // The first name that is known to have the value of `name`, of those that the nodes so far define.
  const std::string& FirstLike(const std::string& name);

 private:
  void Compare(const Node& node);
  const std::string& FirstSoFar(const std::string& name) const;
  const std::string& Canonical(const std::string& name);

  const absl::flat_hash_map<std::string, Value>& values_;
  int64_t opset_;
  std::vector<const Node*> waiting_;
  absl::flat_hash_map<absl::string_view, const std::string*> firsts_;
  absl::flat_hash_map<Tensor, const std::string*> constants_;

  // By operator and canonical operands.
  absl::flat_hash_map<std::vector<absl::string_view>, std::vector<const Node*>> nodes_;
};

}  // namespace untwist::internal
