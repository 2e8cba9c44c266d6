// Operators that the target lacks.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// Whether the operator of the last node goes once it is dear.
bool IsSpelledOut(const Model& model, Options options = {}) {
  const std::string& op = model.graph.nodes.back().op;
  options.costs.surcharges[op].node = 1e12;
  return !OptimizeChecked(model, options).report.after.operators.contains(op);
}

bool IsSpelledOut(absl::string_view text, const Options& options = {}) {
  return IsSpelledOut(ParseModel(text), options);
}

void ExpectSpelledOut(absl::string_view given, std::initializer_list<const char*> nodes) {
  for (const char* node : nodes) {
    for (const char* type : {"f32", "f16"}) {
      const std::string text = absl::StrReplaceAll(absl::StrCat(given, "; ", node), {{"f32", type}});
      EXPECT_TRUE(IsSpelledOut(text)) << text;
    }
  }
}

TEST(SpellOut, Activations) {
  ExpectSpelledOut("opset 24; x: f32[N,7]",
                   {"y = Gelu(x)", R"(y = Gelu(x, approximate="tanh"))", "y = HardSwish(x)", "y = HardSigmoid(x)",
                    "y = HardSigmoid(x, alpha=0.5, beta=0.25)", "y = Mish(x)", "y = Swish(x, alpha=1.5)",
                    "y = Softsign(x)", "y = Softplus(x)", "y = LeakyRelu(x, alpha=2.0)", "y = Elu(x, alpha=0.5)",
                    "y = Selu(x)", "y = Celu(x, alpha=2.0)", "y = ThresholdedRelu(x, alpha=0.25)", "y = Relu(x)",
                    "y = Neg(x)", "y = Reciprocal(x)"});
  EXPECT_TRUE(IsSpelledOut("x: f32[9]; y = Clip(x, -0.5, 0.5)"));
}

TEST(SpellOut, SoftplusStaysPositiveFarBelowZero) {
  Options options;
  options.costs.surcharges["Softplus"].node = 1e12;
  const Optimized result = OptimizeChecked(ParseModel("x: f32[3]; y = Softplus(x)"), options);
  const Feeds feeds = {{"x", Tensor::From<double>(DataType::kFloat32, {3}, {-10, -16, -40})}};
  const std::vector<double> got = RunModel(result.model, feeds)->front().To<double>();
  const std::vector<double> at = feeds.at("x").To<double>();
  for (size_t i = 0; i < at.size(); ++i) EXPECT_NEAR(got[i] / std::log1p(std::exp(at[i])), 1, 1e-3) << at[i];
}

TEST(SpellOut, Normalizations) {
  ExpectSpelledOut("opset 23; x: f32[N,4,3,5]; g: f32[5] = random; h: f32[3,5]; c: f32[4] = [1,2,3,4]; d: f32[4]",
                   {"y = LayerNormalization(x, g)", "y = LayerNormalization(x, h, g, axis=2, epsilon=0.25)",
                    "y, m, s = LayerNormalization(x, h, h, axis=-2)", "y = RMSNormalization(x, h, axis=2)",
                    "y = InstanceNormalization(x, c, d)", "y = GroupNormalization(x, d, c, num_groups=2)",
                    "y = BatchNormalization(x, d, c, d, c)", "y = BatchNormalization(x, c, c, c, c)"});
  EXPECT_TRUE(IsSpelledOut("opset 18; x: f32[2,6,3]; g: f32[2]; y = GroupNormalization(x, g, g, num_groups=2)"));
}

TEST(SpellOut, ProductsAndSums) {
  ExpectSpelledOut("a: f32[N,3]; b: f32[3,3] = random; c: f32[3]; x: f32[2,3,4]",
                   {"y = Gemm(a, b)", "y = Gemm(a, b, c, transB=1)", "y = Gemm(a, a, c, transA=1, alpha=0.5, beta=2.0)",
                    "y = Gemm(a, b, c, beta=0.0)", "y = Sum(a, c, a)", "y = Mean(a, c, c)", "y = ReduceL1(x, axes=[1])",
                    "y = ReduceL2(x, axes=[0,2], keepdims=0)", "y = ReduceSumSquare(x)", "y = GlobalAveragePool(x)",
                    "y = GlobalMaxPool(x)"});
}

TEST(SpellOut, Einsums) {
  const std::pair<const char*, const char*> cases[] = {{"a, b", "...j,jk"},   {"a, b, b", "nij,jk,lk->lni"},
                                                       {"c", "iji->ji"},      {"c", "iji"},
                                                       {"a, d", "nij,ij->n"}, {"a, c, d", "...j,kjk,lm->...m"}};
  for (const auto& [operands, equation] : cases) {
    Model model =
        ParseModel(absl::StrCat("a: f32[N,2,3]; b: f32[3,4]; c: f32[4,3,4]; d: f32[1,3]; y = Einsum(", operands, ")"));
    model.graph.nodes[0].Set("equation", std::string(equation));
    EXPECT_TRUE(IsSpelledOut(model)) << equation;
  }
}

TEST(SpellOut, CopiesEvenIfExact) {
  for (const char* node : {"p, q = Split(x, [1,4], axis=-1)", "p, q, r = Split(x, axis=1)", "y = Trilu(x)",
                           "y = Trilu(x, -1, upper=0)", "y = Trilu(x, k)", "t = Transpose(x); y = Trilu(t, 1)",
                           "b = Less(x, 0.0); y = Trilu(b)", "y = LessOrEqual(x, 0.0)", "y = GreaterOrEqual(k, 1)"}) {
    EXPECT_TRUE(IsSpelledOut(absl::StrCat("x: f32[N,3,5]; k: i64[]; ", node), {.rules = ExactRules})) << node;
  }
  EXPECT_FALSE(IsSpelledOut("opset 18; x: f32[3]; y = Mish(x)", {.rules = ExactRules}));
}

TEST(SpellOut, InFloat32WhereASquareCouldOverflow) {
  Options options;
  options.costs.surcharges["LayerNormalization"].node = 1e12;
  EXPECT_THAT(OptimizedOps("x: f16[2,5]; g: f16[5] = random; y = LayerNormalization(x, g)", options),
              testing::HasSubstr("Cast Cast"));
}

TEST(SpellOut, NotOfAnUnknownType) {
  for (const char* nodes :
       {"a = Relu(u); b = Relu(a); y = HardSigmoid(b, alpha=0.25)", "y = Gemm(x, x, u, beta=2.0)",
        "y = BatchNormalization(x, c, c, c, u)", "q = Reshape(u, [1,1,3,3]); y = Attention(q, q, q)"}) {
    const Model model = ParseModel(absl::StrCat("opset 23; x: f32[3,3]; c: f32[3]; u = vendor.Blur(x); ", nodes));
    const std::string& op = model.graph.nodes.back().op;
    Options options;
    options.costs.surcharges[op].node = 1e12;
    EXPECT_TRUE(Optimize(model, options).value().report.after.operators.contains(op)) << op;
  }
}

TEST(SpellOut, NotWhatWouldDiffer) {
  EXPECT_FALSE(IsSpelledOut("x: f32[9]; y = Erf(x)"));
  EXPECT_FALSE(IsSpelledOut("x: f32[9]; a: f32[]; y = Clip(x, a, 0.5)"));
  EXPECT_FALSE(IsSpelledOut("opset 7; x: f32[9]; y = Relu(x)"));
  EXPECT_FALSE(Fires("spell-out", "opset 18; x: f32[3]; y = Mish(x)"));
}

}  // namespace
}  // namespace untwist::internal
