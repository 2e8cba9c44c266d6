#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using Changes = std::initializer_list<std::pair<absl::string_view, absl::string_view>>;

constexpr absl::string_view kGelu = R"(
    opset 20; x: f32[N,3]; z: f32[N,3]; root: f32[] = 1.4142135; one: f32[] = 1; half: f32[] = 0.5
    a = Div(x, root); e = Erf(a); b = Add(one, e); c = Mul(x, b); y = Mul(c, half))";

TEST(Gelu, WithErf) {
  EXPECT_EQ(OptimizedText(kGelu), "y = Gelu(x)");
  EXPECT_TRUE(Fires("fuse-gelu", absl::StrReplaceAll(kGelu, {{"Div(x, root)", "Mul(0.70710678, x)"}})));
}

TEST(Gelu, WithTanh) {
  EXPECT_EQ(OptimizedText(R"(
    opset 20; x: f32[N,3]
    p = Pow(x, 3); q = Mul(p, 0.044715); s = Add(x, q); a = Mul(s, 0.7978845608); t = Tanh(a); b = Add(t, 1.0)
    h = Mul(x, 0.5); y = Mul(h, b))"),
            "y = Gelu(x, approximate=\"tanh\")");
}

TEST(Gelu, NotIfADetailIsOff) {
  for (const auto& change : Changes{{"opset 20", "opset 19"},
                                    {"1.4142135", "1.4142"},
                                    {"Mul(x, b)", "Mul(z, b)"},
                                    {"Div(x, root)", "Div(root, x)"},
                                    {"Erf", "Tanh"},
                                    {"f32", "f64"},
                                    {"half: f32[] = 0.5", "half: f32[]"},
                                    {"half: f32[] = 0.5", "half: f32[3] = [0.5,1,2]"}}) {
    EXPECT_FALSE(Fires("fuse-gelu", absl::StrReplaceAll(kGelu, {change}))) << change.second;
  }
}

TEST(Gelu, NotIfOneElementMeetsAnother) {
  EXPECT_FALSE(Fires("fuse-gelu", absl::StrReplaceAll(kGelu, {{"[N,3]", "[3,1]"},
                                                              {"c = Mul(x, b)", "t = Transpose(x); c = Mul(t, b)"}})));
}

constexpr absl::string_view kHardSwish =
    "opset 14; x: f32[N,3]; a = Add(x, 3.0); c = Clip(a, 0.0, 6.0); m = Mul(x, c); y = Div(m, 6.0)";

TEST(HardSwish, WithAClip) {
  EXPECT_EQ(OptimizedText(kHardSwish), "y = HardSwish(x)");
  for (const auto& change :
       Changes{{"opset 14", "opset 13"}, {"0.0, 6.0", "1.0, 6.0"}, {"0.0, 6.0", "0.0"}, {"3.0", "2.0"}}) {
    EXPECT_FALSE(Fires("fuse-hard-swish", absl::StrReplaceAll(kHardSwish, {change}))) << change.second;
  }
}

TEST(HardSwish, WithTheRightHardSigmoid) {
  const auto fires = [](absl::string_view attributes) {
    return Fires("fuse-hard-swish", absl::StrCat("x: f32[8]; g = HardSigmoid(x, ", attributes, "); y = Mul(g, x)"));
  };
  EXPECT_TRUE(fires("alpha=0.16666667"));
  EXPECT_FALSE(fires(""));
  EXPECT_FALSE(fires("alpha=0.16666667, beta=0.25"));
}

constexpr absl::string_view kLayerNorm = R"(
    opset 17; x: f32[4,4]; e: f32[] = 0.25
    m = ReduceMean(x, axes=[1]); c = Sub(x, m); p = Mul(c, c); v = ReduceMean(p, axes=[-1]); a = Add(v, e)
    s = Sqrt(a); y = Div(c, s))";

TEST(LayerNorm, OverRows) {
  EXPECT_EQ(OptimizedText(kLayerNorm), "y = LayerNormalization(x, [1,1,1,1], epsilon=0.25, axis=-1)");
  for (const auto& change : Changes{{"Mul(c, c)", "Pow(c, 2)"}, {"[4,4]", "[N,4]"}, {"[4,4]", "[1,4]"}}) {
    EXPECT_TRUE(Fires("fuse-layer-norm", absl::StrReplaceAll(kLayerNorm, {change}))) << change.second;
  }
}

TEST(LayerNorm, NotIfADetailIsOff) {
  for (const auto& change : Changes{{"opset 17", "opset 16"},
                                    {"axes=[1]", "axes=[0]"},
                                    {"axes=[1]", "axes=[1], keepdims=0"},
                                    {"axes=[-1]", "axes=[0]"},
                                    {"axes=[-1]", "axes=[0,1]"},
                                    {"axes=[-1]", "axes=[1], keepdims=0"},
                                    {"Sub(x, m)", "Sub(m, x)"},
                                    {"f32", "f64"},
                                    {"[4,4]", "[4,N]"},
                                    {"[] = 0.25", "[]"},
                                    {"[] = 0.25", "[] = 0"},
                                    {"[] = 0.25", "[4,1] = [1,2,3,4]"}}) {
    EXPECT_FALSE(Fires("fuse-layer-norm", absl::StrReplaceAll(kLayerNorm, {change}))) << change.second;
  }
}

TEST(LayerNorm, NotWithAScaleThatNoMemoryHolds) {
  EXPECT_FALSE(FiresUnchecked("fuse-layer-norm", absl::StrReplaceAll(kLayerNorm, {{"[4,4]", "[4,100000000000]"}})));
}

}  // namespace
}  // namespace untwist::internal
