// Keeps track of the branches and Loop bodies that no run has taken, so that they can be forced.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "ir/run.h"

namespace untwist::internal {

// For some Ifs and Loops, by a key that both graphs share, whether they take their first branch or enter their body.
using Forcing = std::map<std::string, bool>;

class Branches {
 public:
  struct Untaken {
    std::string text;  // For messages.
    Forcing forcing;   // Under which it is taken.
    bool is_in_both;   // Whether both graphs have the node, so that it can be forced.
  };

  // Serves RunHooks::branch in graph `side`, 0 or 1.
  bool Take(const RunningNode& running, bool condition, int side, const Forcing& forcing);

  // A branch that the elements of an input can choose, and that is neither taken nor returned before.
  std::optional<Untaken> NextUntaken();

  // How many branches are untaken that only other sizes could choose.
  int CountUntakenBySize() const;

 private:
  struct Fork {
    bool is_loop;
    Forcing reached_under;
    bool varies = false;
    bool is_taken[2] = {};  // By the condition.
  };

  // By key and first output. Nodes with one key are forced together, but each has its own branches to take.
  std::map<std::pair<std::string, std::string>, Fork> forks_;
  std::set<std::string> keys_[2];  // Of each graph.
};

}  // namespace untwist::internal
