#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// A Conv between Transposes from and to channels last.
std::string ChannelsLast(absl::string_view weight, absl::string_view conv) {
  return absl::StrCat("x: f32[N,3,5,4]; b: f32[6] = random; w: f32", weight,
                      "; t = Transpose(x, perm=[0,3,1,2]); c = ", conv, "; y = Transpose(c, perm=[0,2,3,1])");
}

TEST(PointwiseConv, IsAGemmWithTheChannelsLast) {
  for (const char* conv : {"Conv(t, w, b)", "Conv(t, w, dilations=[2,2], auto_pad=\"SAME_UPPER\")"}) {
    EXPECT_TRUE(Fires("pointwise-conv-as-gemm", ChannelsLast("[6,4,1,1] = random", conv)));
  }
}

TEST(PointwiseConv, NotIfPositionsOrGroupsMatter) {
  const std::pair<const char*, const char*> cases[] = {
      {"[6,4,1,2] = random", "Conv(t, w, auto_pad=\"SAME_UPPER\")"},
      {"[6,2,1,1] = random", "Conv(t, w, group=2)"},
      {"[6,4,1,1] = random", "Conv(t, w, strides=[1,2])"},
      {"[6,4,1,1] = random", "Conv(t, w, pads=[0,1,0,0])"},
      {"[6,4,1,1] = random", "Conv(t, w, strides=[2,1], pads=[1,0,1,0])"},
      {"[4,4,1,1] = random", "ConvTranspose(t, w)"},
      {"[6,4,1,1]", "Conv(t, w)"},
  };
  for (const auto& [weight, conv] : cases) EXPECT_FALSE(Fires("pointwise-conv-as-gemm", ChannelsLast(weight, conv)));
}

TEST(PointwiseConv, NotWhereAGemmNeedsABiasOrNothingWantsTheChannelsLast) {
  EXPECT_FALSE(Fires("pointwise-conv-as-gemm", "opset 10;" + ChannelsLast("[6,4,1,1] = random", "Conv(t, w)")));
  EXPECT_FALSE(Fires("pointwise-conv-as-gemm", "x: f32[2,4,3]; w: f32[6,4,1] = random; y = Conv(x, w)"));
  EXPECT_FALSE(Fires("pointwise-conv-as-gemm", "x: f32[2,4,1]; w: f32[6,4,1] = random; y = Conv(x, w)"));
}

// The type, and the shapes of the scale and of the shift.
constexpr absl::string_view kScaled = "x: $0[N,3,3]; s: $0$1 = random; t: $0$2 = random; m = Mul(x, s); y = Add(m, t)";

TEST(FuseBatchNorm, OfAScaleAndAShiftAlongOneAxis) {
  EXPECT_TRUE(Fires("fuse-batch-norm", absl::Substitute(kScaled, "f32", "[3,1]", "[3,1]")));
  EXPECT_TRUE(Fires("fuse-batch-norm", absl::Substitute(kScaled, "f32", "[]", "[3]")));
}

TEST(FuseBatchNorm, NotOfAnythingElse) {
  EXPECT_FALSE(Fires("fuse-batch-norm", absl::Substitute(kScaled, "f32", "[3]", "[3,1]")));
  EXPECT_FALSE(Fires("fuse-batch-norm", absl::Substitute(kScaled, "f32", "[3,1]", "[3]")));
  EXPECT_FALSE(Fires("fuse-batch-norm", absl::Substitute(kScaled, "f16", "[3,1]", "[3,1]")));
  EXPECT_FALSE(Fires("fuse-batch-norm", "x: f32[2,2]; y = Mul(x, [2.0,3.0])"));
  EXPECT_FALSE(Fires("fuse-batch-norm", "x: f32[2,2]; m = Mul(x, [2.0,3.0]); a = Add(m, 1.0); y = Floor(a)"));
}

TEST(FuseBatchNorm, NotOverChannelsThatAreUnknownOrPastCounting) {
  for (const char* channels : {"C", "100000000000"}) {
    EXPECT_FALSE(FiresUnchecked("fuse-batch-norm", absl::Substitute(R"(
      x: f32[2,$0,3]; w: f32[2,$0,2]; m = Mul(x, 2.0); a = Add(m, 1.0); r = Relu(a); y = Conv(r, w))",
                                                                    channels)));
  }
}

}  // namespace
}  // namespace untwist::internal
