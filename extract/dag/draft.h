// An instance that is being edited, whose nodes each stand for some nodes of the original.
#pragma once

#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// Sets of nodes of an instance. Each node is the set of itself, under its own index.
class Origins {
 public:
  explicit Origins(int nodes) : nodes_(nodes) {}

  int Join(int a, int b) {
    joins_.emplace_back(a, b);
    return nodes_ + static_cast<int>(joins_.size()) - 1;
  }

  Nodes Expand(std::vector<int> sets) const;

 private:
  int nodes_;
  std::vector<std::pair<int, int>> joins_;
};

struct Draft {
  struct Node {
    double cost;
    int origin;
    absl::InlinedVector<int, 5> children;  // Ascending.
  };

  // The nodes of `original` for which `keeps` holds.
  Draft(const Instance& original, const std::vector<bool>& keeps, std::vector<int> roots);

  // Drops the classes that no root reaches, and numbers the others anew. The result has the draft's nodes, in order.
  Instance Compact();

  std::vector<std::vector<Node>> classes;
  std::vector<int> roots;
  Origins origins;
  std::vector<int> taken;  // Origins that are part of every answer.
  double paid = 0;         // What every answer costs on top of its nodes.
};

}  // namespace untwist::dag::internal
