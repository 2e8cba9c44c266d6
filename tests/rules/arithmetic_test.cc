#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(Clips, MergeAcrossAReshape) {
  EXPECT_EQ(OptimizedOps("x: f32[4,6]; a = Clip(x, -1.0, 0.75); b = Reshape(a, [3,8]); y = Clip(b, -0.5, 2.0)"),
            "Clip Reshape");
}

TEST(Clips, DisjointRangesGiveTheNearerBound) {
  EXPECT_EQ(OptimizedText("x: f32[4]; a = Clip(x, -1.0, 0.5); y = Clip(a, 2.0, 3.0)"), "y = Clip(x, 2, 2)");
}

TEST(Clips, MergeWithAReluOnEitherSide) {
  EXPECT_EQ(OptimizedText("x: f32[4]; a = Relu(x); y = Clip(a, -1.0, 0.5)"), "y = Clip(x, 0, 0.5)");
  EXPECT_EQ(OptimizedText("x: f32[4]; a = Clip(x, -2.0, -1.0); y = Relu(a)"), "y = Clip(x, 0, 0)");
  EXPECT_EQ(OptimizedText("opset 9; x: f32[4]; a = Clip(x, max=0.5); y = Relu(a)"), "y = Clip(x, min=0, max=0.5)");
  EXPECT_EQ(OptimizedText("x: f32[4]; a = Relu(x); y = Relu(a)"), "y = Relu(x)");
}

TEST(Clips, BoundsMayBeLeftOutOrAttributes) {
  EXPECT_EQ(OptimizedText("x: f32[4]; a = Clip(x, _, 0.5); y = Clip(a, -1.0)"), "y = Clip(x, -1, 0.5)");
  EXPECT_EQ(OptimizedText("opset 9; x: f32[4]; a = Clip(x, max=0.5); y = Clip(a, min=-1.0)"),
            "y = Clip(x, min=-1, max=0.5)");
}

TEST(Clips, NotWithBoundsThatAreUnknown) {
  EXPECT_EQ(OptimizedOps("x: f32[4]; low: f32[]; a = Clip(x, low, 0.5); y = Clip(a, -1.0, 1.0)"), "Clip Clip");
}

TEST(Arithmetic, FusesIntoAScaleAndAShift) {
  EXPECT_EQ(OptimizedText("x: f32[4]; a = Sub(x, 1.0); b = Mul(a, 3.0); c = Add(b, 0.5); y = Div(c, 2.0)"),
            "value_1 = Mul(x, 1.5); y = Add(value_1, -1.25)");
}

TEST(Arithmetic, FusesAcrossTransposes) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,3]; s: f32[3] = random; t: f32[3,1] = random
    a = Mul(x, s); b = Transpose(a); c = Mul(b, t); y = Transpose(c))"),
            "Mul");
}

TEST(Arithmetic, IntegersAreExact) {
  EXPECT_EQ(OptimizedText("x: i64[2]; a = Mul(x, 9007199254740993); y = Mul(a, -1)"), "y = Mul(x, -9007199254740993)");
  EXPECT_EQ(OptimizedOps("x: i64[2]; a = Div(x, 3); y = Mul(a, 3)"), "Div Mul");
}

TEST(Arithmetic, ALongChainFusesWholeInLinearSpace) {
  std::string text = "v0: f32[4]";
  for (int i = 1; i <= 200; ++i)
    absl::StrAppend(&text, "; v", i, i % 2 ? " = Mul(v" : " = Add(v", i - 1, ", 0.9", i, ")");
  const Optimized result = OptimizeChecked(ParseModel(text));
  EXPECT_EQ(result.model.graph.nodes.size(), 2);
  EXPECT_LT(result.report.enodes, 30 * 200);
}

TEST(Arithmetic, NotWhereAConstantWouldOverflowOrVanish) {
  EXPECT_EQ(OptimizedOps("x: f32[4]; a = Mul(x, 1e30); y = Mul(a, 1e30)"), "Mul Mul");
  EXPECT_EQ(OptimizedOps("x: f32[4]; a = Mul(x, 1e-30); y = Mul(a, 1e-30)"), "Mul Mul");
  EXPECT_EQ(OptimizedOps("x: f32[2]; a = Add(x, 1.0); b = Mul(a, [inf,1.0]); y = Add(b, 1.0)"), "Add Add Mul");
}

TEST(Arithmetic, NotWhereAddingIsAWayToRound) {
  EXPECT_EQ(OptimizedOps("x: f32[4]; a = Add(x, 12582912.0); y = Sub(a, 12582912.0)"), "Add Sub");
}

TEST(Arithmetic, APositiveScaleCrossesRelu) {
  EXPECT_EQ(OptimizedOps("x: f32[4]; a = Mul(x, -2.0); b = Relu(a); y = Mul(b, 3.0)"), "Mul Relu");
  EXPECT_EQ(OptimizedOps("x: f32[4]; a = Mul(x, 2.0); b = Relu(a); y = Mul(b, -3.0)"), "Mul Relu");
  EXPECT_EQ(OptimizedOps("x: f32[4]; a = Mul(x, 2.0); b = Add(a, 1.0); c = Relu(b); y = Mul(c, 3.0)"), "Add Mul Relu");
}

TEST(Arithmetic, NoOtherScaleCrossesRelu) {
  for (const char* scale : {"[2.0,-1.0]", "[2.0,0.0]", "[2.0,inf]", "[2.0,nan]"}) {
    EXPECT_EQ(OptimizedOps(absl::StrCat("x: f32[3,2]; a = Mul(x, -2.0); b = Relu(a); y = Mul(b, ", scale, ")")),
              "Mul Mul Relu");
  }
}

}  // namespace
}  // namespace untwist::internal
