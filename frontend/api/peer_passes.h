// The passes of onnxsim and onnxslim, and what does their work here.
#pragma once

#include "absl/strings/string_view.h"

namespace untwist::internal {

struct PeerPass {
  enum Work {
    kByRules,
    kByAllButFolding,
    kSharesConstants,
    kAlwaysDone,  // It comes with putting a graph into an e-graph and taking it out.
  };

  absl::string_view names;  // Of the passes that do the same, with spaces between.
  absl::string_view rules;  // Likewise. None where untwist does no such work.
  Work work = kByRules;
};

// Null if neither tool has such a pass.
const PeerPass* FindPeerPass(absl::string_view name);

}  // namespace untwist::internal
