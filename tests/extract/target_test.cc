#include <gtest/gtest.h>

#include <set>
#include <string>

#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "extract/target/graph_cost.h"
#include "extract/target/patterns.h"
#include "extract/target/quantized_units.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

std::set<std::string> Inside(absl::string_view text) {
  const Model model = ParseModel(text);
  std::set<std::string> names;
  for (const auto& [name, price] : FindPatterns(model, *Infer(model), Options().costs)) names.insert(name);
  return names;
}

std::string Normalization(int axis) {
  return absl::Substitute(R"(
    m = ReduceMean(x, axes=[$0]); c = Sub(x, m); p = Pow(c, 2.0); v = ReduceMean(p, axes=[$0]); a = Add(v, 0.001)
    s = Sqrt(a); n = Div(c, s))",
                          axis);
}

TEST(Patterns, AreFoundAcrossRearrangements) {
  using Set = std::set<std::string>;
  EXPECT_EQ(Inside("opset 13; x: f32[4,6]" + Normalization(1) + "; g = Mul(n, 2.0); y = Relu(g)"),
            (Set{"m", "c", "p", "v", "a", "s", "n"}));
  EXPECT_EQ(Inside("x: f32[4,4]; d = Div(x, 1.4142135); e = Erf(d); t = Transpose(e); a = Add(t, 1.0); "
                   "u = Transpose(x); m = Mul(u, a); y = Mul(m, 0.5)"),
            (Set{"d", "e", "t", "a", "m"}));
  EXPECT_EQ(Inside("x: f32[4]; s = Sigmoid(x); y = Mul(x, s)"), Set{"s"});
  EXPECT_EQ(Inside("x: f32[4]; z: f32[4]; s = Sigmoid(x); y = Mul(z, s)"), Set{});
}

TEST(Prices, OfALookupDoNotGrowWithTheTable) {
  const auto price = [](int rows) {
    const Model model = ParseModel(absl::Substitute("t: f32[$0,16]; i: i64[1000]; y = Gather(t, i)", rows));
    return CostOf(model, *Infer(model), Options().costs);
  };
  EXPECT_EQ(price(30'000), price(30));
}

TEST(Patterns, AreChargedAlikeByExtractionAndByCostOf) {
  const Model model = ParseModel("opset 13; x: f32[2,64,256]" + Normalization(1));
  Options unfused;
  unfused.costs.is_onnx_runtime = false;
  const Report report = OptimizeChecked(model).report;
  EXPECT_EQ(report.after.cost - OptimizeChecked(model, unfused).report.after.cost, 2 * 5243);  // 0.04 for each byte.
  EXPECT_EQ(report.lower_bound, report.after.cost);
}

TEST(Patterns, KeepANormalizationAlongItsRows) {
  const Model model = ParseModel("opset 13; z: f32[128,256]; i = Identity(z); x = Transpose(i)" + Normalization(1));
  EXPECT_EQ(OptimizeChecked(model).model.graph.nodes.front().op, "Transpose");
}

TEST(Patterns, LeaveALoneReductionToShrinkATensorBeforeItIsTransposed) {
  EXPECT_EQ(OptimizedText("x: f32[96,28,128]; t = Transpose(x, perm=[2,0,1]); y = ReduceMean(t, axes=[2], keepdims=0)"),
            "y_1 = ReduceMean(x, axes=[1], keepdims=0); y = Transpose(y_1, perm=[1,0])");
}

TEST(SlowKernels, KeepTheMeanOfOneImageAlongItsRows) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[1,1280,7,7]; s: f32[1280] = random; b: f32[1280] = random
    t = Transpose(x, perm=[0,2,3,1]); m = Mul(t, s); a = Add(m, b); r = Tanh(a); y = ReduceMean(r, axes=[1,2], keepdims=0))"),
            "Add Mul ReduceMean Tanh");
}

std::string Quantized(int opset, absl::string_view type, absl::string_view move) {
  return absl::Substitute(R"(
    opset $0; x: f32[1,8,6,6]; z: $1[] = [3]
    i = Identity(x); q = QuantizeLinear(i, 0.05, z); d = DequantizeLinear(q, 0.05, z); t = $2
    p = QuantizeLinear(t, 0.05, z); e = DequantizeLinear(p, 0.05, z); y = Erf(e); return y, d, e)",
                          opset, type, move);
}

TEST(QuantizedUnits, KeepTheirPairWhereTheRuntimeWouldTripOverItsOwn) {
  for (const char* move : {"Transpose(d, perm=[0,2,3,1])", "Reshape(d, [8,36])", "Squeeze(d, [0])", "Unsqueeze(d, [0])",
                           "Slice(d, [1], [3], [1])", "MaxPool(d, kernel_shape=[2,2])"}) {
    const Model result = OptimizeChecked(ParseModel(Quantized(21, "i8", move))).model;
    EXPECT_TRUE(FindOpenUnits(result, *Infer(result)).empty()) << PrintNodes(result.graph);
  }
}

TEST(QuantizedUnits, LoseItElsewhere) {
  constexpr absl::string_view kMove = "Reshape(d, [8,36])";
  EXPECT_EQ(OptimizedOps(Quantized(19, "i8", kMove)), "DequantizeLinear Erf QuantizeLinear Reshape");
  EXPECT_EQ(OptimizedOps(Quantized(21, "u8", kMove)), "DequantizeLinear Erf QuantizeLinear Reshape");
}

TEST(QuantizedUnits, CostTheSameOpenAsClosed) {
  const Model open = ParseModel(R"(
    opset 21; q: i8[2,3,4]; z: i8[] = [3]; d = DequantizeLinear(q, 0.05, z); t = Transpose(d); y = Reshape(t, [24]))");
  const Model closed = WithClosedUnits(open, *Infer(open));
  EXPECT_EQ(closed.graph.nodes.size(), open.graph.nodes.size() + 4);
  EXPECT_EQ(CostOf(closed, *Infer(closed), Options().costs), CostOf(open, *Infer(open), Options().costs));
  ExpectSameValues(open, closed);
}

}  // namespace
}  // namespace untwist::internal
