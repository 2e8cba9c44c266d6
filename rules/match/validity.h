// Whether the right side of a user's rule may stand where the left does.
#pragma once

#include "ir/graph.h"
#include "rules/match/expression.h"

namespace untwist::internal {

// Inference trusts a graph to be valid, which only the left side is known to be. So at a few sizes of each symbol,
// wherever `left` has a shape, `right` must have the same, through forms and types that its operators are known to
// take.
bool IsValidWherever(const Graph& right, const Graph& left, const TensorEGraph& egraph, const Bindings& bindings);

}  // namespace untwist::internal
