// Graphs that come as near to a rule as they can, so that one guard alone stops it.
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

void ExpectNoneFires(absl::string_view rule, std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) EXPECT_FALSE(FiresUnchecked(rule, text)) << text;
}

TEST(NearMiss, OfArithmetic) {
  ExpectNoneFires("fuse-arithmetic",
                  {
                      "x: f32[3,1]; a = Mul(x, [1.0,2.0]); y = Mul(a, 2.0)",
                      "x: f32[2000,2000]; r: f32[2000] = random; c: f32[2000,1] = random; a = Mul(x, r); y = Mul(a, c)",
                  });
  // A product of integers may wrap to the other side of 0.
  ExpectNoneFires("fuse-across-relu", {"x: i32[4]; c: i32[] = 3; a = Mul(x, c); r = Relu(a); y = Mul(r, c)"});
}

TEST(NearMiss, OfClips) {
  ExpectNoneFires("merge-clips", {
                                     "x: f32[4]; low: f32[] = nan; a = Clip(x, low, 1.0); y = Clip(a, -1.0, 2.0)",
                                     "x: f32[4]; a = Relu(x); y = Relu(a)",
                                 });
}

TEST(NearMiss, OfCopies) {
  ExpectNoneFires("drop-expands", {"x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = PRelu(e, z)",
                                   "opset 12; x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = Pow(e, z)"});
  ExpectNoneFires("drop-empty-parts",
                  {"x: f32[0]; y = Concat(x, x, axis=0)", "x: f32[2,N]; z: f32[3,M]; y = Concat(x, z, axis=0)"});
  ExpectNoneFires("split-weights", {R"(
      x: f32[2,3]; w: f32[3,4] = random
      m = MatMul(x, w); q = QuantizeLinear(m, 0.5); d = DequantizeLinear(q, 0.5); a, b = Split(d, axis=1))"});
  ExpectNoneFires("drop-identities", {"opset 19; x: float8e5m2[2]; y = Cast(x, to=19)"});
}

TEST(NearMiss, OfIndicesThatAreASliceOrAView) {
  const std::pair<int, const char*> cases[] = {{12, "3,2,1"},   {12, "0,1,4"},  {12, "0,1,4,6"}, {12, "0,5"},
                                               {12, "2,3,6,7"}, {4, "0,1,1,2"}, {4, "1,1"}};
  for (const auto& [size, indices] : cases) {
    EXPECT_TRUE(Fires("merge-selections",
                      absl::Substitute("x: f32[$0]; a = Slice(x, [1], [$0]); y = Gather(a, [$1])", size, indices)));
  }
  EXPECT_TRUE(Fires("merge-selections", "x: f32[4]; a = Slice(x, [0], [3]); y = Gather(a, [0,1,1,2])"));
  EXPECT_FALSE(Fires("merge-selections", "x: f32[N]; z: f32[3]; c = Concat(x, z, axis=0); y = Gather(c, [0,1])"));
}

TEST(NearMiss, OfEinsums) {
  const std::pair<const char*, const char*> cases[] = {
      {"x: f32[3,3]; y = Einsum(x)", "ji"},
      {"x: f32[2,3,4]; y = Einsum(x)", "...ij->...ji"},
      {"x: f32[0,3]; y = Einsum(x)", "ij->ji"},
      {"x: f32[1,3]; z: f32[2,3]; y = Einsum(x, z)", "ij,ij->ij"},
      {"x: f32[3,3]; y = Einsum(x, x, x)", "ij,jk,kl->il"},
      {"x: i8[3,3]; y = Einsum(x, x)", "ij,jk->ik"},
      {"x: f32[2,2,2,2]; y = Einsum(x, x)", "abcd,defg->abcefg"},
  };
  for (const auto& [text, equation] : cases) {
    Model model = ParseModel(text);
    model.graph.nodes.back().Set("equation", std::string(equation));
    EXPECT_FALSE(FiresUnchecked("lower-einsums", model)) << equation;
  }
}

TEST(NearMiss, OfFusedOperators) {
  constexpr absl::string_view kGelu =
      "opset 20; x: f32[$0]; a = Div(x, 1.4142135); e = Erf(a); b = Add(e, 1.0); c = Mul(x, b); y = Mul(c, $1)";
  ExpectNoneFires("fuse-gelu", {absl::Substitute(kGelu, 3, "[0.5,1.0,2.0]"), absl::Substitute(kGelu, 1, "0.5")});
  ExpectNoneFires("fuse-layer-norm", {R"(
      x: f32[1]; m = ReduceMean(x); c = Sub(x, m); p = Mul(c, c); v = ReduceMean(p); a = Add(v, 0.25); s = Sqrt(a)
      y = Div(c, s))"});
  ExpectNoneFires("fuse-batch-norm",
                  {"x: f32[1,2,4]; m = Mul(x, 0.1); a = Add(m, 1.0); r = Relu(a); y = MaxPool(r, kernel_shape=[2])"});
}

TEST(NearMiss, OfWeights) {
  constexpr absl::string_view kScaled = "$0; y = Mul(m, [1.0,2.0,3.0,4.0])";
  ExpectNoneFires("fold-into-weights",
                  {
                      absl::Substitute(kScaled, "x: f32[4]; c: f32[4] = random; m = LayerNormalization(c, x)"),
                      absl::Substitute(kScaled, "x: f32[4,4]; w: f32[4,4] = random; m = LayerNormalization(x, w)"),
                      "x: f32[1,4]; w: f32[4,2] = random; c: f32[3,2] = random; m = MatMul(x, w); y = Mul(m, c)",
                      "c: f32[2,2,3] = random; w: f32[2,2,1]; m = Conv(c, w); y = Mul(m, 2.0)",
                  });
  EXPECT_EQ(OptimizedOps("x: f32[1,1,3]; w: f32[2,1,1] = [1,nan]; m = Conv(x, w); y = Mul(m, 2.0)"), "Conv Mul");
}

TEST(NearMiss, OfPads) {
  constexpr absl::string_view kPadded = "x: f32[1,2,5]; p = Pad(x, [$0]); y = $1";
  ExpectNoneFires(
      "fold-pads",
      {
          absl::Substitute(kPadded, "0,0,0,0,0,1", "AveragePool(p, kernel_shape=[3], strides=[2], ceil_mode=1)"),
          absl::Substitute(kPadded, "0,1,0,0,0,0", "Conv(p, w); w: f32[3,3,2]"),
          absl::Substitute(kPadded, "0,0,1,0,0,1", "ConvTranspose(p, w, kernel_shape=[2]); w: f32[2,3,2]"),
      });
}

TEST(NearMiss, OfAQuantizedRoundTrip) {
  constexpr absl::string_view kTrip = "opset 23; $0; d = DequantizeLinear(q, $1); y = QuantizeLinear(d, $2)";
  EXPECT_TRUE(FiresUnchecked("drop-round-trips", absl::Substitute(kTrip, "q: u8[2]", "0.5", "0.5")));
  ExpectNoneFires("drop-round-trips",
                  {
                      absl::Substitute(kTrip, "q: u8[2]; s: f16[] = 0.5", "s, output_dtype=1", "s"),
                      absl::Substitute(kTrip, "q: u8[2]; s: f32[2] = [0.5,0]", "s, axis=0", "s, axis=0"),
                      absl::Substitute(kTrip, "q: u8[2]", "0.0", "0.0"),
                      absl::Substitute(kTrip, "q: float8e5m2[2]", "0.5", "0.5, output_dtype=19"),
                      absl::Substitute(kTrip, "q: i8[2]", "0.5", "0.5"),
                      absl::Substitute(kTrip, "q: i16[2]", "1e36", "1e36, output_dtype=5"),
                      absl::Substitute(kTrip, "q: u8[2]", "0.5, output_dtype=16", "0.5"),
                      absl::Substitute(kTrip, "q: u8[2]", "0.5", "0.5, precision=16"),
                      absl::Substitute(kTrip, "q: u8[2]; z: u8[] = 3", "0.5, z", "0.5"),
                  });
}

TEST(NearMiss, OfCasts) {
  ExpectNoneFires("merge-casts", {
                                     "x: f32[2]; a = Cast(x, to=7); y = Cast(a, to=11)",
                                     "x: f16[2]; a = Cast(x, to=1); y = Exp(a)",
                                     "c: bool[2]; x: f32[2]; a = Where(c, x, 1.0); y = Cast(a, to=11)",
                                     "x: f16[2]; a = Cast(x, to=1); y = Cast(a, to=8)",
                                     "x: bool[2]; a = Cast(x, to=8); y = Cast(a, to=1)",
                                     "x: string[2]; a = Cast(x, to=6); y = Cast(a, to=7)",
                                 });
}

TEST(NearMiss, OfMotion) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[8,6]; q: i8[8,5] = random
    t = Transpose(x); d = DequantizeLinear(q, 0.5); m = MatMul(t, d); y = Transpose(m))"),
            "DequantizeLinear MatMul Transpose Transpose");
  // In the other layout the Add would need four axes.
  constexpr absl::string_view kInterleaved = R"(
    x: f32[2,2,6]; c: f32[4] = random
    t = Transpose(x, perm=[0,2,1]); r = Reshape(t, [6,4]); y = Add(r, c))";
  EXPECT_TRUE(Fires("move-views", kInterleaved));
  EXPECT_FALSE(Fires("move-views", kInterleaved, {.max_rank = 2}));
}

}  // namespace
}  // namespace untwist::internal
