// Edits that keep the optimum. `instance` is what the draft last compacted to. Each returns whether it changed the
// draft.
#pragma once

#include "extract/dag/budget.h"
#include "extract/dag/draft.h"
#include "extract/dag/instance.h"

namespace untwist::dag::internal {

// Drops the nodes with a child that cannot be derived, and the edges to a class that can be derived for nothing.
bool DropUnderivable(const Instance& instance, Draft& draft, Budget& budget);

// Drops a node that needs its own class, and an edge to a class that another child needs. What a root needs becomes a
// root. Every class must be derivable.
bool DropImplied(const Instance& instance, Draft& draft, Budget& budget);

// A root is derived anyway. So the least that it costs is paid now, and edges to it matter only on a cycle.
bool FreeRoots(const Instance& instance, Draft& draft, Budget& budget);

// Eliminates a class by multiplying it into its users, where they cannot pay for it twice and the product is small.
bool Inline(const Instance& instance, Draft& draft, Budget& budget);

// Drops a node if another of its class is no dearer even with the trees of the children that it alone has.
bool DropDominated(const Instance& instance, Draft& draft, Budget& budget);

}  // namespace untwist::dag::internal
