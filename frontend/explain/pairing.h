// What became of each node of the input, and where each node of the result came from.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "frontend/driver/workload.h"
#include "frontend/explain/wiring.h"
#include "ir/flow/body.h"

namespace untwist::internal {

class Lineage;

struct Fate {
  enum class Kind {
    kUnused,       // No output needs it.
    kPaired,       // `other` is its counterpart.
    kFolded,       // `other` does its work too.
    kPrecomputed,  // Its result is a constant, which `other` reads or has taken in.
    kSizes,        // It is arithmetic on sizes, for `other`.
    kNeedless,     // It only passed on or rearranged the result of `other`.
    kRepeated,     // `other` computes the same.
    kAdded,        // Of the result: it stands where `other` did.
  };

  Kind kind = Kind::kUnused;
  int other = kNoNode;                   // In the other graph.
  std::string rule;                      // The one that did most for the change, if that is known.
  std::vector<std::string> differences;  // From its counterpart.
};

// A graph of the input beside the same graph of the result.
struct PairedGraphs {
  // What a node is for.
  enum class Role { kComputing, kView, kConstant, kSizes };

  // Each list has an entry for each node.
  struct Side : Body {
    std::vector<Effort> efforts;
    std::vector<Role> roles;
    std::vector<Fate> fates;
  };

  Side before;
  Side after;

  // Of a body: the pairing that has its node, the index of that node in the result, and the attribute.
  int parent = -1;
  int owner = kNoNode;
  std::string attribute;
};

// Whether the node is a view in any graph, and not only because a rule found that it changes nothing.
bool Rearranges(const Node& node);

// The main graph, and then the bodies of the nodes that are paired, outer ones first.
absl::StatusOr<std::vector<PairedGraphs>> Pair(const Model& input, const Model& result, Lineage& lineage,
                                               const CostModel& costs);

}  // namespace untwist::internal
