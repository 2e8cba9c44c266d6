#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(GatherNd, WithOneCoordinateIsAGather) {
  EXPECT_TRUE(Fires("gather-nd-as-gather", "x: f32[3,N]; i: i64[2,2,1] = [2,-1,0,1]; y = GatherND(x, i)"));
  EXPECT_TRUE(Fires("gather-nd-as-gather", "x: f32[3,4]; i: i64[1]; y = GatherND(x, i)"));
}

TEST(GatherNd, NotWithMoreCoordinatesOrABatch) {
  EXPECT_FALSE(Fires("gather-nd-as-gather", "x: f32[3,1]; i: i64[1,2] = [2,0]; y = GatherND(x, i)"));
  EXPECT_FALSE(Fires("gather-nd-as-gather", "x: f32[2,2]; i: i64[2,1]; y = GatherND(x, i, batch_dims=1)"));
  EXPECT_FALSE(FiresUnchecked("gather-nd-as-gather", "x: f32[3,4]; i: i64[2,K]; y = GatherND(x, i)"));
  EXPECT_FALSE(FiresUnchecked("gather-nd-as-gather", "x: f32; i: i64[2,1]; y = GatherND(x, i)"));
  EXPECT_FALSE(FiresUnchecked("gather-nd-as-gather", "x: f32[3,4]; i: i64[2,1]; y = custom.GatherND(x, i)"));
}

TEST(MatMulAsGemm, TakesATransposeAsAFlag) {
  constexpr absl::string_view kText = "x: f32[N,4]; z: f32[5,4]; t = Transpose(z); y = MatMul(x, t)";
  EXPECT_TRUE(Fires("matmul-as-gemm", kText));
  EXPECT_EQ(OptimizedText(kText), "y = Gemm(x, z, transB=1)");
}

TEST(MatMulAsGemm, NotOfStacksOrIntegersOrWithoutABias) {
  EXPECT_FALSE(Fires("matmul-as-gemm", "x: f32[2,3,4]; z: f32[2,4,5]; y = MatMul(x, z)"));
  EXPECT_FALSE(Fires("matmul-as-gemm", "x: i32[3,4]; z: i32[4,5]; y = MatMul(x, z)"));
  EXPECT_FALSE(Fires("matmul-as-gemm", "opset 10; x: f32[3,4]; z: f32[4,5]; y = MatMul(x, z)"));
}

}  // namespace
}  // namespace untwist::internal
