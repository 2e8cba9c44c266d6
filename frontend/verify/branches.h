// Keeps track of the branches and Loop bodies that no run has taken, so that they can be forced.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ir/infer.h"
#include "ir/run.h"

namespace untwist::internal {

// For some Ifs and Loops, by a key that both graphs share, whether they take their first branch or enter their body.
using Forcing = std::map<std::string, bool>;

class Branches {
 public:
  // What an If or a Loop is known by: the first where both graphs have that, else the second.
  struct Names {
    std::string whole;
    std::string brief;
  };

  // An If or a Loop of the first graph.
  struct Fork {
    Names names;
    bool is_loop = false;
    bool varies = false;    // Whether the elements of an input can choose its course.
    bool is_taken[2] = {};  // By the condition.
    int trial = 0;          // The first that reached it.
  };

  // By key and first output. Nodes with one key are forced together, but each has its own branches to take.
  using Id = std::pair<std::string, std::string>;
  using Forks = std::map<Id, Fork>;

  struct Untaken {
    Id id;
    bool condition;    // Under which it is taken.
    int trial;         // One that reaches it.
    std::string text;  // For messages.
    Names names;
  };

  // `inference`, which is of `first`, must outlive this.
  Branches(const Model& first, const Inference& inference, const Model& second);

  // Serves RunHooks::branch, and adds to `reached` if that is set.
  bool Take(const RunningNode& running, bool condition, const Forcing& forcing, Forks* reached) const;

  // Takes note of a trial that counts. Whether it was the first to reach a fork.
  bool Add(const Forks& reached, int trial);

  // The branches that the elements of an input can choose, and that are neither taken nor settled.
  std::vector<Untaken> AllUntaken() const;
  bool IsUntaken(const Untaken& branch) const { return !forks_.at(branch.id).is_taken[branch.condition ? 1 : 0]; }
  void Settle(const Untaken& branch) { forks_.at(branch.id).is_taken[branch.condition ? 1 : 0] = true; }

  // Whether the second graph has the node too.
  bool IsInBoth(const Names& names) const;

  // How many branches are untaken that only other sizes could choose.
  int CountUntakenBySize() const;

 private:
  const std::string& KeyOf(const Names& names) const;

  const Inference& inference_;
  std::set<std::string> shared_;        // The whole names that both graphs have.
  std::map<std::string, int> missing_;  // By key: how many more nodes the first graph has than the second.
  Forks forks_;
};

}  // namespace untwist::internal
