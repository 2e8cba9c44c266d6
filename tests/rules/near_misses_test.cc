// Graphs that come as near to a rule as they can, so that one guard alone stops it.
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

void ExpectNoMatch(absl::string_view rule, std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) EXPECT_EQ(Matches(rule, text), 0) << text;
}

TEST(NearMiss, OfArithmetic) {
  ExpectNoMatch("fuse-arithmetic",
                {
                    "x: f32[3,1]; a = Mul(x, [1.0,2.0]); y = Mul(a, 2.0)",
                    "x: f32[4]; a = Div(2.0, x); y = Mul(a, 3.0)",
                    "x: f32[2,3]; a = Mul(x, [1.0,2.0,3.0]); r = Reshape(a, [3,2]); y = Mul(r, [4.0,5.0])",
                    "x: i8[4]; c: i8[] = 3; a = Mul(x, c); y = Mul(a, c)",
                    "x: f32[2]; a = Mul([1.0,2.0], 2.0); b = Mul(a, 3.0); y = Max(x, b)",
                    "x: f32[2000,2000]; r: f32[2000] = random; c: f32[2000,1] = random; a = Mul(x, r); y = Mul(a, c)",
                });
  // A product of integers may wrap to the other side of 0.
  ExpectNoMatch("fuse-across-relu", {"x: i32[4]; c: i32[] = 3; a = Mul(x, c); r = Relu(a); y = Mul(r, c)"});
  constexpr absl::string_view kAround = "x: f32[9]; $0; r = Relu(a); y = $1";
  ExpectNoMatch("fuse-across-relu", {
                                        absl::Substitute(kAround, "a = Add(x, 1.0)", "Mul(r, -2.0)"),
                                        absl::Substitute(kAround, "m = Mul(x, 2.0); a = Add(m, 1.0)", "Mul(r, -2.0)"),
                                        absl::Substitute(kAround, "a = Mul(x, -2.0)", "Mul(r, -2.0)"),
                                        absl::Substitute(kAround, "a = Mul(x, 2.0)", "Add(r, 1.0)"),
                                        absl::Substitute(kAround, "a = Mul(x, 2.0)", "Div(r, 0.0)"),
                                    });
}

TEST(NearMiss, OfClips) {
  ExpectNoMatch("merge-clips", {
                                   "x: f32[4]; low: f32[] = nan; a = Clip(x, low, 1.0); y = Clip(a, -1.0, 2.0)",
                                   "x: f32[4]; a = Relu(x); y = Relu(a)",
                               });
  EXPECT_EQ(OptimizedText("x: f32[9]; a = Clip(x, -1.0); y = Clip(a, 0.5)"), "y = Clip(x, 0.5)");
}

TEST(NearMiss, OfANegatedCondition) {
  ExpectNoMatch("swap-where", {"c: bool[4]; x: bool[4]; n = Not(x); y = Where(c, n, x)"});
}

TEST(NearMiss, OfCopies) {
  ExpectNoMatch("drop-expands", {"x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = PRelu(e, z)",
                                 "opset 12; x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = Pow(e, z)"});
  ExpectNoMatch("drop-empty-parts",
                {"x: f32[0]; y = Concat(x, x, axis=0)", "x: f32[2,N]; z: f32[3,M]; y = Concat(x, z, axis=0)"});
  ExpectNoMatch("drop-identities", {"opset 19; x: float8e5m2[2]; y = Cast(x, to=19)"});
  ExpectNoMatch("drop-expands",
                {"x: f32[2,1]; z: f32[3,1]; e = Expand(x, [2,3]); r = Reshape(e, [3,2]); y = Add(r, z)"});
  ExpectNoMatch("drop-empty-parts", {
                                        "x: f32[0]; z: f32[1]; y = Add(x, z)",
                                        "x: f32; z: f32[3]; y = Concat(x, z, axis=0)",
                                        "opset 19; x: float8e5m2[2]; z: float8e5m2[0]; y = Concat(x, z, axis=0)",
                                    });
  ExpectNoMatch(
      "merge-concats",
      {"x: f32[2,3]; z: f32[4,3]; a = Concat(x, x, axis=0); y = Concat(a, z, axis=1)",
       "x: f32[2]; a = Concat(x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, axis=0); y = Concat(a, x, axis=0)"});
}

TEST(NearMiss, OfColumns) {
  constexpr absl::string_view kProduct =
      "x: f32[2,3]; w: f32[3,6] = random; m = MatMul(x, w); $0; y = Slice(a, [1], [3], [-1]); return a, y";
  constexpr absl::string_view kFar =
      "b = Exp(m); c = Sin(b); d = Cos(c); e = Sin(d); f = Cos(e); g = Sin(f); a = Cos(g)";
  EXPECT_EQ(Matches("split-weights", absl::Substitute(kProduct, "a = Exp(m)")), 1);
  for (const absl::string_view between : {kFar,
                                          {"a = Pad(m, [1,0,0,0])"},
                                          {"a = Softmax(m, axis=0)"},
                                          {"a = Reshape(m, [3,4])"},
                                          {"a = Reshape(m, [12])"},
                                          {"a = Sum(m, m, m, m)"}}) {
    EXPECT_EQ(Matches("split-weights", absl::Substitute(kProduct, between)), 0) << between;
  }
  ExpectNoMatch("split-weights",
                {"x: f32[1,2,6]; w: f32[3,2,2] = random; c = Conv(x, w); y = Slice(c, [1], [3], [2])"});
}

TEST(NearMiss, OfSelections) {
  constexpr absl::string_view kTwice = "x: f32[$0]; a = Slice(x, [1], [4], [$1]); y = Slice(a, [1], [3], [$2])";
  constexpr absl::string_view kJoined =
      "x: f32[$0]; a = Slice(x, [0], [1], [$1]); b = Slice(x, [2], [3], [$1]); y = Concat(b, a, axis=$2)";
  constexpr absl::string_view kCut = "x: f32[$0]; z: f32[$1]; c = Concat(x, z, axis=$2); y = Slice(c, [0], [2], [$3])";
  ExpectNoMatch("merge-selections",
                {
                    // No list of indices is known,
                    absl::Substitute(kTwice, "5,N,5", 0, 2),
                    absl::Substitute(kTwice, "5,N,5", 2, 0),
                    absl::Substitute(kJoined, "4,N,4", 0, 2),
                    absl::Substitute(kJoined, "4,N,4", 2, 0),
                    absl::Substitute(kCut, "4,N,4", "4,N,4", 0, 2),
                    absl::Substitute(kCut, "4,N,4", "4,N,4", 2, 0),
                    absl::Substitute(kCut, "N", "3", 0, 0),
                    absl::Substitute(kCut, "N,4", "3,4", 0, 1),
                    // or it is too long,
                    absl::Substitute(kTwice, "40000", 0, 0),
                    absl::Substitute(kTwice, "200,200", 0, 1),
                    "x: f32[20000]; a = Slice(x, [1], [20000]); y = Concat(a, a, axis=0)",
                    // or folding does better.
                    "x: f32[2]; c: f32[9] = random; a = Slice(c, [1], [8]); b = Slice(a, [1], [3]); y = Add(x, b)",
                    "x: f32[2,3]; t = Transpose(x); y = Gather(t, 1)",
                });
}

TEST(NearMiss, OfSelectionsThatCannotBeListed) {
  const std::string parts = "p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15, y";
  ExpectNoMatch(
      "merge-selections",
      {
          "x: f32[9]; a = Slice(x, [1], [5]); y = Gather(a, [0,7])",
          "x: f32[N]; z: f32[3]; c = Concat(x, z, axis=0); a = Gather(c, [0,1,2]); y = Slice(a, [1], [3])",
          "x: f32[40000]; z: f32[3]; c = Concat(z, x, axis=0); y = Slice(c, [0], [2])",
          absl::StrCat("x: f32[20]; a = Slice(x, [1], [18]); ", parts, " = Split(a)"),
          absl::StrCat("x: f32[17]; ", parts, " = Split(x); c = Concat(", parts, ", axis=0)"),
          "x: f32[2]; c = Concat(x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, axis=0); y = Slice(c, [0], [1])",
      });
}

TEST(NearMiss, OfFolding) {
  // The number of results is not known beforehand.
  EXPECT_TRUE(
      Optimize(
          ParseModel(
              "x: f32[2]; c: f32[5000] = random; u = NonZero(c); s = ReduceMax(u); f = Cast(s, to=1); y = Add(x, f)"))
          .ok());
  ExpectNoMatch("fold-into-weights",
                {
                    "x: f16[2,4]; s: f32[4] = random; n = LayerNormalization(x, s); c: f16[] = 2; y = Mul(n, c)",
                    "x: f32[0,2,4]; w: f32[3,2,2] = random; c = Conv(x, w); y = Mul(c, 2.0)",
                });
  ExpectNoMatch("fold-before-conv", {"x: f32[1,C,4]; w: f32[3,2,2] = random; a = Mul(x, 2.0); y = Conv(a, w)"});
}

TEST(NearMiss, OfTheLimitOnRank) {
  constexpr absl::string_view kChosen = "x: f32[$0]; a = Gather(x, [$1]); y = Gather(a, [$2])";
  const auto has_only_gathers = [](absl::string_view text, int max_rank) {
    return OptimizedOps(text, {.costs = {.node = 1, .surcharges = {{"Gather", {.node = 100}}}},
                               .max_rank = max_rank}) == "Gather";
  };
  for (const std::string& text : {absl::Substitute(kChosen, 8, "7,6,5,4,3,2,1,0", "7,3,5,1,6,2,4,0"),
                                  absl::Substitute(kChosen, 16, "10,8,2,0", "3,2,1,0")}) {
    EXPECT_FALSE(has_only_gathers(text, 6)) << text;
    EXPECT_TRUE(has_only_gathers(text, 2)) << text;
  }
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
      {"x: f32[0,3]; y = Einsum(x)", "ij->ji"},
      {"opset 12; x: bfloat16[2,3]; y = Einsum(x)", "ij->ji"},
      {"x: f32[1,3]; z: f32[2,3]; y = Einsum(x, z)", "ij,ij->ij"},
      {"x: f32[3,3]; y = Einsum(x, x, x)", "ij,jk,kl->il"},
      {"x: i8[3,3]; y = Einsum(x, x)", "ij,jk->ik"},
      {"x: f32[2,2,2,2]; y = Einsum(x, x)", "abcd,defg->abcefg"},
  };
  for (const auto& [text, equation] : cases) {
    Model model = ParseModel(text);
    model.graph.nodes.back().Set("equation", std::string(equation));
    EXPECT_EQ(Matches("lower-einsums", model), 0) << equation;
  }
}

TEST(NearMiss, OfFusedOperators) {
  constexpr absl::string_view kGelu =
      "opset 20; x: f32[$0]; a = Div(x, 1.4142135); e = Erf(a); b = Add(e, 1.0); c = Mul(x, b); y = Mul(c, $1)";
  ExpectNoMatch("fuse-gelu", {absl::Substitute(kGelu, 3, "[0.5,1.0,2.0]"), absl::Substitute(kGelu, 3, "0.50001")});
  ExpectNoMatch("fuse-layer-norm", {R"(
      x: f32[1]; m = ReduceMean(x); c = Sub(x, m); p = Mul(c, c); v = ReduceMean(p); a = Add(v, 0.25); s = Sqrt(a)
      y = Div(c, s))"});
  ExpectNoMatch("fuse-batch-norm",
                {"x: f32[1,2,4]; m = Mul(x, 0.1); a = Add(m, 1.0); r = Relu(a); y = MaxPool(r, kernel_shape=[2])"});
  ExpectNoMatch("fuse-batch-norm", {"x: f32[1,2,4]; w: f32[3,2,2]; m = Mul(x, 0.1); r = Relu(m); y = Conv(r, w)"});
  ExpectNoMatch("fuse-hard-swish",
                {"x: f32[4]; a = Add(x, 3.0); c = Clip(a, 0.0); m = Mul(x, c); y = Div(m, 6.0)",
                 "x: f32[4]; c: f32[4] = random; g = HardSigmoid(c, alpha=0.16666667); m = Mul(g, c); y = Max(x, m)"});
}

TEST(NearMiss, OfWeights) {
  constexpr absl::string_view kScaled = "$0; y = Mul(m, [1.0,2.0,3.0,4.0])";
  ExpectNoMatch("fold-into-weights",
                {
                    absl::Substitute(kScaled, "x: f32[4]; c: f32[4] = random; m = LayerNormalization(c, x)"),
                    absl::Substitute(kScaled, "x: f32[4,4]; w: f32[4,4] = random; m = LayerNormalization(x, w)"),
                    "x: f32[1,4]; w: f32[4,2] = random; c: f32[3,2] = random; m = MatMul(x, w); y = Mul(m, c)",
                    "c: f32[2,2,3] = random; w: f32[2,2,1]; m = Conv(c, w); y = Mul(m, 2.0)",
                    "x: f32[2,4]; w: f32[4,3] = random; m = MatMul(x, w); r = Reshape(m, [3,2]); y = Mul(r, [1.0,2.0])",
                    "x: f32[2,4]; w: f32[4,2] = random; b: f32[2]; m = Gemm(x, w, b); y = Mul(m, 2.0)",
                });
  EXPECT_EQ(OptimizedOps("x: f32[1,1,3]; w: f32[2,1,1] = [1,nan]; m = Conv(x, w); y = Mul(m, 2.0)"), "Conv Mul");
  // The size of the channels is C + 2, and not 2.
  ExpectNoMatch("batch-norm-as-arithmetic", {R"(
      x: f32[1,C,3]; z: f32[1,2,3]; c: f32[2] = [1,2]; j = Concat(x, z, axis=1); y = BatchNormalization(j, c, c, c, c))",
                                             "x: f32[4]; c: f32[1] = [2]; y = BatchNormalization(x, c, c, c, c)"});
  ExpectNoMatch("matmul-as-gemm", {"opset 10; x: f32[2,3]; z: f32[3,4]; y = MatMul(x, z)"});
  constexpr absl::string_view kPointwise =
      "x: f32[1,4,$0]; w: f32[$1,1] = random; t = Transpose(x, perm=[0,2,1]); y = Conv(t, w)";
  ExpectNoMatch("pointwise-conv-as-gemm",
                {absl::Substitute(kPointwise, 1, "3,1"), absl::Substitute(kPointwise, 2, "1,2"),
                 absl::Substitute(kPointwise, "C", "3,2")});
}

TEST(NearMiss, OfPads) {
  constexpr absl::string_view kPadded = "x: f32[1,2,5]; p = Pad(x, [$0]); y = $1";
  ExpectNoMatch(
      "fold-pads",
      {
          absl::Substitute(kPadded, "0,0,0,0,0,1", "AveragePool(p, kernel_shape=[3], strides=[2], ceil_mode=1)"),
          absl::Substitute(kPadded, "0,1,0,0,0,0", "Conv(p, w); w: f32[3,3,2]"),
          absl::Substitute(kPadded, "0,0,-1,0,0,1", "Conv(p, w); w: f32[3,2,2]"),
          absl::Substitute(kPadded, "0,0,1,0,0,1", "Conv(p, w, auto_pad=\"VALID\", pads=[1,1]); w: f32[3,2,2]"),
          absl::Substitute(kPadded, "0,0,1,0,0,1", "ConvTranspose(p, w, kernel_shape=[2]); w: f32[2,3,2]"),
      });
}

TEST(NearMiss, OfAQuantizedRoundTrip) {
  constexpr absl::string_view kTrip = "opset 23; $0; d = DequantizeLinear(q, $1); y = QuantizeLinear(d, $2)";
  EXPECT_TRUE(FiresUnchecked("drop-round-trips", absl::Substitute(kTrip, "q: u8[2]", "0.5", "0.5")));
  ExpectNoMatch("drop-round-trips",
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
  ExpectNoMatch("merge-casts", {
                                   "x: f32[2]; a = Cast(x, to=7); y = Cast(a, to=11)",
                                   "x: f16[2]; a = Cast(x, to=1); y = Exp(a)",
                                   "c: bool[2]; x: f32[2]; a = Where(c, x, 1.0); y = Cast(a, to=11)",
                                   "x: f16[2]; a = Cast(x, to=1); y = Cast(a, to=8)",
                                   "x: bool[2]; a = Cast(x, to=8); y = Cast(a, to=1)",
                                   "x: string[2]; a = Cast(x, to=6); y = Cast(a, to=7)",
                               });
}

TEST(NearMiss, OfAStringWhereANumberBelongs) {
  for (const auto& [rule, nodes] : {std::pair("batch-norm-as-arithmetic", "y = BatchNormalization(x, s, s, s, s)"),
                                    std::pair("move-selections", "z: f32[M,1,4]; a = Add(x, z); y = Gather(a, s)")}) {
    Model model = ParseModel(absl::StrCat("x: f32[N,1,4]; s: f32[1] = [1]; ", nodes));
    model.graph.constants[0].tensor = Tensor::FromStrings({1}, {"a"});
    EXPECT_FALSE(FiresUnchecked(rule, model)) << rule;
  }
}

TEST(NearMiss, OfMotion) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[8,6]; q: i8[8,5] = random
    t = Transpose(x); d = DequantizeLinear(q, 0.5); m = MatMul(t, d); y = Transpose(m))"),
            "DequantizeLinear MatMul Transpose Transpose");
  // As one Transpose, these two would need four axes.
  constexpr absl::string_view kShuffled = R"(
    x: f32[6,35]; a = Reshape(x, [2,3,35]); b = Transpose(a, perm=[1,0,2]); c = Reshape(b, [6,5,7])
    y = Transpose(c, perm=[0,2,1]))";
  EXPECT_EQ(OptimizedOps(kShuffled), "Reshape Reshape Transpose");
  EXPECT_EQ(OptimizedOps(kShuffled, {.max_rank = 3}), "Reshape Reshape Transpose Transpose");
  // In the other layout the Add would need four axes.
  constexpr absl::string_view kInterleaved = R"(
    x: f32[2,2,6]; c: f32[4] = random
    t = Transpose(x, perm=[0,2,1]); r = Reshape(t, [6,4]); y = Add(r, c))";
  EXPECT_TRUE(Fires("move-views", kInterleaved));
  EXPECT_FALSE(Fires("move-views", kInterleaved, {.max_rank = 2}));
}

// The other side of a guard: it must stop no more than it is there for.
TEST(NearHit, BesideAQuantizedWeight) {
  constexpr absl::string_view kTwisted = "x: f32[$0]; q: i8[$1] = random; d = DequantizeLinear(q, 0.5); $2";
  EXPECT_EQ(OptimizedOps(absl::Substitute(kTwisted, "8,6", "6,8", "t = Transpose(x); m = Max(t, d); y = Transpose(m)")),
            "DequantizeLinear Max");
  EXPECT_EQ(OptimizedOps(
                absl::Substitute(kTwisted, "2,3,8", "8,5",
                                 "t = Transpose(x, perm=[1,0,2]); m = MatMul(t, d); y = Transpose(m, perm=[1,0,2])")),
            "DequantizeLinear MatMul");
}

TEST(NearHit, BehindAnotherOperator) {
  EXPECT_TRUE(Fires("matmul-as-gemm", "x: f32[2,3]; z: f32[3,4]; e = Exp(x); y = MatMul(e, z)"));
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; w: f32[3,4] = random; m = MatMul(x, w); c = Cast(m, to=1); y = Mul(c, 0.1)"),
            "MatMul");
  EXPECT_EQ(OptimizedOps("x: f32[2]; c: f32[4] = random; p, q = Split(c); a = Max(x, p); y = Min(a, q)"), "Max Min");
}

}  // namespace
}  // namespace untwist::internal
