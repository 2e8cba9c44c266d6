#include "frontend/edit/precision.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ir/infer.h"
#include "ir/ops/apply.h"
#include "tests/support/bodies.h"
#include "tests/support/declarations.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using enum DataType;

// Also compares the two on inputs of up to twice `scale`, which float16 holds exactly.
Model Halved(const Model& model, float scale = 1) {
  Model result = WithFloatType(model, kFloat16).value();
  SCOPED_TRACE(PrintNodes(result.graph));
  Feeds feeds = RandomFeeds(model.graph, 3);
  Feeds halves = feeds;
  for (auto& [name, tensor] : feeds) {
    if (tensor.type() != kFloat32) continue;
    std::vector<float> values = tensor.To<float>();
    for (float& value : values) value *= scale;
    tensor = Converted(halves[name] = Tensor::From(kFloat16, tensor.dims(), values), kFloat32);
  }
  const Tensors want = RunModel(model, feeds).value();
  const Tensors got = RunModel(result, halves).value();
  for (size_t i = 0; i < want.size(); ++i) ExpectClose(Converted(want[i], got[i].type()), got[i]);
  return result;
}

// The operators in order. Those that give float32 have a star.
std::string Steps(const Model& model) {
  const Inference inference = Infer(model).value();
  return absl::StrJoin(model.graph.nodes, " ", [&](std::string* text, const Node& node) {
    absl::StrAppend(text, node.op, inference.values.at(node.outputs[0]).type == kFloat32 ? "*" : "");
  });
}

std::string Steps(absl::string_view text, float scale = 1) { return Steps(Halved(ParseModel(text), scale)); }

TEST(Half, ConvertsTheInterfaceAndTheWeights) {
  const Model model =
      Halved(ParseModel("x: f32[N,3]; w: f32[3,5] = random; m = MatMul(x, w); s = Shape(m); "
                        "z = ConstantOfShape(s); y = Max(m, z)"));
  EXPECT_EQ(Steps(model), "MatMul Shape ConstantOfShape Max");
  EXPECT_EQ(PrintDeclarations(model.graph.inputs), "x: float16[N,3]");
  EXPECT_EQ(model.graph.outputs[0].type, kFloat16);
  EXPECT_EQ(PrintDeclarations(model.graph.value_info), "m: float16[N,5]; s: int64[2]; z: float16[N,5]");
}

TEST(Half, KeepsTheSquaresAndTheEpsilonOfANorm) {
  for (const float scale : {0.0F, 1000.0F}) {
    EXPECT_EQ(Steps("x: f32[2,8]; q = Mul(x, x); m = ReduceMean(q, axes=[1]); e = Add(m, 1e-12); s = Sqrt(e); "
                    "r = Reciprocal(s); n = Mul(x, r); y = Relu(n)",
                    scale),
              "Cast* Mul* ReduceMean* Add* Sqrt* Reciprocal* Mul* Cast Relu");
  }
  EXPECT_EQ(Steps("x: f32[8]; a = Abs(x); e = Add(a, 1e-9); y = Log(e)", 0), "Abs Cast* Add* Log* Cast");
  EXPECT_EQ(Steps("x: f32[8]; q = Pow(x, 3.0); a = Add(q, x); y = Tanh(a)"), "Pow Add Tanh");
}

TEST(Half, FindsEpsilonsAndMasksWhereverTheyAreWritten) {
  EXPECT_EQ(Steps("x: f32[2]; k: f32[2] = [1e-9, 1.0]; a = Abs(x); e = Add(a, k); y = Log(e)", 0),
            "Abs Cast* Add* Log* Cast");
  EXPECT_EQ(Steps("opset 9; x: f32[2]; c = Clip(x, min=1e-12); y = Log(c)", 0), "Cast* Clip* Log* Cast");
  EXPECT_EQ(Steps("opset 9; x: f32[2]; y = Pad(x, pads=[1,1], value=-1e30)"), "Cast* Pad*");
  EXPECT_EQ(Steps("x: f64[2]; c = Cast(x, to=1); y = Neg(c)"), "Cast* Neg* Cast");
}

TEST(Half, KeepsAMaskUpToItsSoftmax) {
  EXPECT_EQ(Steps("x: f32[4,2]; m: bool[4,1]; w = Where(m, -3e38, x); s = Softmax(w); y = Neg(s)"),
            "Cast* Where* Softmax* Cast Neg");
  EXPECT_EQ(Steps("x: f32[4]; c = Clip(x, 0.0, 3e38); y = Neg(c)"), "Cast* Clip* Cast Neg");
  EXPECT_EQ(Steps("x: f32[4]; a = Mul(x, 1e6); y = Neg(a)"), "Cast* Mul* Neg*");
}

TEST(Half, KeepsSumsSizesAndPositions) {
  EXPECT_EQ(Steps("x: f32[64]; a = Abs(x); s = ReduceSum(a); y = Mul(s, 0.001)", 30000),
            "Abs Cast* ReduceSum* Mul* Cast");
  EXPECT_EQ(
      Steps("x: f32[N]; s = Shape(x); f = Cast(s, to=1); a = Mul(f, 1001.0); i = Cast(a, to=7); y = Expand(1, i)"),
      "Shape Cast* Mul* Cast Expand");
  EXPECT_EQ(Steps("p: i64[4]; f = Cast(p, to=1); a = Mul(f, 4099.0); s = Sin(a); y = Neg(s)"),
            "Cast* Mul* Sin* Cast Neg");
}

TEST(Half, KeepsWhatAnOperatorTakesOnlyInSingle) {
  EXPECT_EQ(Steps("x: f32[1,1,2,2]; y = Resize(x, _, [1.0,1.0,1.5,1.5])"), "Resize");
  EXPECT_EQ(Steps("x: f32[4]; y = Celu(x)"), "Cast* Celu* Cast");
  EXPECT_EQ(Steps("opset 28; x: f32[4]; y = Celu(x)"), "Celu");
  Model model = ParseModel("x: f32[4]; a = Neg(x); y = custom.Op(a)");
  model.graph.outputs[0].type = kFloat32;
  EXPECT_EQ(Steps(WithFloatType(model, kFloat16).value()), "Neg Cast* Op* Cast");
}

TEST(Half, CastsNoMoreOftenThanItMust) {
  EXPECT_EQ(Steps("x: f32[2,3]; a = Celu(x); t = Transpose(a); b = Celu(t); c = Celu(t); y = Add(b, c)"),
            "Cast* Celu* Transpose* Celu* Celu* Add* Cast");
  EXPECT_EQ(Steps("x: f16[4]; a = Cast(x, to=1); b = Relu(a); y = Cast(b, to=10)"), "Relu");
}

TEST(Half, ReachesIntoBodiesAndFunctions) {
  const Model branches = Halved(WithIf("x: f32[2]; c: bool[]; y = If(c)", "t = Celu(x)", "e = Add(x, 1.0)"));
  EXPECT_EQ(Steps(branches), "Cast* If");
  EXPECT_EQ(Inner(branches, "else_branch").constants.at(0).tensor.type(), kFloat16);

  const Model loop =
      Halved(WithLoop("x: f32[2]; y, z = Loop(3, _, x)", "v: f32[2]; w = Mul(v, x); s = Neg(w); return go, w, s"));
  EXPECT_EQ(Steps(loop), "Loop");
  EXPECT_EQ(PrintDeclarations(Inner(loop, "body").outputs), "go: bool; w: float16[2]; s: float16[2]");

  Model call = ParseModel("x: f32[2]; y = local.F(x)");
  call.functions.push_back({.name = "F", .domain = "local", .inputs = {"a"}, .outputs = {"b"}, .opsets = call.opsets});
  call.functions[0].nodes = ParseModel("k = Constant(value_float=2.0); b = Mul(a, k)").graph.nodes;
  EXPECT_EQ(Steps(Halved(call)), "Constant Mul");
}

TEST(Single, UndoesHalf) {
  const Model model = ParseModel("x: f32[2,8]; w: f32[8] = random; a = Mul(x, w); c = Celu(a); y = Neg(c)");
  const Model back = WithFloatType(Halved(model), kFloat32).value();
  EXPECT_EQ(Steps(back), "Mul* Celu* Neg*");
  ExpectSameValues(model, back);
  EXPECT_FALSE(WithFloatType(model, kInt8).ok());
}

}  // namespace
}  // namespace untwist::internal
