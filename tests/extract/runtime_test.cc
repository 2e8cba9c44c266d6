// Forms that the rules offer, and that a result must not take however cheap they are.
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// The operators of the result, where `op` is very dear.
std::string OpsAvoiding(const char* op, absl::string_view text) {
  Options options;
  options.costs.surcharges[op].node = 1e9;
  return OptimizedOps(text, options);
}

TEST(Runtime, AQuantizedMatMulStaysOne) {
  constexpr absl::string_view kProduct = "x: f32[4,4]; q: i8[4,4]; d = $0; y = $1";
  for (const char* product : {"MatMul(x, d)", "MatMul(d, x)"}) {
    EXPECT_EQ(OpsAvoiding("MatMul", absl::Substitute(kProduct, "DequantizeLinear(q, 0.5)", product)),
              "DequantizeLinear MatMul");
    EXPECT_EQ(OpsAvoiding("MatMul", absl::Substitute(kProduct, "Cast(q, to=1)", product)), "Cast Gemm");
  }
}

TEST(Runtime, AQuantizedUnitIsNotCutUp) {
  EXPECT_EQ(OpsAvoiding("Split", R"(
      x: f32[2,3]; w: f32[3,4] = random
      m = MatMul(x, w); q = QuantizeLinear(m, 0.5); d = DequantizeLinear(q, 0.5); a, b = Split(d, axis=1))"),
            "DequantizeLinear MatMul QuantizeLinear Slice Slice");
}

TEST(Runtime, HardSwishIsForFloat32AndFloat16) {
  constexpr absl::string_view kSpelled =
      "x: $0[9]; k: $0[] = 3; l: $0[] = 0; h: $0[] = 6; a = Add(x, k); c = Clip(a, l, h); m = Mul(x, c); y = Div(m, h)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kSpelled, "f16")), "HardSwish");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kSpelled, "f64")), "Add Clip Div Mul");
}

TEST(Runtime, ANewBatchNormalizationLeadsThroughAReluToAConv) {
  constexpr absl::string_view kScaled = R"(
      x: f32[2,3,40,40]; s: f32[3,1,1] = random; t: f32[3,1,1] = random; w: f32[2,3,3,3]
      m = Mul(x, s); a = Add(m, t); r = $0(a); y = Conv(r, w))";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kScaled, "Relu")), "BatchNormalization Conv Relu");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kScaled, "Tanh")), "Add Conv Mul Tanh");
}

TEST(Runtime, TheEndOfASpelledGeluStaysOutOfAConv) {
  constexpr absl::string_view kScaled =
      "x: f32[1,2,64]; w: f32[3,2,2] = random; $0; c = Mul(x, b); h = Mul(c, 0.5); y = Conv(h, w)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kScaled, "b = Exp(x)")), "Conv Exp Mul");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kScaled, "a = Div(x, 1.4142135); e = Erf(a); b = Add(e, 1.0)")),
            "Add Conv Div Erf Mul Mul");
}

TEST(Runtime, AnAveragePoolOfOpset19GetsNoUnevenPads) {
  constexpr absl::string_view kPadded =
      "opset $0; x: f32[1,2,5,6]; p = Pad(x, [$1]); y = AveragePool(p, kernel_shape=[3,3], $2)";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kPadded, 19, "0,0,1,1,0,0,1,1", "")), "AveragePool");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kPadded, 18, "0,0,0,0,0,0,1,2", "")), "AveragePool");
  EXPECT_EQ(OptimizedOps(absl::Substitute(kPadded, 19, "0,0,0,0,0,0,1,2", "")), "AveragePool Pad");
  // The sums are even here, but the input's own pool is not.
  const std::string uneven = absl::Substitute(kPadded, 19, "0,0,1,1,0,0,0,0", "pads=[0,0,1,1], count_include_pad=1");
  EXPECT_EQ(Optimize(ParseModel(uneven)).value().model.graph.nodes.size(), 2);
}

}  // namespace
}  // namespace untwist::internal
