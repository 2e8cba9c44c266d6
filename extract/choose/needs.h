// Which families no graph can do without. Knowing that makes a choice narrower, and a bound tighter.
#pragma once

#include <vector>

#include "extract/choose/families.h"

namespace untwist::internal {

class Needs {
 public:
  // For graphs of `Family::producers` alone, or with `counts_cyclic` for all graphs. `families` must outlive this.
  Needs(const Families& families, bool counts_cyclic);

  // True only if every such graph has the family.
  bool IsNeeded(int family) const { return is_needed_[family]; }

  // True only if `producer` reads what cannot be had before `family` is. So it is with Neg(y) for x, where y = Neg(x)
  // has no other producer.
  bool IsCircular(int family, const Producer& producer) const;

 private:
  std::vector<int> CommonNeeds(int family, bool counts_cyclic) const;

  const Families& families_;
  std::vector<std::vector<int>> before_;  // By family, ascending: some of those that must be had before it.
  std::vector<bool> is_needed_;
};

}  // namespace untwist::internal
