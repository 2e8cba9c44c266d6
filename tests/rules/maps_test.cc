// Linear maps compose, add, distribute and commute.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kImage = R"(
    x: f32[N,4,6,6]; wide: f32[4,4,3,3] = random; point: f32[4,4,1,1] = random; depth: f32[4,1,3,3] = random
    b: f32[4] = random; c: f32[4] = [1,2,3,4]; )";

bool OnImage(absl::string_view rule, absl::string_view nodes) { return Fires(rule, absl::StrCat(kImage, nodes)); }

TEST(ComposeMaps, WhereOneMixesOnlyChannels) {
  EXPECT_TRUE(OnImage("compose-maps", "a = Conv(x, wide, b, pads=[1,1,1,1]); y = Conv(a, point, c)"));
  EXPECT_TRUE(OnImage("compose-maps", "a = Conv(x, point, b); y = Conv(a, wide, c, strides=[2,2])"));
  EXPECT_TRUE(OnImage("compose-maps", "a = Conv(x, point); y = Conv(a, wide, c, pads=[1,1,1,1])"));
}

TEST(ComposeMaps, NotWhereABiasWouldReachThePaddingOrBothMixPositions) {
  EXPECT_FALSE(OnImage("compose-maps", "a = Conv(x, point, b); y = Conv(a, wide, c, pads=[1,1,1,1])"));
  EXPECT_FALSE(OnImage("compose-maps", "a = Conv(x, wide); y = Conv(a, wide)"));
  EXPECT_FALSE(Fires("compose-maps", "x: i32[2,2]; w: i32[2,2] = [1,2,3,4]; a = MatMul(x, w); y = MatMul(a, w)"));
}

TEST(AddMaps, BranchesAndTheIdentityBecomeOneConv) {
  EXPECT_EQ(OptimizedOps(absl::StrCat(kImage, R"(
      p = Conv(x, wide, b, pads=[1,1,1,1]); q = Conv(x, point); n = BatchNormalization(x, b, b, b, c)
      s = Add(p, q); y = Add(s, n))")),
            "Conv");
  EXPECT_EQ(OptimizedOps(absl::StrCat(kImage, "p = Conv(x, depth, pads=[1,1,1,1], group=4); y = Sub(x, p)")), "Conv");
}

TEST(AddMaps, AnAdapterJoinsItsWeight) {
  EXPECT_EQ(OptimizedOps(R"(
      x: f32[B,S,8]; w: f32[8,8] = random; down: f32[8,2] = random; up: f32[2,8] = random
      m = MatMul(x, w); d = MatMul(x, down); u = MatMul(d, up); s = Mul(u, 0.5); y = Add(m, s))"),
            "MatMul");
}

TEST(AddMaps, NotWhereTheWindowsDiffer) {
  EXPECT_FALSE(
      OnImage("add-maps", "p = Conv(x, wide, pads=[2,2,0,0]); q = Conv(x, wide, pads=[1,1,1,1]); y = Add(p, q)"));
  EXPECT_FALSE(OnImage("add-maps", "p = Conv(x, wide, pads=[1,1,1,1]); r = Relu(x); y = Add(p, r)"));
}

TEST(DistributeMaps, OverChannelsAlone) {
  EXPECT_TRUE(OnImage("distribute-maps",
                      "z: f32[N,1,6,6]; w: f32[2,5,3,3] = random; j = Concat(x, z, axis=1); "
                      "y = Conv(j, w, pads=[1,1,1,1])"));
  EXPECT_FALSE(OnImage("distribute-maps", "r = Relu(x); j = Concat(x, r, axis=2); y = Conv(j, wide)"));
}

TEST(CommuteMaps, WithWhatMixesPositions) {
  for (const char* nodes : {
           "r = Resize(x, _, [1.0,1.0,2.0,2.0], mode=\"linear\"); y = Conv(r, point, b)",
           "a = Conv(x, point, b); y = AveragePool(a, kernel_shape=[2,2], strides=[2,2])",
           "a = Conv(x, point, b); y = GlobalAveragePool(a)",
           "a = Conv(x, point, b); y = ReduceSum(a, [2])",
       }) {
    EXPECT_TRUE(OnImage("commute-maps", nodes)) << nodes;
  }
}

TEST(CommuteMaps, NotWithWhatMixesChannelsOrLosesABias) {
  for (const char* nodes : {
           "r = Resize(x, _, [1.0,1.0,2.0,2.0]); y = Conv(r, wide)",
           "a = Conv(x, point, b); y = ReduceSum(a, [1])",
           "a = Conv(x, point); y = MaxPool(a, kernel_shape=[2,2])",
           "a = Conv(x, point, b); y = AveragePool(a, kernel_shape=[3,3], strides=[2,2], pads=[1,1,1,1], "
           "count_include_pad=1)",
       }) {
    EXPECT_FALSE(OnImage("commute-maps", nodes)) << nodes;
  }
}

TEST(FoldBeforeProduct, AlongTheAxisThatIsSummedOver) {
  constexpr absl::string_view kGiven = "x: f32[4,4]; w: f32[4,3] = random; ";
  EXPECT_TRUE(
      Fires("fold-before-product", absl::StrCat(kGiven, "s: f32[4] = random; a = Mul(x, s); y = MatMul(a, w)")));
  EXPECT_FALSE(
      Fires("fold-before-product", absl::StrCat(kGiven, "s: f32[4,1] = random; a = Mul(x, s); y = MatMul(a, w)")));
}

TEST(ConvolvePatches, OfEqualSides) {
  EXPECT_EQ(
      OptimizedOps("x: f32[N,3,4,4]; w: f32[2,12,1,1] = random; s = SpaceToDepth(x, blocksize=2); y = Conv(s, w)"),
      "Conv");
  EXPECT_FALSE(Fires("convolve-patches",
                     "x: f32[1,4,4,4]; w: f32[2,1,1,1] = random; s = DepthToSpace(x, blocksize=2); y = Conv(s, w)"));
}

}  // namespace
}  // namespace untwist::internal
