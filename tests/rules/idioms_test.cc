// Operators that exporters write the long way.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Options WithoutScatters() {
  Options options;
  options.target.forbidden = {"ScatterND"};
  return options;
}

TEST(Scatters, AssignmentsToEachColumnAreOneConcat) {
  EXPECT_EQ(OptimizedText(R"(
    x: f32[2,3,4]; u: f32[2,4]; v: f32[2,4]; w: f32[2,4]
    i: i64[2,2] = [0,0,1,0]; j: i64[2,2] = [0,2,1,-1]; k: i64[2,2] = [0,1,1,1]
    a = ScatterND(x, i, u); b = ScatterND(a, j, v); c = ScatterND(b, k, w); y = Reshape(c, [2,-1]))"),
            "y = Concat(u, w, v, axis=1)");
}

TEST(Scatters, ASliceOfTheResultReadsWhatWasWritten) {
  constexpr absl::string_view kText =
      "x: f32[6,2]; u: f32[2,2]; i: i64[2,1] = [4,1]; a = ScatterND(x, i, u); y = Slice(a, [$0], [$1])";
  EXPECT_THAT(OptimizedText(absl::Substitute(kText, 2, 4)), HasSubstr("y = Slice(x,"));
  EXPECT_THAT(OptimizedOps(absl::Substitute(kText, 4, 5)), Not(HasSubstr("ScatterND")));
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, 0, 3)), "ScatterND Slice");
}

TEST(Scatters, OneThatOverwritesAllNeedsNoData) {
  constexpr absl::string_view kText =
      "x: f32[3,4]; u: f32[3,4]; i: i64[3,1] = [$0]; a = Relu(x); y = ScatterND(a, i, u)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "0,1,2")), "Identity");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "2,0,1")), "Gather");
}

TEST(Scatters, TieTheSizesOfOneNameInTheDataAndTheUpdates) {
  constexpr absl::string_view kText = "x: f32[3,N]; u: f32[3,$0]; i: i64[3,1] = [2,0,1]; y = ScatterND(x, i, u)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "N")), "Gather");
  EXPECT_FALSE(FiresUnchecked("scatter-as-copies", absl::Substitute(kText, "M")));
}

TEST(Scatters, AnyConstantIndicesGoWhereTheTargetHasNoScatter) {
  for (const char* scatter : {"i: i64[4,2] = [1,1,1,2,2,1,2,2]; y = ScatterND(x, i, u)",
                              "i: i64[4,2] = [3,0,0,2,2,2,-3,-1]; y = ScatterND(x, i, u)",
                              "i: i64[4,2] = [0,0,0,2,1,0,1,2]; y = ScatterND(x, i, u)",
                              R"(i: i64[4,2] = [3,0,0,2,2,2,1,3]; y = ScatterND(x, i, u, reduction="add"))"}) {
    const Model model = ParseModel(absl::StrCat("x: f32[4,4,N]; u = ReduceSum(x, [0], keepdims=0); ", scatter));
    ExpectEqualClasses(model, WithoutScatters());
    const Model result = Optimize(model, WithoutScatters()).value().model;
    ExpectSameValues(model, result);
    EXPECT_THAT(PrintNodes(result.graph), Not(HasSubstr("ScatterND"))) << scatter;
  }
}

TEST(Scatters, NotIndicesThatRepeatOrMissOrVary) {
  for (const char* scatter :
       {"i: i64[2,1] = [1,-3]; y = ScatterND(x, i, u)", "i: i64[2,1] = [3,4]; y = ScatterND(x, i, u)",
        "i: i64[2,1]; y = ScatterND(x, i, u)", R"(i: i64[2,1] = [0,1]; y = ScatterND(x, i, u, reduction="max"))"}) {
    EXPECT_FALSE(FiresUnchecked("scatter-as-copies", absl::StrCat("opset 18; x: f32[4,3]; u: f32[2,3]; ", scatter)));
  }
}

TEST(Clips, AreMadeOfMaxAndMinInAnyOrder) {
  EXPECT_EQ(OptimizedText("x: f32[N]; a = Max(-0.5, x); y = Min(a, 0.75)"), "y = Clip(x, -0.5, 0.75)");
  EXPECT_EQ(OptimizedText("x: f32[N]; a = Min(x, -0.5); y = Max(a, 0.75)"), "y = Clip(x, 0.75, 0.75)");
  EXPECT_EQ(OptimizedOps("x: f32[N]; a = Relu(x); y = Min(a, 1.5)"), "Clip");
  for (const char* text : {"a = Max(x, [0.0,1.0]); y = Min(a, 1.5)", "a = Max(x, 0.0, z); y = Min(a, 1.5)",
                           "a = Max(x, 0.0); y = Min(a, [inf])", "a = Max(x, 0.0); y = Min(a, z)"}) {
    EXPECT_FALSE(Fires("merge-clips", absl::StrCat("x: f32[2]; z: f32[]; ", text))) << text;
  }
}

TEST(Casts, AroundCopiesGoOnlyIfTheyLoseNothing) {
  constexpr absl::string_view kText =
      "x: $0[N,4,3]; a = Cast(x, to=$1); t = Transpose(a, perm=[0,2,1]); s = $2; y = Cast(s, to=$3)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "f16", 1, "Gather(t, [2,0,0], axis=1)", 10)), "Gather Transpose");
  EXPECT_FALSE(Fires("drop-casts-around-copies", absl::Substitute(kText, "f32", 10, "Tile(t, [1,2,1])", 1)));
  EXPECT_FALSE(Fires("drop-casts-around-copies", absl::Substitute(kText, "f32", 6, "Tile(t, [1,2,1])", 1)));
  EXPECT_FALSE(Fires("drop-casts-around-copies", absl::Substitute(kText, "f16", 1, "Exp(t)", 10)));
}

TEST(Reshapes, CancelAroundAPackedAxisOfAnySize) {
  constexpr absl::string_view kText = R"(
    x: f32[N,C,3]; s = Shape(x); n = Gather(s, [0]); c = Gather(s, [1]); q = Div(c, [2])
    cut = Concat(n, q, [2,3], axis=0); r = Reshape(x, cut, allowzero=1); p = Transpose(r, perm=[0,1,3,2])
    a = $0; u = Transpose(a, perm=[0,1,3,2]); y = Reshape(u, s, allowzero=1))";
  EXPECT_EQ(OptimizedText(absl::Substitute(kText, "Relu(p)")), "y = Relu(x)");
  EXPECT_FALSE(Fires("cancel-reshapes", absl::Substitute(kText, "Softmax(p, axis=1)")));
}

TEST(Results, ThatNobodyReadsGo) {
  EXPECT_EQ(OptimizedText("x: f32[2,3]; a, mask = Dropout(x); y = Relu(a)"), "y = Relu(x)");
  EXPECT_FALSE(
      FiresUnchecked("drop-unread-results", "x: f32[2]; t: bool[]; a, mask = Dropout(x, 0.5, t); y = Relu(a)"));
}

TEST(Resizes, TakeScalesOnlyIfTheRatioIsTheSameAtEverySize) {
  constexpr absl::string_view kText = "x: f32[N,2,H]; s = Shape(x); t = $0; y = Resize(x, _, _, t)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "Mul(s, [1,1,2])")), "Resize");
  EXPECT_FALSE(Fires("resize-by-scales", absl::Substitute(kText, "Div(s, [1,1,2])")));
  EXPECT_FALSE(Fires("resize-by-scales", absl::Substitute(kText, "Add(s, [0,0,2])")));
}

TEST(Dilations, AreFoundInAConvOnPhases) {
  constexpr absl::string_view kText = R"(
    x: f32[N,2,3,2,4,3]; w: f32[2,2,2,2] = random
    t = Transpose(x, perm=[3,5,0,1,2,4]); b = Reshape(t, [-1,2,3,4]); c = Conv(b, w, $0)
    r = Reshape(c, [2,3,-1,2,$1]); u = Transpose(r, perm=[2,3,4,0,5,1]); y = Relu(u))";
  EXPECT_THAT(OptimizedText(absl::Substitute(kText, "pads=[1,0,0,1]", "3,4")),
              HasSubstr("dilations=[2,3], pads=[2,0,0,3]"));
  EXPECT_FALSE(Fires("dilate-conv", absl::Substitute(kText, "strides=[1,2]", "2,2")));
  EXPECT_FALSE(Fires("dilate-conv", absl::Substitute(kText, R"(auto_pad="SAME_UPPER")", "3,4")));
}

TEST(Indices, AreNarrowedOnlyOnRequestAndIfTheyFit) {
  Options narrow;
  narrow.target.forbidden_types = {DataType::kInt64};
  const Model model = ParseModel("x: f32[3,4]; i: i64[2,4] = [2,0,1,-1,0,0,2,1]; y = GatherElements(x, i)");
  const Model result = Optimize(model, narrow).value().model;
  ExpectSameValues(model, result);
  EXPECT_EQ(result.graph.constants.at(0).tensor.type(), DataType::kInt32);
  EXPECT_FALSE(Fires("narrow-indices", model));
  EXPECT_FALSE(Optimize(ParseModel("x: f32[N]; y = Gather(x, [0,4000000000,1])"), narrow).ok());
}

TEST(Sizes, OfOneTensorComeFromOneShape) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[A,B,C]; s = Shape(x); a = Gather(s, [0]); r = Relu(x); t = Shape(r); c = Gather(t, [2])
    m = Mul(a, [2]); y = Concat(m, c, axis=0))"),
            "Concat Gather Gather Mul Shape");
  EXPECT_EQ(OptimizedText("x: f32[A,B]; r = Relu(x); y = Shape(r)"), "y = Shape(x)");
  EXPECT_EQ(OptimizedText("x: f32[A,B]; r = Relu(x); y = Shape(r, start=1)"), "y = Shape(x, start=1, end=2)");
}

TEST(Sizes, AreNotNeededToMoveAnAxisOfOne) {
  EXPECT_EQ(OptimizedOps("x: f32[N,H,W,1]; y = Transpose(x, perm=[0,3,1,2])"), "Reshape Unsqueeze");
}

TEST(Constants, ARangeFoldsUnlessItIsLong) {
  EXPECT_EQ(OptimizedOps("x: i64[512]; r = Range(0, 512, 1); y = Add(x, r)"), "Add");
  EXPECT_EQ(OptimizedOps("x: f32[10]; r = Range(0.0, 0.95, 0.1); y = Add(x, r)"), "Add");
  EXPECT_EQ(OptimizedOps("x: i64[9000]; r = Range(0, 9000, 1); y = Add(x, r)"), "Add Range");
}

TEST(Constants, AShortLastAxisIsNoReasonToStoreMore) {
  EXPECT_THAT(OptimizedOps(R"(
    x: f32[96,49,2]; c: f32[96,1,2] = random; o: f32[49,2] = random
    g = Add(c, o); u, v = Split(g, axis=2); p = Sin(u); q = Cos(v); j = Concat(p, q, axis=2); y = Mul(x, j))"),
              HasSubstr("Add"));
}

}  // namespace
}  // namespace untwist::internal
