// Keeps track of the branches that no run has taken, so that they can be forced.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "ir/run.h"

namespace untwist::internal {

// For some Ifs, whether they take their first branch.
using Forcing = std::map<std::string, bool>;

class Branches {
 public:
  struct Untaken {
    std::string text;  // For messages.
    Forcing forcing;   // Under which it is taken.
    bool is_in_both;   // Whether both graphs have the If, so that it can be forced.
  };

  // Serves RunHooks::branch in graph `side`, 0 or 1.
  bool Take(const RunningNode& running, bool condition, int side, const Forcing& forcing);

  // A branch that the elements of an input can choose, and that is neither taken nor returned before.
  std::optional<Untaken> NextUntaken();

  // How many branches are untaken that only other sizes could choose.
  int CountUntakenBySize() const;

 private:
  struct If {
    std::string output;
    Forcing reached_under;
    bool varies = false;
    bool is_in[2] = {};
    bool is_taken[2] = {};  // By the condition.
  };

  std::map<std::string, If> ifs_;
};

}  // namespace untwist::internal
