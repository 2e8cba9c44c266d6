// Attention and rotary embeddings, fused and spelled out.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

Options Wanting(const char* op) {
  Options options;
  options.costs.preferred = {op};
  return options;
}

// A layer with 2 heads, whose `middle` makes the weights `p` of `q` and `k`.
std::string Layer(absl::string_view middle) {
  return absl::StrCat(R"(
      opset 23; a: f32[B,5,8]; b: f32[B,5,8]; c: f32[B,5,8]; bias: f32[2,5,5]
      keep: bool[5,5] = [1,0,0,0,0, 1,1,0,0,0, 1,1,1,0,0, 1,1,1,1,0, 1,1,1,1,1]
      a4 = Reshape(a, [0,5,2,4]); b4 = Reshape(b, [0,5,2,4]); c4 = Reshape(c, [0,5,2,4])
      q = Transpose(a4, perm=[0,2,1,3]); k = Transpose(b4, perm=[0,2,3,1]); v = Transpose(c4, perm=[0,2,1,3]); )",
                      middle, "; o = MatMul(p, v); t = Transpose(o, perm=[0,2,1,3]); y = Reshape(t, [0,5,8])");
}

TEST(FuseAttention, TakesTheTransposesWithIt) {
  for (const char* middle : {
           "s = MatMul(q, k); p = Softmax(s)",
           "s = MatMul(q, k); d = Div(s, 2.0); m = Add(bias, d); p = Softmax(m)",
           "e = Mul(q, 0.5); f = Mul(k, 0.25); s = MatMul(e, f); p = Softmax(s)",
           "s = MatMul(q, k); m = Where(keep, s, -1e30); p = Softmax(m)",
           "s = MatMul(q, k); w = Softmax(s); n = IsNaN(w); p = Where(n, 0.0, w)",
       }) {
    EXPECT_THAT(OptimizedOps(Layer(middle), Wanting("Attention")), AnyOf("Attention", "Attention Reshape")) << middle;
    EXPECT_THAT(OptimizedOps(Layer(middle), Wanting("com.microsoft.MultiHeadAttention")), Not(HasSubstr("Softmax")));
  }
}

TEST(FuseAttention, NotWhatOnlyLooksLikeIt) {
  for (const char* middle : {
           "s = MatMul(q, k); p = Softmax(s, axis=2)",
           "s = MatMul(q, k); r = Relu(s); p = Softmax(r)",
           "s = MatMul(q, k); m = Where(keep, s, -1.0); p = Softmax(m)",
           "s = MatMul(q, k); m = Mul(s, bias); p = Softmax(m)",
       }) {
    EXPECT_FALSE(Fires("fuse-attention", Layer(middle), Wanting("Attention"))) << middle;
  }
}

TEST(FuseAttention, OnlyForATargetThatAsksAndThenTheReportSaysSo) {
  const Model model = ParseModel(Layer("s = MatMul(q, k); p = Softmax(s)"));
  EXPECT_FALSE(Fires("fuse-attention", model));
  EXPECT_FALSE(Optimize(model)->report.caveats.fuses_attention);
  EXPECT_TRUE(Optimize(model, Wanting("Attention"))->report.caveats.fuses_attention);
}

std::string Rotation(absl::string_view halves) {
  return absl::StrCat(R"(
      opset 23; x: f32[2,3,5,4]; c: f32[2,1,5,2]; s: f32[2,1,5,2]; cos = Concat(c, c, axis=3); sin = Concat(s, s, axis=3)
      low = Slice(x, [0], [2], [3]); high = Slice(x, [2], [4], [3]); minus = Neg(high); r = Concat()",
                      halves, ", axis=3); a = Mul(x, cos); b = Mul(r, sin); y = Add(a, b)");
}

TEST(FuseRotaryEmbedding, OnlyARotation) {
  EXPECT_THAT(OptimizedOps(Rotation("minus, low"), Wanting("RotaryEmbedding")), HasSubstr("RotaryEmbedding"));
  for (const char* halves : {"low, minus", "high, low", "minus, high"}) {
    EXPECT_THAT(OptimizedOps(Rotation(halves), Wanting("RotaryEmbedding")), Not(HasSubstr("RotaryEmbedding")));
  }
}

TEST(SpellOutAttention, WithSharedKeysAMaskOrACache) {
  Options options;
  options.target.forbidden = {"Attention"};
  for (const char* node : {"y = Attention(q, k, k, is_causal=1)", "y = Attention(q, k, k, m, scale=0.5)",
                           "y, keys, values = Attention(q, k, k, _, k, k)"}) {
    const Model model = ParseModel(absl::StrCat("opset 23; q: f32[2,4,3,2]; k: f32[2,2,3,2]; m: f32[3,3]; ", node));
    const Optimized result = Optimize(model, options).value();
    ExpectSameValues(model, result.model);
    EXPECT_TRUE(result.report.after.operators.contains("Softmax")) << node;
  }
}

}  // namespace
}  // namespace untwist::internal
