#include <gtest/gtest.h>

#include <set>

#include "bench/graphs/random_graph.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

struct Example {
  const char* rule;
  bool is_exact;
  const char* text;
};

// For each rule, a graph on which it fires.
constexpr Example kExamples[] = {
    {"compose-views", true,
     "x: f32[2,3]; a = Transpose(x); b = Cast(a, to=1); c = Reshape(b, [3,2]); y = Transpose(c)"},
    {"move-views", true, "x: f32[2,3]; a = Transpose(x); y = Relu(a)"},
    {"fold-constants", true, "x: f32[2]; c = Neg([1.0,2.0]); y = Max(x, c)"},
    {"drop-identities", true, "x: f32[2]; y = Cast(x, to=1)"},
    {"merge-clips", true, "x: f32[9]; a = Clip(x, -1.0, 0.5); y = Clip(a, -0.5, 1.0)"},
    {"fold-pads", true, "x: f32[1,2,4]; w: f32[3,2,2]; p = Pad(x, [0,0,1,0,0,1]); y = Conv(p, w)"},
    {"matmul-as-gemm", true, "x: f32[2,3]; z: f32[3,4]; y = MatMul(x, z)"},
    {"drop-neutrals", true, "x: f32[2]; y = Mul(x, 1.0)"},
    {"drop-round-trips", true, "x: f32[2]; a = Neg(x); y = Neg(a)"},
    {"merge-casts", true, "x: f16[2]; a = Cast(x, to=1); y = Cast(a, to=11)"},
    {"drop-expands", true, "x: f32[3,1]; z: f32[3,4]; e = Expand(x, [3,4]); y = Sub(z, e)"},
    {"merge-selections", true, "x: f32[9]; a = Slice(x, [1], [8]); y = Gather(a, [2,0])"},
    {"merge-concats", true, "x: f32[2]; z: f32[3]; a = Concat(x, z, axis=0); y = Concat(a, x, axis=0)"},
    {"drop-empty-parts", true, "x: f32[2]; z: f32[0]; y = Concat(x, z, x, axis=0)"},
    {"gather-nd-as-gather", true, "x: f32[3,4]; i: i64[2,1]; y = GatherND(x, i)"},
    {"fuse-arithmetic", false, "x: f32[2]; a = Mul(x, 0.1); y = Mul(a, 3.0)"},
    {"fuse-across-relu", false, "x: f32[9]; a = Mul(x, 0.1); r = Relu(a); y = Mul(r, 3.0)"},
    {"fold-into-weights", false, "x: f32[2,3]; w: f32[3,4] = random; m = MatMul(x, w); y = Mul(m, 0.1)"},
    {"fold-before-conv", false, "x: f32[1,2,4]; w: f32[3,2,2] = random; a = Mul(x, 0.1); y = Conv(a, w)"},
    {"batch-norm-as-arithmetic", false, "x: f32[4,2]; c: f32[2] = [1,2]; y = BatchNormalization(x, c, c, c, c)"},
    {"fuse-gelu", false,
     "opset 20; x: f32[9]; a = Div(x, 1.4142135); e = Erf(a); b = Add(e, 1.0); c = Mul(x, b); y = Mul(c, 0.5)"},
    {"fuse-hard-swish", false, "x: f32[9]; g = HardSigmoid(x, alpha=0.16666667); y = Mul(g, x)"},
    {"fuse-layer-norm", false,
     "x: f32[4]; m = ReduceMean(x); c = Sub(x, m); p = Mul(c, c); v = ReduceMean(p); a = Add(v, 0.25); s = Sqrt(a); "
     "y = Div(c, s)"},
    {"split-weights", false, "x: f32[2,3]; w: f32[3,4] = random; m = MatMul(x, w); p, q = Split(m, axis=1)"},
    {"lower-einsums", false, "x: f32[2,3]; y = Einsum(x, equation=\"ij->ji\")"},
    {"fuse-batch-norm", false,
     "x: f32[1,2,4]; w: f32[3,2,2]; m = Mul(x, 0.1); a = Add(m, 1.0); r = Relu(a); y = Conv(r, w)"},
    {"pointwise-conv-as-gemm", false,
     "x: f32[1,4,2]; w: f32[3,2,1] = random; t = Transpose(x, perm=[0,2,1]); y = Conv(t, w)"},
};

TEST(Exact, DropsEachRuleThatChangesTheArithmetic) {
  std::set<std::string> shown;
  for (const auto& [rule, is_exact, text] : kExamples) {
    EXPECT_TRUE(Fires(rule, text)) << rule;
    EXPECT_EQ(Fires(rule, text, {.rules = ExactRules}), is_exact) << rule;
    shown.insert(rule);
  }
  LayoutCap cap;
  for (const Rule& rule : AllRules(cap)) EXPECT_TRUE(shown.contains(rule.name)) << rule.name << " has no example";
}

TEST(Exact, MovesThroughASumOnlyInItsOrder) {
  const Options exact = {.rules = ExactRules};
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; t = Transpose(x); y = ReduceSum(t, [1], keepdims=0)", exact), "ReduceSum");
  for (const char* text : {"x: f32[2,3]; t = Transpose(x); y = ReduceSum(t)",
                           "x: f32[2,3,4]; t = Transpose(x); y = ReduceSum(t, [0,2], keepdims=0)"}) {
    EXPECT_EQ(OptimizedOps(text), "ReduceSum");
    EXPECT_EQ(OptimizedOps(text, exact), "ReduceSum Transpose");
  }
}

TEST(Exact, RandomGraphsKeepEveryBit) {
  int improved = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    const std::string text = RandomGraph(seed);
    const Model model = ParseModel(text);
    const Optimized result = Optimize(model, {.costs = RandomCosts(seed, model), .rules = ExactRules}).value();
    const Feeds feeds = RandomFeeds(model.graph, 0);
    if (text.find("MatMul") == std::string::npos) {
      EXPECT_TRUE(RunModel(model, feeds).value() == RunModel(result.model, feeds).value()) << text;
    } else {
      // The kernel of a matrix product picks the order of its sums by the shapes.
      ExpectSameValues(model, result.model);
    }
    improved += result.report.kept_because.empty() ? 1 : 0;
  }
  EXPECT_GT(improved, 100);
}

}  // namespace
}  // namespace untwist::internal
