#include <gtest/gtest.h>

#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(Compose, TwoTransposesBecomeOne) {
  EXPECT_EQ(OptimizedText("x: f32[2,3,5]; a = Transpose(x, perm=[1,0,2]); y = Transpose(a, perm=[0,2,1])"),
            "y = Transpose(x, perm=[1,2,0])");
}

TEST(Compose, InversesVanish) {
  EXPECT_EQ(OptimizedText("x: f32[4,4,4]; a = Transpose(x, perm=[1,2,0]); b = Transpose(a, perm=[2,0,1]); y = Exp(b)"),
            "y = Exp(x)");
}

TEST(Compose, EqualSizesDoNotMakeAPermutationItsOwnInverse) {
  EXPECT_EQ(OptimizedText("x: f32[4,4,4]; a = Transpose(x, perm=[1,2,0]); y = Transpose(a, perm=[1,2,0])"),
            "y = Transpose(x, perm=[2,0,1])");
}

TEST(Compose, AcrossReshapes) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,12,5]
    a = Reshape(x, [2,3,4,5]); b = Transpose(a, perm=[0,2,1,3]); c = Reshape(b, [2,12,5])
    d = Reshape(c, [2,4,3,5]); e = Transpose(d, perm=[0,2,1,3]); f = Reshape(e, [2,12,5])
    y = Relu(f))"),
            "Relu");
}

TEST(Compose, NotWithoutACommonRefinement) {
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; a = Transpose(x); b = Reshape(a, [2,3]); y = Transpose(b)"),
            "Reshape Transpose Transpose");
}

TEST(Compose, InversesVanishBeyondLayoutsThatDoNotCompose) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,3]
    a = Transpose(x); b = Reshape(a, [2,3]); c = Transpose(b)
    d = Transpose(c); e = Reshape(d, [3,2]); f = Transpose(e)
    y = Relu(f))"),
            "Relu");
}

TEST(Compose, FamiliesThatMergeShareARoot) {
  // b is a transpose of a, so the last Transpose gives a again.
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,3,5]
    a = Exp(x); t = Transpose(x, perm=[1,2,0]); b = Exp(t); c = Transpose(b, perm=[2,0,1])
    y = Sub(a, c))"),
            "Exp Sub");
}

TEST(Compose, SymbolicSizes) {
  EXPECT_EQ(OptimizedText("x: f32[N,M,5]; a = Transpose(x, perm=[1,0,2]); y = Transpose(a, perm=[0,2,1])"),
            "y = Transpose(x, perm=[1,2,0])");
}

}  // namespace
}  // namespace untwist::internal
