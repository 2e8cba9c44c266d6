// Arithmetic that leads into a step or a pole stays as it is written.
#include <gtest/gtest.h>

#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

std::vector<double> OptimizedValues(absl::string_view text, const std::vector<double>& x) {
  const Model model = Optimize(ParseModel(text)).value().model;
  return RunModel(model, {{"x", Tensor::From(DataType::kFloat32, {std::ssize(x)}, x)}}).value().back().To<double>();
}

constexpr absl::string_view kFrames = "x: f32[2]; a = Sub(x, 1024.0); b = Div(a, 320.0); c = Add(b, 1.0); ";

TEST(ExactValues, FramesAreCountedExactly) {
  EXPECT_EQ(OptimizedValues(absl::StrCat(kFrames, "y = Ceil(c)"), {1344, 1664}), (std::vector<double>{2, 3}));
}

TEST(ExactValues, AnEpsilonKeepsALogFinite) {
  const std::vector<double> logs =
      OptimizedValues("x: f32[1]; a = Add(x, 1.0); p = Mul(a, 0.5); b = Add(p, 1e-8); y = Log(b)", {-1});
  EXPECT_NEAR(logs[0], std::log(1e-8), 1e-4);
}

TEST(ExactValues, LeadIntoEveryStepAndPole) {
  for (const char* reader :
       {"Floor(c)", "Round(c)", "Cast(c, to=7)", "Cast(c, to=9)", "Less(x, c)", "Equal(c, x)", "Sign(c)", "Sqrt(c)",
        "Div(x, c)", "Pow(c, -0.5)", "Reciprocal(c)", "Acos(c)", "custom.Any(c)"}) {
    EXPECT_FALSE(FiresUnchecked("fuse-arithmetic", absl::StrCat(kFrames, "y = ", reader))) << reader;
  }
  for (const char* reader : {"Exp(c)", "Cast(c, to=11)", "Div(c, x)", "Pow(c, 2.0)"}) {
    EXPECT_TRUE(Fires("fuse-arithmetic", absl::StrCat(kFrames, "y = ", reader))) << reader;
  }
}

TEST(ExactValues, ReachThroughAllButSums) {
  for (const char* between : {"Reshape(c, [2,1])", "Concat(x, c, axis=0)", "Gather(c, [1])", "Max(c, x)", "Relu(c)",
                              "Cast(c, to=11)", "Clip(c, 0.0)", R"(Einsum(c, equation="i->i"))"}) {
    EXPECT_FALSE(Fires("fuse-arithmetic", absl::StrCat(kFrames, "d = ", between, "; y = Floor(d)"))) << between;
  }
  EXPECT_TRUE(Fires("fuse-arithmetic", absl::StrCat(kFrames, "d = Softmax(c); y = Log(d)")));
}

// Each graph has a loose value that comes to equal the exact one, and that may be fused.
TEST(ExactValues, TakeNothingFromALooseValueThatIsEqual) {
  for (const char* loose : {"l = Sub(x, 1024.0)", "n = Neg(x); m = Neg(n); l = Sub(m, 1024.0)"}) {
    const std::string text =
        absl::StrCat(kFrames, loose, "; p = Div(l, 320.0); q = Add(p, 1.0); y = Ceil(c); return q, y");
    EXPECT_EQ(OptimizedValues(text, {1344, 1664}), (std::vector<double>{2, 3})) << loose;
  }
  EXPECT_EQ(OptimizedOps("x: f32[2]; a = Exp(x); b = Exp(x); p = Sin(a); q = Log(b); return p, q"), "Exp Log Sin");
}

TEST(ExactValues, AreNoPointwiseDefinitionButMayBeANormalization) {
  EXPECT_FALSE(
      Fires("fuse-hard-swish",
            "x: f32[9]; a = Add(x, 3.0); c = Clip(a, 0.0, 6.0); m = Mul(x, c); d = Div(m, 6.0); y = Floor(d)"));
  EXPECT_TRUE(FiresUnchecked("fuse-layer-norm", R"(
      x: f32[4]; m = ReduceMean(x); c = Sub(x, m); p = Mul(c, c); v = ReduceMean(p); a = Add(v, 0.25); s = Sqrt(a)
      n = Div(c, s); y = Less(n, 0.5))"));
}

TEST(ExactValues, AreNoBatchNormalizationWrittenOutUnlessItFollowsAConv) {
  constexpr absl::string_view kNorm = R"(x: f32[1,2,4]; w: f32[2,2,1] = [1,2,3,4]; c = $0
      n = BatchNormalization(c, [3.0,3.0], [0.0,1.0], [1.0,2.0], [4.0,4.0]); y = Floor(n))";
  EXPECT_FALSE(FiresUnchecked("batch-norm-as-arithmetic", absl::Substitute(kNorm, "Relu(x)")));
  EXPECT_TRUE(FiresUnchecked("batch-norm-as-arithmetic", absl::Substitute(kNorm, "Conv(x, w)")));
}

TEST(ExactValues, FoldIntoWeightsOnlyIfNothingIsLost) {
  constexpr absl::string_view kConv = "x: f32[1,2,4]; w: f32[1,2,1] = [1,2]; c = Conv(x, w, [0.5]); $0; y = Log(a)";
  EXPECT_TRUE(FiresUnchecked("fold-into-weights", absl::Substitute(kConv, "a = Mul(c, 3.0)")));
  EXPECT_FALSE(FiresUnchecked("fold-into-weights", absl::Substitute(kConv, "a = Add(c, 1e-8)")));

  constexpr absl::string_view kProduct = "x: f32[3,2]; w: f32[2,2] = [1,2,3,4]; c = MatMul(x, w); $0; y = Floor(a)";
  EXPECT_TRUE(FiresUnchecked("fold-into-weights", absl::Substitute(kProduct, "a = Add(c, [3.0, 4.0])")));
  EXPECT_FALSE(FiresUnchecked("fold-into-weights", absl::Substitute(kProduct, "a = Add(c, 1e-8)")));
  EXPECT_FALSE(FiresUnchecked("fold-into-weights", absl::Substitute(kProduct, "a = Div(c, 3.0)")));

  constexpr absl::string_view kBefore = "x: f32[1,2,4]; w: f32[1,2,1] = [1,2]; $0; c = Conv(a, w); y = Sqrt(c)";
  EXPECT_TRUE(FiresUnchecked("fold-before-conv", absl::Substitute(kBefore, "a = Mul(x, 0.1)")));
  EXPECT_FALSE(FiresUnchecked("fold-before-conv", absl::Substitute(kBefore, "a = Sub(x, 0.1)")));
}

}  // namespace
}  // namespace untwist::internal
