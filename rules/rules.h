// The rules. Each states an equality; which side is better is the extractor's affair.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "egraph/rule.h"
#include "rules/language/tensor_egraph.h"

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

  // Whether motion tries every place for the axes that a port lacks, or only the likeliest.
  bool tries_every_place = true;
};

// view(op(x, y), l) = op'(view(x, l'), view(y, l'')), for any port's layout and any operator with a signature.
// `cap` must outlive the rule.
Rule MoveViews(LayoutCap& cap, bool may_reorder_sums = true);

// op(constant, ...) = constant
Rule FoldConstants();

// op(x) = x, for a Cast to the same type, a Slice of everything, and their like.
Rule DropIdentities();

// x * 1 = x / 1 = x - 0 = and(x, true) = or(x, false) = where(true, x, y) = where(false, y, x) = x
Rule DropNeutrals();

// not(not(x)) = neg(neg(x)) = quantize(dequantize(x, s, z), s, z) = x,  and  relu(relu(x)) = relu(x), as for abs.
Rule DropRoundTrips();

// cast(cast(x, a), b) = cast(x, b), where a holds every value of x's type.
Rule MergeCasts();

// op(expand(x), y) = op(x, y), where op broadcasts and y has the axes that are repeated.
Rule DropExpands();

// x[i][j] = x[i[j]],  concat(x[i], x[j]) = x[concat(i, j)],  and  concat(x, y)[i] = x[i] where i stays within x.
// x[i] is a Slice, a part of a Split, or a Gather with constant indices; on the right it may also be a View.
Rule MergeSelections();

// concat(concat(x, y), z) = concat(x, y, z)
Rule MergeConcats();

// concat(x, empty, y) = concat(x, y)
Rule DropEmptyParts();

// f(x @ w, b)[:, i] = f(x @ w[:, i], b[i]), for constants w and b and elementwise f. Likewise for a Conv's channels.
Rule SplitWeights();

// einsum(x) = view(x)  and  einsum(x, y) = view(view(x) @ view(y))
Rule LowerEinsums();

// clip(clip(x, a, b), c, d) = clip(x, clip(a, c, d), clip(b, c, d)), where one of the two may be a Relu.
Rule MergeClips();

// (x * a + b) * c + d = x * (a * c) + (b * c + d), for constants a, b, c and d, of which any may be missing.
Rule FuseArithmetic();

// relu(x * a + b) * c = relu(x * (a * c) + b * c)  and  relu(x * c) * a + b = relu(x) * (c * a) + b, where c > 0.
Rule FuseAcrossRelu();

// linear(x, w, b) * s + t = linear(x, w * s, b * s + t), for a Conv, ConvTranspose, MatMul, Gemm or LayerNormalization
// and constants that vary only by channel. A MatMul with a bias is a Gemm.
Rule FoldIntoResults();

// conv(x * s + t, w, b) = conv(x, w * s, b + conv(t, w)), where t is 0 or the Conv does not pad.
Rule FoldIntoConvInputs();

// conv(pad(x, p, 0), pads=q) = conv(x, pads=p + q). Likewise for AveragePool, and for a MaxPool that the padding cannot
// win.
Rule FoldPads();

// batchnorm(x) = x * s + t, for constant statistics.
Rule SpellOutBatchNorm();

// x * s + t = batchnorm(x), where a Conv reads it through a Relu.
Rule FuseBatchNorm();

// conv(x, w, b) = view(gemm(view(x), w, b)), for a kernel of one position.
Rule PointwiseConvAsGemm();

// gathernd(x, i) = gather(x, i), where each index has one coordinate.
Rule GatherNdAsGather();

// matmul(x, y) = gemm(x, y), where y is one matrix. Motion then finds Gemm's flags.
Rule MatMulAsGemm();

// x * (1 + erf(x / sqrt(2))) / 2 = gelu(x), and likewise with tanh.
Rule FuseGelu();

// x * clip(x + 3, 0, 6) / 6 = hardswish(x)
Rule FuseHardSwish();

// (x - mean(x)) / sqrt(mean((x - mean(x))^2) + e) = layernorm(x)
Rule FuseLayerNorm();

// The rules that do the same arithmetic on the same numbers, in the same order.
std::vector<Rule> ExactRules(LayoutCap& cap);

// All of the above.
std::vector<Rule> AllRules(LayoutCap& cap);

// Their names.
std::set<std::string> RuleNames();

}  // namespace untwist::internal
