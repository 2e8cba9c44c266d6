// Makes an instance smaller without changing its optimum, and splits it into independent parts.
#pragma once

#include <optional>
#include <vector>

#include "extract/dag/budget.h"
#include "extract/dag/draft.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

struct Shrunk {
  struct Part {
    Instance instance;         // Each of its classes can be derived.
    std::vector<int> origins;  // By node.
  };

  // The nodes of the original that an answer to each part stands for.
  Nodes Expand(const std::vector<Nodes>& answers) const;

  std::vector<Part> parts;  // The smallest first.
  double paid;              // What the original costs on top of the parts.
  Origins origins;
  std::vector<int> taken;
};

// Nothing if the roots cannot be derived.
std::optional<Shrunk> Shrink(Draft draft, Budget& budget);

}  // namespace untwist::dag::internal
