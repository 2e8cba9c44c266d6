// Search in a large neighbourhood: a region of a choice is solved again while the rest stays.
#pragma once

#include <random>

#include "extract/dag/instance.h"
#include "extract/dag/search.h"

namespace untwist::dag::internal {

class Regions {
 public:
  // Tries one region, in a stage of its own, and leaves in `choice` one that costs no more.
  void Try(const Instance& part, Search& search, Nodes& choice);

 private:
  std::mt19937 random_;
  double size_ = 8;  // In needed classes. It grows while regions are solved to the end, and shrinks when they are not.
};

}  // namespace untwist::dag::internal
