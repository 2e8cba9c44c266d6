#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

// For graphs that the evaluator cannot run, or that are random.
std::string Unchecked(absl::string_view text, const Options& options = {}) {
  const absl::StatusOr<Optimized> result = Optimize(ParseModel(text), options);
  return result.ok() ? PrintNodes(result->model.graph) : result.status().ToString();
}

TEST(Extract, CountsASharedValueOnce) {
  std::string text = "x: f32[2,3,4]; v0 = Transpose(x, perm=[2,0,1])";
  for (int i = 0; i < 100; ++i)
    absl::StrAppend(&text, "; t", i, " = Tanh(v", i, "); v", i + 1, " = Add(t", i, ", v", i, ")");
  const Report report = OptimizeChecked(ParseModel(text + "; y = Transpose(v100, perm=[1,2,0])")).report;
  EXPECT_EQ(report.after.operators, (std::map<std::string, int>{{"Add", 100}, {"Tanh", 100}}));
  EXPECT_TRUE(report.is_optimal);
  EXPECT_EQ(report.lower_bound, report.after.cost);
}

TEST(Extract, ComputesTwiceWhereTheInputDidAndThatIsCheaper) {
  EXPECT_EQ(OptimizedOps("x: f32[64,96]; t = Transpose(x); a = Relu(x); i = Identity(t); b = Relu(i); return t, a, b"),
            "Relu Relu Transpose");
}

TEST(Extract, TransposesTheSmallerTensor) {
  EXPECT_EQ(OptimizedText("x: f32[400,50]; a = Transpose(x); y = Slice(a, [2], [5], [1])"),
            "y_1 = Slice(x, [2], [5], [0]); y = Transpose(y_1, perm=[1,0])");
}

TEST(Extract, TransposesAnOperandOfLowerRankAsItIs) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,3,4,5]; u: f32[4,5,3]; a = Transpose(x, perm=[0,2,3,1]); b = Sub(a, u); y = Transpose(b, perm=[0,3,1,2]))"),
            "Sub Transpose");
}

TEST(Extract, ARepeatedConstantHoldsNoLayoutAtAnySize) {
  for (const int side : {2, 6, 8, 12}) {
    const std::string start = absl::Substitute(
        "x: f32[1,$0,$0,16]; c: f32[1,16,1,1] = random; t = Transpose(x, perm=[0,3,1,2]); k = Tile(c, [1,1,$0,$0]); ",
        side);
    EXPECT_EQ(
        OptimizedOps(start + "a = Add(t, k); y = Transpose(a, perm=[0,2,3,1])", {.costs = *CostModel::Named("bytes")}),
        "Add")
        << side;
    const std::string joined = OptimizedOps(start + "a = Concat(t, k, axis=1); y = Transpose(a, perm=[0,2,3,1])");
    EXPECT_TRUE(joined == "Concat" || joined == "Concat Tile") << side << ": " << joined;
  }
}

TEST(Extract, EqualReshapesSink) {
  EXPECT_EQ(OptimizedOps("x: f32[2,3,4]; y: f32[2,3,4]; a = Reshape(x, [6,4]); b = Reshape(y, [6,4]); z = Add(a, b)"),
            "Add Reshape");
}

TEST(Extract, SpellsAPixelShuffleAsOneNode) {
  EXPECT_EQ(OptimizedText(R"(
    x: f32[1,12,4,5]
    a = Reshape(x, [1,3,2,2,4,5]); b = Transpose(a, perm=[0,1,4,2,5,3]); y = Reshape(b, [1,3,8,10]))"),
            "y = DepthToSpace(x, mode=\"CRD\", blocksize=2)");
}

TEST(Extract, IntroducesNoRankAboveTheLimit) {
  constexpr absl::string_view kText = R"(
    x: f32[6,35]
    a = Reshape(x, [2,3,35]); b = Transpose(a, perm=[1,0,2]); c = Reshape(b, [6,5,7]); d = Transpose(c, perm=[0,2,1])
    y = Reshape(d, [6,35]))";
  EXPECT_EQ(OptimizedOps(kText), "Reshape Reshape Transpose");
  EXPECT_EQ(OptimizedOps(kText, {.max_rank = 3}), "Reshape Reshape Reshape Transpose Transpose");
}

TEST(Extract, ComputedTargetsHoldForEmptyTensors) {
  for (const char* opset : {"opset 13", "opset 14"}) {
    OptimizeChecked(ParseModel(absl::StrCat(opset, R"(
      x: f32[N,M,4]; z: f32[M,N,4]
      a = Transpose(x, perm=[1,0,2]); b = Add(a, z); s = Shape(b); n = Gather(s, [1]); m = Gather(s, [0]); p = Mul(n, m)
      t = Concat(p, [4], axis=0); c = Reshape(b, t); d = Relu(c); e = Reshape(d, s); y = Transpose(e, perm=[1,0,2]))")));
  }
}

TEST(Extract, InfersTheOneSizeThatCanBeZeroWhereATargetCannotHoldIt) {
  EXPECT_EQ(OptimizedOps(R"(
    opset 13; x: f32[N,M,1]
    t = Transpose(x, perm=[1,2,0]); s = Shape(t); m = Gather(s, [0]); target = Concat([1,-1,1], m, axis=0)
    a = Reshape(t, target); y = Identity(a))"),
            "Concat Gather Reshape Shape Transpose");
}

TEST(Extract, DoesWithoutOnlyTheGemmWhoseRowsCannotBeCutAgain) {
  EXPECT_EQ(OptimizedOps(R"(
    opset 13; x: f32[N,M,64]; w: f32[64,64] = random; b: f32[64] = random
    t = Transpose(x, perm=[1,2,0]); r = Relu(t); u = Transpose(r, perm=[2,0,1]); m = MatMul(u, w); y = Add(m, b))"),
            "Add MatMul Relu");
}

TEST(Extract, EqualNodesMergeThoughTheirSizesDependOnTheData) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[4,5]; a = Greater(x, 0.5); b = Greater(x, 0.5); p = NonZero(a); q = NonZero(b); s = Transpose(p)
    t = Transpose(q); y = Concat(s, t, axis=0))"),
            "Concat Greater NonZero Transpose");
}

TEST(Extract, ChoosesBetweenSizesInAnOpsetWithoutWhere) {
  for (const char* value :
       {"v = Slice(x, starts=[2], ends=[99999999999])", "v = Slice(x, starts=[0], ends=[2])", "v = Add(x, z)"}) {
    OptimizeChecked(ParseModel(absl::StrCat("opset 7; x: f32[N]; z: f32[M]; ", value, "; y = Shape(v)")));
  }
}

TEST(Extract, KeepsTheRowsOfAStackOfProductsTogether) {
  EXPECT_EQ(OptimizedText(R"(
    x: f32[2,6,8,16]; z: f32[2,16,8]
    i = Identity(x); a = Reshape(i, [2,48,16]); m = MatMul(a, z); y = Reshape(m, [2,6,8,8]))"),
            "a = Reshape(x, [2,48,16]); m = MatMul(a, z); y = Reshape(m, [2,6,8,8])");
}

TEST(Extract, TheShapeOfANewGemmSpreadsPastManyOthers) {
  std::string text = "v0: f32[N,M,8]; w: f32[8,8] = random; b: f32[8] = random";
  for (int i = 0; i < 6; ++i) {
    absl::StrAppend(&text, absl::Substitute(R"(
      m$0 = ReduceMean(v$0, axes=[-1]); c$0 = Sub(v$0, m$0); p$0 = MatMul(c$0, w); a$0 = Add(p$0, b); v$1 = Add(v$0, a$0))",
                                            i, i + 1));
  }
  Options options;
  options.costs.sizes = {{"M", 512}};
  const Report report = OptimizeChecked(ParseModel(text), options).report;
  EXPECT_EQ(report.after.operators.at("Gemm"), 6);
  EXPECT_LE(report.after.operators.at("Reshape"), 2);
}

TEST(Extract, OutputsKeepTheirNamesEvenWhenEqual) {
  EXPECT_EQ(
      OptimizedText("x: f32[2,3]; t = Transpose(x); back = Transpose(t); a = Exp(x); b = Exp(back); return back, a, b"),
      "a = Exp(x); back = Identity(x); b = Identity(a)");
}

TEST(Extract, AnUntouchedNodeKeepsItsNameAndForm) {
  Model model = ParseModel("x: f32[2,3]; a = Identity(x); y = ReduceMax(a, axes=[-1], keepdims=0)");
  model.graph.nodes[1].name = "top";
  const Graph graph = OptimizeChecked(model).model.graph;
  EXPECT_EQ(PrintNodes(graph), "y = ReduceMax(x, axes=[-1], keepdims=0)");
  EXPECT_EQ(graph.nodes[0].name, "top");
}

TEST(Extract, ARandomTensorIsDrawnInTheLayoutThatIsWanted) {
  EXPECT_EQ(Unchecked("x: f32[3,5]; a = Transpose(x); r = RandomUniform(shape=[5,3]); b = Add(a, r); y = Transpose(b)"),
            "r_1 = RandomUniform(shape=[3,5]); y = Add(x, r_1)");
}

TEST(Extract, ASeededOrSharedDrawStaysOneTensor) {
  EXPECT_EQ(Unchecked("r = RandomUniform(shape=[5,3], seed=1.0); y = Transpose(r)"),
            "r = RandomUniform(shape=[5,3], seed=1); y = Transpose(r)");
  EXPECT_EQ(Unchecked("r = RandomNormal(shape=[4,4]); t = Transpose(r); i = Identity(t); y = Sub(r, i)"),
            "r = RandomNormal(shape=[4,4]); t = Transpose(r); y = Sub(r, t)");
}

TEST(Extract, EqualDrawsStayApart) {
  EXPECT_EQ(Unchecked("a = RandomNormal(shape=[4]); b = RandomNormal(shape=[4]); i = Identity(b); y = Sub(a, i)"),
            "a = RandomNormal(shape=[4]); b = RandomNormal(shape=[4]); y = Sub(a, b)");
}

TEST(Extract, UnknownOperatorsPassThroughEvenIfNothingReadsThem) {
  EXPECT_EQ(Unchecked("x: f32[2,3]; a = Transpose(x); b = Transpose(a); p = my.Print(b); y = my.Relu(b, level=3)"),
            "p = my.Print(x); y = my.Relu(x, level=3)");
}

}  // namespace
}  // namespace untwist::internal
