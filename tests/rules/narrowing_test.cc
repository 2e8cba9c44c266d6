// Selections move up.
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

bool Moves(absl::string_view text) { return Fires("move-selections", text); }

// Whether the result selects from `x` itself, under prices at which work counts for more than nodes.
bool SelectsFirst(absl::string_view text) {
  const Options options = {.costs = {.node = 0.5, .reshape = 0.25, .written_byte = 1, .multiply_add = 1}};
  const std::string result = OptimizedText(text, options);
  return Moves(text) && (absl::StrContains(result, "Gather(x") || absl::StrContains(result, "Slice(x"));
}

TEST(MoveSelections, ThroughADenseLayerFromEitherEnd) {
  for (const char* selection :
       {"Gather(n, 0, axis=1)", "Gather(n, -1, axis=1)", "Gather(n, [1,0], axis=1)",
        "Slice(n, [-1], [99999999999], [1])", "Slice(n, [0], [2], [1])", "Slice(n, [-1], [-99], [1], [-2])"}) {
    EXPECT_TRUE(SelectsFirst(absl::StrCat(R"(
        x: f32[B,S,4]; w: f32[4,4] = random; g: f32[4] = random
        m = MatMul(x, w); t = Tanh(m); r = Add(t, x); n = LayerNormalization(r, g); y = )",
                                          selection)))
        << selection;
  }
}

TEST(MoveSelections, ThroughAProductThatIsSplitOff) {
  // As in the last attention of a classifier: of a joint projection, one row of the queries is read, and all keys.
  const Model model = ParseModel(R"(
      x: f32[1,50,32]; w: f32[32,64] = random; b: f32[64] = random
      m = MatMul(x, w); a = Add(m, b); r = Reshape(a, [1,50,2,4,8]); t = Transpose(r, perm=[2,0,3,1,4])
      q, k = Split(t, [1,1], axis=0); e = Exp(q); y = Gather(e, 0, axis=3)
      return y, k)");
  Options options;
  std::string first;  // A large graph gets only one round.
  options.inspect = [&](const Search& search) {
    if (first.empty()) first = PrintNodes(search.extraction.model.graph);
  };
  OptimizeChecked(model, options);
  EXPECT_TRUE(absl::StrContains(first, "Gather(x")) << first;
}

TEST(MoveSelections, ThroughViewsAndAConcat) {
  EXPECT_TRUE(SelectsFirst(R"(
      x: f32[2,S,3,4]; e = Exp(x); t = Transpose(e, perm=[2,0,3,1]); s = Sin(t); c = Concat(s, t, axis=2)
      y = Gather(c, -1, axis=3))"));
}

TEST(MoveSelections, OfSeveralPartsThatLeaveSomeOut) {
  constexpr absl::string_view kParts = "x: f32[3,9]; e = Exp(x); p, q, r = Split(e, [1,2,6], axis=1); return ";
  EXPECT_TRUE(SelectsFirst(absl::StrCat(kParts, "q")));
  EXPECT_TRUE(SelectsFirst(absl::StrCat(kParts, "p, q")));
  EXPECT_FALSE(Moves(absl::StrCat(kParts, "p, q, r")));
}

TEST(MoveSelections, OnlyWhileNobodyWantsTheWhole) {
  EXPECT_FALSE(Moves("x: f32[4,3]; e = Exp(x); y = Gather(e, 1); return y, e"));
  EXPECT_FALSE(Moves("x: f32[4,3]; e = Exp(x); g = Gather(e, 1); y = Add(g, e)"));
  constexpr absl::string_view kLayer = "t$1 = Transpose($0); s$1 = MatMul($0, t$1); $1 = MatMul(s$1, $0); ";
  const std::string one = absl::StrCat("x: f32[S,3]; ", absl::Substitute(kLayer, "x", "a"));
  const std::string two = absl::StrCat(one, absl::Substitute(kLayer, "a", "b"));
  EXPECT_EQ(Matches("move-selections", absl::StrCat(two, "y = Gather(b, 0)")),
            Matches("move-selections", absl::StrCat(one, "y = Gather(a, 0)")));
}

TEST(MoveSelections, NotAlongAnAxisThatTheOperatorMixes) {
  for (const char* mixed : {"Softmax(x, axis=1)", "CumSum(x, 1)", "Pad(x, [0,1,0,1])", "LayerNormalization(x, g)"}) {
    const std::string text = absl::StrCat("x: f32[3,4]; g: f32[4] = random; m = ", mixed, "; y = Gather(m, 1, axis=");
    EXPECT_TRUE(Moves(absl::StrCat(text, "0)"))) << mixed;
    EXPECT_FALSE(Moves(absl::StrCat(text, "1)"))) << mixed;
  }
  EXPECT_FALSE(Moves("x: f32[2,3]; b: f32[3]; a = Add(x, b); r = Reshape(a, [6]); y = Slice(r, [1], [5])"));
}

TEST(MoveSelections, OnlyAnEndOfAnAxisThatMayBroadcast) {
  constexpr absl::string_view kSum = "x: f32[N,3]; z: f32[M,3]; a = Add(x, z); y = Gather(a, $0)";
  EXPECT_TRUE(Moves(absl::Substitute(kSum, 0)));
  EXPECT_TRUE(Moves(absl::Substitute(kSum, -1)));
  EXPECT_FALSE(Moves(absl::Substitute(kSum, 1)));
}

TEST(MoveSelections, ThroughQueriesThatAreNotCounted) {
  constexpr absl::string_view kAttention = R"(
      opset 23; x: f32[1,2,5,4]; k: f32[1,2,3,4]; m: f32[5,3]; a = Attention(x, k, k, $0); y = Gather(a, -1, axis=$1))";
  EXPECT_TRUE(SelectsFirst(absl::Substitute(kAttention, "m", 2)));
  EXPECT_FALSE(Moves(absl::Substitute(kAttention, "is_causal=1", 2)));
  EXPECT_FALSE(Moves(absl::Substitute(kAttention, "m", 3)));
}

TEST(MoveSelections, LeavesAQuantizedProductWhole) {
  EXPECT_FALSE(Moves(R"(
      x: f32[4,3]; q: i8[3,5] = random; w = DequantizeLinear(q, 0.5); m = MatMul(x, w); y = Gather(m, 0))"));
}

TEST(MergeCrops, OfDifferentAxesAlone) {
  constexpr absl::string_view kCrops = "x: f32[2,H,W]; a = Slice(x, [1], [-1], [1]); y = Slice(a, [1], [-1], [$0])";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kCrops, 2)), "Slice");
  EXPECT_FALSE(Fires("merge-crops", absl::Substitute(kCrops, 1)));
}

TEST(SliceRanges, OnlyForwardsFromTheStart) {
  constexpr absl::string_view kRows = "x: f32[N]; t: f32[2,9,2]; n = Size(x); r = Range($0); y = Gather(t, r, axis=1)";
  EXPECT_TRUE(Fires("gather-of-range-as-slice", absl::Substitute(kRows, "1, n, 1")));
  EXPECT_TRUE(Fires("gather-of-range-as-slice", absl::Substitute(kRows, "n, 4, 1")));
  for (const char* bounds : {"-1, n, 1", "0, n, 2", "n, 0, -1"}) {
    EXPECT_FALSE(Fires("gather-of-range-as-slice", absl::Substitute(kRows, bounds))) << bounds;
  }
}

}  // namespace
}  // namespace untwist::internal
