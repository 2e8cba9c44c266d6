// What an e-graph asks of an analysis, which keeps a fact about each class.
//
//   struct MyAnalysis {
//     using Data = ...;
//
//     // The fact that one e-node gives. `id` is the node's class: either a new one, which has no data yet, or an
//     // existing one, when the node is made again because the data of a child has changed.
//     Data Make(const EGraph<Op, MyAnalysis>&, const Op&, absl::Span<const Id> children, Id id);
//
//     // Joins two facts about one class, after a union or a repeated Make. It must stop reporting changes in the end.
//     Merged Merge(Data& into, Data from);
//
//     // Optional. Called after a class is created or a Merge reports a change, before the outermost Add, Union or
//     // Rebuild returns. It may call Add, Union and Prune; the calls of Modify that those cause are queued.
//     void Modify(EGraph<Op, MyAnalysis>&, Id);
//   };
#pragma once

#include <optional>
#include <utility>

#include "absl/types/span.h"
#include "egraph/id.h"

namespace untwist::egraph {

// Whether the result of a Merge differs from each of its operands. Reporting a change too many is safe for `from`.
struct Merged {
  bool into_changed = false;
  bool from_changed = false;
};

// The Merge of a fact that is either unknown or the same wherever it is known, such as the value of a constant.
template <typename T>
Merged MergeKnown(std::optional<T>& into, std::optional<T> from) {
  const Merged merged = {!into && from, into && !from};
  if (!into) into = std::move(from);
  return merged;
}

// The analysis that knows nothing.
struct NoAnalysis {
  struct Data {};

  template <typename G, typename Op>
  Data Make(const G& /*egraph*/, const Op& /*op*/, absl::Span<const Id> /*children*/, Id /*id*/) {
    return {};
  }

  Merged Merge(Data& /*into*/, Data /*from*/) { return {}; }
};

}  // namespace untwist::egraph
