#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// `product` computes m, which is then scaled and shifted by constants of `shape`.
bool FoldsAfter(absl::string_view product, absl::string_view shape) {
  return Fires("fold-into-weights", absl::StrCat(product, "; s: f32", shape, " = random; t: f32", shape,
                                                 " = random; a = Mul(m, s); y = Add(a, t)"));
}

constexpr absl::string_view kConv = "x: f32[N,4,5,5]; w: f32[4,2,2,2] = random; b: f32[4] = random; m = ";
constexpr absl::string_view kSquare = "x: f32[4,4]; w: f32[4,4] = random; b: f32[4] = random; m = ";

TEST(FoldAfter, AConvByChannel) {
  EXPECT_TRUE(FoldsAfter(absl::StrCat(kConv, "Conv(x, w, b, group=2)"), "[4,1,1]"));
  EXPECT_TRUE(FoldsAfter(absl::StrCat(kConv, "Conv(x, w, group=2, pads=[1,1,1,1])"), "[]"));
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kConv, "Conv(x, w, b, group=2)"), "[4]"));
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kConv, "Conv(x, w, b, group=2)"), "[4,4,1]"));
}

TEST(FoldAfter, NotAShiftOrAScaleAloneThatVariesOtherwise) {
  for (const char* op : {"Add", "Mul"}) {
    EXPECT_FALSE(
        Fires("fold-into-weights", absl::StrCat(kConv, "Conv(x, w, group=2); y = ", op, "(m, [1.0,2.0,3.0,4.0])")));
  }
}

TEST(FoldAfter, AConvTranspose) {
  EXPECT_TRUE(FoldsAfter(absl::StrCat(kConv, "ConvTranspose(x, w)"), "[2,1,1]"));
  EXPECT_TRUE(FoldsAfter(absl::StrCat(kConv, "ConvTranspose(x, w, b, group=2)"), "[4,1,1]"));
}

TEST(FoldAfter, AProductOnTheSideOfItsWeight) {
  for (const char* product : {"MatMul(x, w)", "Gemm(x, w, b, transB=1, alpha=0.5)", "Gemm(x, w, transA=1, transB=1)"}) {
    EXPECT_TRUE(FoldsAfter(absl::StrCat(kSquare, product), "[4]"));
    EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, product), "[4,1]"));
  }
  for (const char* product : {"MatMul(w, x)", "Gemm(w, x, transA=1)"}) {
    EXPECT_TRUE(FoldsAfter(absl::StrCat(kSquare, product), "[4,1]"));
    EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, product), "[4]"));
  }
}

TEST(FoldAfter, AMatMulAndItsBiasAreAGemm) {
  EXPECT_EQ(OptimizedOps(absl::StrCat(kSquare, "MatMul(x, w); y = Add(m, b)")), "Gemm");
  EXPECT_TRUE(FoldsAfter("opset 9; x: f32[N,3,4]; w: f32[1,4,5] = random; m = MatMul(x, w)", "[5]"));
}

TEST(FoldAfter, AStackTakesOnlyAScaleIntoAWeightOnItsLeft) {
  constexpr absl::string_view kText =
      "x: f32[2,4,3]; w: f32[5,4] = random; c: f32[5,1] = random; m = MatMul(w, x); y = ";
  EXPECT_TRUE(Fires("fold-into-weights", absl::StrCat(kText, "Mul(m, c)")));
  EXPECT_FALSE(Fires("fold-into-weights", absl::StrCat(kText, "Add(m, c)")));
}

TEST(FoldAfter, NotStacksOfWeightsVectorsOrIntegers) {
  EXPECT_FALSE(FoldsAfter("x: f32[2,3,4]; w: f32[2,4,4] = random; m = MatMul(x, w)", "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[4,4]; w: f32[4] = random; m = MatMul(x, w)", "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[4]; w: f32[4,4] = random; m = MatMul(w, x)", "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[3,4]; w: f32[4,4]; m = MatMul(x, w)", "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[3,0]; w: f32[0,4] = random; m = MatMul(x, w)", "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[0,4]; w: f32[4,4] = random; m = MatMul(x, w)", "[4]"));
  EXPECT_FALSE(Fires("fold-into-weights", "x: i64[3,4]; w: i64[4,4] = random; m = MatMul(x, w); y = Add(m, 3)"));
}

TEST(FoldAfter, NotWithABiasThatIsNotOneConstantForEachChannel) {
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, "Gemm(x, w, b, beta=2.0)"), "[4]"));
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, "Gemm(w, x, b)"), "[4,1]"));
  for (const char* bias : {"c: f32[4]", "c: f32[4,1] = random", "c: f32[4,4] = random"}) {
    EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, "Gemm(x, w, c);", bias), "[4]"));
  }
  EXPECT_TRUE(FoldsAfter(absl::StrCat(kSquare, "Gemm(x, w, [0.5])"), "[4]"));
}

TEST(FoldAfter, ALayerNormalizationOverItsLastAxis) {
  EXPECT_TRUE(FoldsAfter(absl::StrCat(kSquare, "LayerNormalization(x, b)"), "[4]"));
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, "LayerNormalization(x, b)"), "[4,1]"));
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, "LayerNormalization(x, [2.0])"), "[4]"));
  EXPECT_FALSE(FoldsAfter(absl::StrCat(kSquare, "LayerNormalization(x, b, axis=0)"), "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[4]; c: f32[4,4] = random; m = LayerNormalization(c, x)", "[4]"));
  EXPECT_FALSE(FoldsAfter("x: f32[4,4]; b: f32[4] = random; n, m = LayerNormalization(x, b)", "[]"));
}

TEST(FoldAfter, NotWhereAWeightOrABiasWouldLeaveItsType) {
  constexpr absl::string_view kText =
      "x: f16[2,1,3]; w: f16[1,1,1] = $0; b: f16[1] = $1; s: f16[] = $2; m = Conv(x, w, b); y = Mul(m, s)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "3.0", "1.0", "2.0")), "Conv");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "300.0", "1.0", "300.0")), "Conv Mul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "1.0", "300.0", "300.0")), "Conv Mul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kText, "0.001", "1.0", "0.001")), "Conv Mul");
}

// `step` computes a from x and a constant c of `shape`.
bool FoldsBefore(absl::string_view step, absl::string_view shape, absl::string_view attributes = "") {
  return Fires("fold-before-conv", absl::StrCat("x: f32[N,4,4,4]; w: f32[6,2,2,2] = random; c: f32", shape,
                                                " = random; ", step, "; y = Conv(a, w, group=2, ", attributes, ")"));
}

TEST(FoldBefore, AScaleAndAShiftByChannel) {
  EXPECT_TRUE(FoldsBefore("s = Sub(x, c); a = Div(s, c)", "[4,1,1]"));
  EXPECT_TRUE(FoldsBefore("a = Add(x, c)", "[]", "auto_pad=\"VALID\""));
  EXPECT_FALSE(FoldsBefore("a = Mul(x, c)", "[4]"));
  EXPECT_FALSE(FoldsBefore("a = Add(x, c)", "[4,1]"));
}

TEST(FoldBefore, OnlyAScaleIfTheConvPads) {
  for (const char* padding : {"pads=[0,0,0,1]", "auto_pad=\"SAME_LOWER\""}) {
    EXPECT_TRUE(FoldsBefore("a = Mul(x, c)", "[4,1,1]", padding));
    EXPECT_FALSE(FoldsBefore("a = Add(x, c)", "[4,1,1]", padding));
  }
}

TEST(FoldBefore, WhateverTheScaleIsOf) {
  for (const char* inner : {"Mul(x, x)", "Div(e, e); e = Exp(x)", "Erf(x)"}) {
    EXPECT_TRUE(FoldsBefore(absl::StrCat("g = ", inner, "; a = Mul(g, c)"), "[]"));
  }
}

TEST(FoldBefore, NotAConvTransposeOrAShiftWhoseResponseIsNotFinite) {
  constexpr absl::string_view kText = "x: f32[1,2,3]; w: f32[2,2,1] = [1,2,3,$0]; a = Add(x, 3.0); y = $1(a, w)";
  EXPECT_FALSE(Fires("fold-before-conv", absl::Substitute(kText, "4", "ConvTranspose")));
  EXPECT_FALSE(Fires("fold-before-conv", absl::Substitute(kText, "inf", "Conv")));
}

constexpr absl::string_view kStatistics = "; s: f32[3] = random; b: f32[3] = random; v: f32[3] = [0.5,1,2]; ";

TEST(BatchNorm, IsArithmeticThatFoldsIntoAConv) {
  const std::string text = absl::StrCat("x: f32[N,2,4]; w: f32[3,2,2] = random", kStatistics,
                                        "c = Conv(x, w); y = BatchNormalization(c, s, b, b, v, epsilon=0.25)");
  EXPECT_TRUE(Fires("batch-norm-as-arithmetic", text));
  EXPECT_EQ(OptimizedOps(text), "Conv");
}

TEST(BatchNorm, FoldsIntoOneWeightHoweverOftenThePairIsUsed) {
  const Model model = OptimizeChecked(ParseModel(R"(
    x: f32[1,24,2]; u: f32[1,24,2]; w: f32[24,24,1] = random; s: f32[24] = random; v = Exp(s)
    a = Conv(x, w); y = BatchNormalization(a, s, s, s, v); b = Conv(u, w); z = BatchNormalization(b, s, s, s, v)
    return y, z)"))
                          .model;
  ASSERT_EQ(model.graph.nodes.size(), 2);
  EXPECT_EQ(model.graph.constants.size(), 2);
}

TEST(BatchNorm, NotInTrainingOrWithStatisticsThatAreUnknownOrWild) {
  const auto fires = [](absl::string_view input, absl::string_view norm) {
    return FiresUnchecked("batch-norm-as-arithmetic", absl::StrCat(input, kStatistics, norm));
  };
  constexpr absl::string_view kPlain = "y = BatchNormalization(x, s, b, b, v)";
  EXPECT_TRUE(fires("x: f32[2,3]", kPlain));
  EXPECT_FALSE(fires("x: f32[2,3]", "y = BatchNormalization(x, s, b, b, v, training_mode=1)"));
  EXPECT_FALSE(fires("opset 9; x: f32[2,3]", "y, p, q, r, t = BatchNormalization(x, s, b, b, v)"));
  EXPECT_FALSE(fires("opset 7; x: f32[2,3,1]", "y = BatchNormalization(x, s, b, b, v, spatial=0)"));
  EXPECT_FALSE(fires("x: f32[2,3]; m: f32[3]", "y = BatchNormalization(x, s, b, m, v)"));
  EXPECT_FALSE(fires("x: f32[2,3]", "y = BatchNormalization(x, s, b, b, [1.0,-1.0,1.0])"));
  EXPECT_FALSE(fires("x: f32[2,3]", "y = BatchNormalization(x, [1.0], b, b, v)"));
  EXPECT_FALSE(fires("x: f32[2,3]", "y = custom.BatchNormalization(x, s, b, b, v)"));
  for (const char* input : {"x: f32[2,C]", "x: f32[0,3]", "x: f32[3]", "x: f32"}) EXPECT_FALSE(fires(input, kPlain));
}

TEST(FoldAfter, NotIfOneChannelWouldFadeInFloat16) {
  constexpr absl::string_view kAfter =
      "x: f16[3,1]; w: f16[1,2] = [$0,1]; s: f16[2] = [1e-4,2]; m = MatMul(x, w); y = Mul(m, s)";
  constexpr absl::string_view kBefore =
      "x: f16[1,2,3]; w: f16[2,2,1] = [$0,1,1e-4,1]; s: f16[2,1] = [1e-4,2]; m = Mul(x, s); y = Conv(m, w)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kAfter, 2.5e-4)), "MatMul Mul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kAfter, 8)), "MatMul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kAfter, 0)), "MatMul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kBefore, 2.5e-4)), "Conv Mul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kBefore, 8)), "Conv");
}

TEST(FoldBefore, NotIfTheBiasWouldDrownTheResult) {
  constexpr absl::string_view kShifted =
      "x: f16[1,2,3]; w: f16[1,2,2] = [2,2,2,2]; c: f16[] = $0; a = Sub(x, c); y = Conv(a, w)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kShifted, 127)), "Conv Sub");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kShifted, 3)), "Conv");
}

}  // namespace
}  // namespace untwist::internal
