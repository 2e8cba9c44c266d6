// A lower bound by dual ascent.
//
// A *cut* is a set of nodes of which every answer has one: those that enter a zone of classes around a root from
// outside it. Each cut in turn pays the least cost that its nodes have left, and takes that off them all.
#pragma once

#include <vector>

#include "extract/dag/budget.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// Every answer costs at least `value`, plus what its nodes have left.
struct Bound {
  double value = 0;
  std::vector<double> left;     // By node.
  std::vector<double> heights;  // By class: the cost of its dearest path.
};

// Every class must be derivable.
Bound Ascend(const Instance& instance, Budget& budget);

// By node: the least that a choice with it can cost.
std::vector<double> BoundsWith(const Instance& instance, const Bound& bound);

}  // namespace untwist::dag::internal
