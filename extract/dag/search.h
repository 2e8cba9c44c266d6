// Branch and bound, which shrinks and splits the instance again after each decision.
#pragma once

#include <optional>

#include "extract/dag/budget.h"
#include "extract/dag/draft.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// Two costs that differ by less than `slack` count as equal. Where all costs are whole, that is almost 1.
struct Search {
  struct Outcome {
    std::optional<Nodes> answer;  // A set that derives the roots, if one under the ceiling was found.
    double cost;                  // Of the answer, or else the ceiling.
    double bound;                 // Nothing is cheaper. It equals `cost` if the search came to its end.
  };

  // These look for answers that are cheaper than `ceiling`, until the budget's stage is over.
  Outcome Solve(const Instance& part, double ceiling);  // Every class must be derivable.
  Outcome Solve(Draft draft, double ceiling);           // The answer is in the nodes of the draft's original.

  Budget& budget;
  double slack;
  int depth = 0;
};

}  // namespace untwist::dag::internal
