// What to compute, and in which layouts. Shapes are still open.
#pragma once

#include <vector>

#include "rules/language/language.h"

namespace untwist::internal {

struct Plan {
  // A flat tensor that a step writes.
  struct Buffer {
    DataType type;
    Id eclass;  // kNoId between the steps of a layout that takes several.
    int step;
  };

  struct Step {
    Term term;                  // Never a kResult. The index of a kView means nothing.
    Layout layout;              // Of a kView.
    std::vector<Id> children;   // Of the e-node, which a kView may not have.
    std::vector<int> operands;  // Buffers.
    std::vector<int> results;
  };

  std::vector<Buffer> buffers;
  std::vector<Step> steps;  // In an order in which they can run.
  std::vector<int> roots;   // The buffer of each of `Source::roots`.

  const Step& StepOf(int buffer) const { return steps[buffers[buffer].step]; }
  bool IsConstant(int buffer) const { return StepOf(buffer).term.kind == Term::Kind::kConstant; }
};

}  // namespace untwist::internal
