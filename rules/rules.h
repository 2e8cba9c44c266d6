// The rules. Each states an equality; which side is better is the extractor's affair.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "rules/language/build.h"

namespace untwist::internal {

// Most rules are equations: see equations.h. These are procedures.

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

// op(expand(x), y) = expand(op(x, y)), for an Expand, a Tile or a ConstantOfShape along free axes. Where op broadcasts
// and y has the axes that are repeated, no Expand remains.
Rule DropExpands();

// lstm(x, w, r, h = zeros, c = zeros) = lstm(x, w, r), and likewise for RNN and GRU.
Rule DropZeroStates();

// op(x, y)[i] = op(x[i], y[i]), along a free axis of op or the queries of an Attention, where only parts of op are
// read.
Rule MoveSelections();

// x[a:b, :][:, c:d] = x[a:b, c:d], at symbolic sizes.
Rule MergeCrops();

// x[range(a, b)] = x[a:b], where a is not negative.
Rule SliceRanges();

// ((x * a) @ (y * b)) * c = (x * s) @ y = x @ (y * s) = (x @ y) * s, for constant scalars and s = a * b * c.
Rule MoveScalars();

// x[i][j] = x[i[j]],  concat(x[i], x[j]) = x[concat(i, j)],  and  concat(x, y)[i] = x[i] where i stays within x.
// x[i] is a Slice, a part of a Split, or a Gather with constant indices; on the right it may also be a View.
Rule MergeSelections();

// concat(concat(x, y), z) = concat(x, y, z)
Rule MergeConcats();

// scatter(x, i, u) = concat(x[:a], u, x[b:]), for a ScatterND whose constant indices i name the range from a to b, and
// likewise for boxes and chains. A selection of its result is one of x or of u, where it reads only that.
Rule ScatterAsCopies();

// reshape(f(reshape(x))) = f(x), where the Reshapes run only if a size divides another, as from [C] to [C/4,4] and
// back.
Rule CancelReshapes();

// f(x @ w, b)[:, i] = f(x @ w[:, i], b[i]), for constants w and b and elementwise f. Likewise for a Conv's channels.
Rule SplitWeights();

// (x * a + b) * c + d = x * (a * c) + (b * c + d), for constants a, b, c and d, of which any may be missing.
Rule FuseArithmetic();

// relu(x * a + b) * c = relu(x * (a * c) + b * c)  and  relu(x * c) * a + b = relu(x) * (c * a) + b, where c > 0.
Rule FuseAcrossRelu();

// x * s + t = batchnorm(x), for constants that vary along one axis.
Rule FuseBatchNorm();

// linear(x, w, b) * s + t = linear(x, w * s, b * s + t), for a Conv, ConvTranspose, MatMul, Gemm or LayerNormalization
// and constants that vary only by channel. A MatMul with a bias is a Gemm.
Rule FoldIntoResults();

// conv(x * s + t, w, b) = conv(x, w * s, b + conv(t, w)), where t is 0 or the Conv does not pad.
Rule FoldIntoConvInputs();

// (x * s + t) @ w = x @ (s * w) + t @ w, for constants that vary only along the axis that is summed over.
Rule FoldIntoProductInputs();

// A *map* is a Conv, or a product with a constant matrix, with its bias. These four are about maps f and g.
// g(f(x)) = (g after f)(x), where one of the two mixes only channels.
Rule ComposeMaps();

// f(x) + g(x) = (f + g)(x), where f reads all that g does. g may also be x itself, or a scale and a shift of it.
Rule AddMaps();

// f(concat(x, y)) = f1(x) + f2(y)
Rule DistributeMaps();

// f(resize(x)) = resize(f(x)), where f mixes only channels. Likewise for an average or a sum over positions.
Rule CommuteMaps();

// conv(space_to_depth(x), w) = conv(x, w'), with a larger kernel and stride.
Rule ConvolvePatches();

// All rules; those that do the same arithmetic on the same numbers, in the same order; and the names of all.
std::vector<Rule> AllRules(LayoutCap& cap);
std::vector<Rule> ExactRules(LayoutCap& cap);
std::set<std::string> RuleNames();

}  // namespace untwist::internal
