#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// `body` computes b, of rank 3, from a, which is x with perm [1,2,0].
std::string Wrapped(absl::string_view shape, absl::string_view body) {
  return absl::StrCat("x: f32", shape, "; a = Transpose(x, perm=[1,2,0]);", body, "; y = Transpose(b, perm=[2,0,1])");
}

TEST(Motion, CancelsAcrossEachKindOfOperator) {
  const std::pair<const char*, const char*> cases[] = {
      {"b = Relu(a)", "Relu"},
      {"c: f32[4,1] = random; b = PRelu(a, c)", "PRelu"},
      {"m = Greater(a, 0.5); b = Where(m, a, -1.0)", "Greater Where"},
      {"b = Cast(a, to=11)", "Cast"},
      {"b = Concat(a, a, axis=1)", "Concat"},
      {"p, q = Split(a, [1,3], axis=1); b = Mul(p, q)", "Mul Split"},
      {"b = Slice(a, [1], [4], [1], [2])", "Slice"},
      {"b = Pad(a, [0,1,0,0,2,0], 0.5)", "Pad"},
      {"b = Pad(a, [0,1,0,0,2,0], mode=\"edge\")", "Pad"},
      {"b = Gather(a, [3,0,0], axis=1)", "Gather"},
      {"b = Tile(a, [1,2,1])", "Tile"},
      {"r = ReduceMax(a, axes=[1]); b = Expand(r, [1,7,1])", "Expand ReduceMax"},
      {"b = Resize(a, _, [1.0,2.0,1.0])", "Resize"},
      {"b = Softmax(a, axis=1)", "Softmax"},
      {"s: f32[4] = [0.5,0.25,2,1]; z: i8[4] = [0,1,2,3]; q = QuantizeLinear(a, s, z); b = DequantizeLinear(q, s, z)",
       "DequantizeLinear QuantizeLinear"},
  };
  for (const char* shape : {"[2,3,4]", "[4,4,4]", "[N,3,4]"}) {
    for (const auto& [body, ops] : cases) EXPECT_EQ(OptimizedOps(Wrapped(shape, body)), ops) << shape << body;
  }
}

TEST(Motion, BroadcastsAWeightOnTheLeftOnlyOverABatchThatCannotBeEmpty) {
  constexpr absl::string_view kBody =
      "w: f32[4,4] = random; t = Transpose(x, perm=[0,2,1]); m = MatMul(t, w); y = Transpose(m, perm=[0,2,1])";
  EXPECT_EQ(OptimizedOps(absl::StrCat("x: f32[3,4,5];", kBody)), "MatMul");
  EXPECT_EQ(OptimizedOps(absl::StrCat("x: f32[N,4,5];", kBody)), "MatMul Transpose Transpose");
}

TEST(Motion, StopsAtAnOperatorThatFixesALayout) {
  EXPECT_EQ(OptimizedOps(Wrapped("[5,3,4]", "b = MaxPool(a, kernel_shape=[2])")), "MaxPool Transpose Transpose");
}

TEST(Motion, DoesNotCutTheAxisOfASlice) {
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; a = Transpose(x); b = Reshape(a, [6]); y = Slice(b, [1], [6])"),
            "Reshape Slice Transpose");
}

TEST(Motion, KeepsTheAxesOfAnOldSoftmaxLast) {
  EXPECT_EQ(OptimizedOps("opset 11;" + Wrapped("[2,3,4]", "b = Softmax(a, axis=2)")), "Softmax Transpose Transpose");
}

TEST(Motion, HoistsAboveAFanOut) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,3,4]
    a = Relu(x); b = Tanh(x)
    p = Transpose(a, perm=[2,0,1]); q = Transpose(b, perm=[2,0,1])
    return p, q)"),
            "Relu Tanh Transpose");
}

TEST(Motion, DoesNotSinkWhereThatHurts) {
  EXPECT_EQ(OptimizedText("x: f32[3,5]; y: f32[4,5,3]; a = Transpose(x); p = Add(a, y); q = Mul(a, y); return p, q"),
            "a = Transpose(x); p = Add(a, y); q = Mul(a, y)");
}

TEST(Motion, AChannelShuffleBecomesPartOfItsConcat) {
  EXPECT_EQ(OptimizedOps(R"(
    p: f32[1,6,8,8]; q: f32[1,6,8,8]
    a = Concat(p, q, axis=1); b = Reshape(a, [1,2,6,8,8]); y = Transpose(b, perm=[0,2,1,3,4]))"),
            "Concat Reshape");
}

TEST(Motion, PassesAConcatOfManyParts) {
  std::string text;
  std::string parts;
  for (int i = 0; i < 100; ++i) {
    absl::StrAppend(&text, "x", i, ": f32[2,3,", 1 + i % 3, "]; t", i, " = Transpose(x", i, ", perm=[1,2,0]); ");
    absl::StrAppend(&parts, "t", i, ", ");
  }
  EXPECT_EQ(OptimizedOps(absl::StrCat(text, "c = Concat(", parts, "axis=1); y = Transpose(c, perm=[2,0,1])")),
            "Concat");
}

TEST(Motion, ReachesAFixpointUnderTheCap) {
  const Optimized result = OptimizeChecked(ParseModel(R"(
    x: f32[2,2,2,2,2,2]
    a = Transpose(x, perm=[1,2,3,4,5,0]); b = Add(x, a)
    c = Transpose(b, perm=[1,0,2,3,4,5]); y = Add(b, c))"));
  EXPECT_TRUE(result.report.reached_layout_cap);
  EXPECT_LT(result.report.enodes, 200);
}

}  // namespace
}  // namespace untwist::internal
