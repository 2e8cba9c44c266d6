// The rules. Each states an equality; which side is better is the extractor's affair.
#pragma once

#include <memory>
#include <vector>

#include "egraph/rule.h"
#include "rules/tensor_egraph.h"

namespace untwist::internal {

// A rule may remember what it has matched, so it serves one run on one e-graph.
using Rule = egraph::Rule<TensorEGraph>;
using Actions = std::vector<Rule::Action>;

// view(view(x, a), b) = view(x, a then b)
Rule ComposeViews();

// The most layouts that motion gives one family, beyond which `x + transpose(x)` would try every permutation.
struct LayoutCap {
  int most = 16;
  bool was_reached = false;
};

// view(op(x, y), l) = op'(view(x, l'), view(y, l'')), for any port's layout and any operator with a signature.
// `cap` must outlive the rule.
Rule MoveViews(LayoutCap& cap);

// op(constant, ...) = constant
Rule FoldConstants();

// op(x) = x, for a Cast to the same type, a Slice of everything, and their like.
Rule DropIdentities();

// clip(clip(x, a, b), c, d) = clip(x, clip(a, c, d), clip(b, c, d))
Rule MergeClips();

// (x * a + b) * c + d = x * (a * c) + (b * c + d), for constants a, b, c and d, of which any may be missing.
Rule FuseArithmetic();

// relu(x * a + b) * c = relu(x * (a * c) + b * c)  and  relu(x * c) * a + b = relu(x) * (c * a) + b, where c > 0.
Rule FuseAcrossRelu();

// All of the above.
std::vector<Rule> AllRules(LayoutCap& cap);

}  // namespace untwist::internal
