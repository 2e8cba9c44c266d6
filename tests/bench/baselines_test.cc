#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "bench/graphs/random_graph.h"
#include "bench/graphs/suite.h"
#include "bench/graphs/text_graph.h"
#include "bench/passes/best_order.h"
#include "bench/passes/check.h"
#include "bench/passes/contenders.h"
#include "bench/passes/pipelines.h"
#include "extract/target/graph_cost.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

Model ResultOf(const std::string& name, const Model& model) {
  const std::vector<Contender> all = Contenders();
  return std::ranges::find(all, name, &Contender::name)->run(model, Options().costs).value().model;
}

double PriceOf(const Model& model) { return CostOf(model, Infer(model).value(), Options().costs); }

std::string OpsOf(const Model& model) {
  std::vector<std::string> ops;
  for (const Node& node : model.graph.nodes) ops.push_back(node.op);
  std::ranges::sort(ops);
  return absl::StrJoin(ops, " ");
}

struct Problem {
  std::vector<std::string> optimizers;
  std::string text;
  std::string left;  // The operators of the result, in alphabetical order.
};

void ExpectLeft(const std::vector<Problem>& problems) {
  for (const Problem& problem : problems) {
    const Model model = ParseModel(problem.text);
    for (const std::string& name : problem.optimizers) {
      SCOPED_TRACE(name + " on " + problem.text);
      const Model result = ResultOf(name, model);
      EXPECT_EQ(OpsOf(result), problem.left);
      ExpectSameValues(model, result);
    }
  }
}

// `body` reads a, an NHWC Transpose of x, and makes b, which is transposed back.
std::string Sandwich(const std::string& body, const std::string& back = "[0,3,1,2]") {
  return "x: f32[2,3,4,5]; a = Transpose(x, perm=[0,2,3,1]); " + body + "; y = Transpose(b, perm=" + back + ")";
}

TEST(Pipelines, AllKeepHouse) {
  const std::vector<std::string> all = {"glow-earlier", "glow", "xla", "tvm", "nnc", "openvino"};
  ExpectLeft({
      {all, "x: f32[2,3]; d = Exp(x); a = Cast(x, to=1); b = Identity(a); y = Relu(b)", "Relu"},
      {all, "x: f32[2,3]; a = Add(x, 2.0); b = Add(x, 2.0); y = Mul(a, b)", "Add Mul"},
      {all, "x: f32[N,6]; s = Shape(x, end=1); t = Concat(s, [2,3], axis=0); y = Reshape(x, t)", "Reshape"},
      {all, "x: f32[9000]; c = Tile([1.0], [9000]); y = Add(x, c)", "Add Tile"},
      {all, "x: f32[3]; c = Tile([2.0], [9000]); d = Slice(c, [0], [3]); y = Add(x, d)", "Add"},
      {all, "x: f32[2,3,5]; a = Transpose(x, perm=[1,0,2]); y = Transpose(a, perm=[0,2,1])", "Transpose"},
      {all, "x: i64[3,2]; c: i64[2,3] = random; t = Transpose(c); y = Add(x, t)", "Add"},
      {all, "x: f32[2,3]; a = Transpose(x); y = Transpose(a)", "Identity"},
  });
}

TEST(Pipelines, GlowSolvesItsProblems) {
  const std::vector<std::string> both = {"glow-earlier", "glow"};
  ExpectLeft({
      {both, Sandwich("r = Relu(a); b = Tanh(r)"), "Relu Tanh"},
      {both, Sandwich("t = Tile([1.0], [3]); s = Sigmoid(a); m = Mul(a, s); b = Add(m, t)"), "Add Mul Sigmoid"},
      {both, Sandwich("c = Concat(a, a, axis=-1); b = Pad(c, [0,1,2,3,0,3,2,1])"), "Concat Pad"},
      {both, "x: f32[2,6,1,1]; y = Transpose(x, perm=[0,2,3,1])", "Reshape"},
      {both,
       "x: f32[2,3,4,5]; w: f32[60,7] = random; a = Transpose(x, perm=[0,2,3,1]); f = Flatten(a); y = MatMul(f, w)",
       "MatMul Reshape"},
      {{"glow"}, "x: f32[4,6]; a = Clip(x, -1.0, 0.75); b = Reshape(a, [3,8]); y = Clip(b, -0.5, 2.0)", "Clip Reshape"},
      {{"glow"},
       "x: u8[4,6]; a = Reshape(x, [3,8]); b = DequantizeLinear(a, 0.5); c = QuantizeLinear(b, 0.125); "
       "y = Reshape(c, [4,6])",
       "DequantizeLinear QuantizeLinear"},
  });
}

TEST(Pipelines, XlaSolvesItsProblems) {
  const std::vector<std::string> xla = {"xla"};
  ExpectLeft({
      {xla, "x: f32[2,3,4]; z: f32[2,3,4]; a = Reshape(x, [6,4]); b = Reshape(z, [6,4]); y = Add(a, b)", "Add Reshape"},
      {xla, "x: f32[2,3,4]; c: f32[4] = random; a = Reshape(x, [6,4]); b = Add(a, c); y = Reshape(b, [2,3,4])", "Add"},
      {xla,
       Sandwich("m: bool[2,3,4,5]; c: f32[2,4,5,3] = random; p = Transpose(m, perm=[0,2,3,1]); h = Mul(a, 0.5); "
                "s = Where(p, h, c); b = Cast(s, to=11)"),
       "Cast Mul Where"},
      {xla, "x: f32[6,4]; a = Transpose(x); b = Reshape(a, [2,2,6]); y = Transpose(b, perm=[2,0,1])", "Reshape"},
      {xla, "x: f32[2,3,5]; a = Transpose(x, perm=[1,2,0]); y = ReduceMax(a, axes=[2], keepdims=0)", "ReduceMax"},
      {xla, "x: f32[3,2]; z: f32[3,5]; a = Transpose(x); m = MatMul(a, z); y = Transpose(m)", "Gemm"},
      {xla,
       "x: f32[2,3,4]; w: f32[3,5] = random; a = Transpose(x, perm=[0,2,1]); m = MatMul(a, w); "
       "y = Transpose(m, perm=[0,2,1])",
       "MatMul"},
  });
  EXPECT_EQ(OpsOf(ResultOf("xla", ParseModel(Sandwich("r = RandomUniform(shape=[2,4,5,3]); b = Add(a, r)")))),
            "Add RandomUniform");
}

TEST(Pipelines, TvmSolvesItsProblems) {
  const std::vector<std::string> tvm = {"tvm"};
  const std::string conv = "x: f32[1,3,4,4]; w: f32[3,3,1,1] = random; s: f32[3,1,1] = [0.5, 2.0, 3.0]; ";
  ExpectLeft({
      {tvm, "x: f32[2,3,5,7]; b = Transpose(x); c = Transpose(b); d = Transpose(c, perm=[0,-2,-1,1]); y = Transpose(d)",
       "Transpose"},
      {tvm,
       "x: f32[2,3,5,12]; a = Transpose(x, perm=[0,3,1,2]); b = Reshape(a, [2,3,4,3,5]); "
       "y = Transpose(b, perm=[0,1,3,4,2])",
       "Reshape Transpose"},
      {tvm,
       "x: f32[2,8,3,5]; a = Reshape(x, [2,2,4,3,5]); b = Transpose(a, perm=[0,1,3,4,2]); "
       "c = Transpose(b, perm=[0,1,4,2,3]); d = Reshape(c, [2,8,3,5]); y = Relu(d)",
       "Relu"},
      {tvm, conv + "a = Mul(x, s); c = Conv(a, w); d = Sub(c, s); y = Div(d, s)", "Conv"},
      {tvm, conv + "a = Mul(x, s); r = Relu(a); c = Conv(r, w); q = Relu(c); y = Mul(q, s)", "Conv Relu Relu"},
  });
}

TEST(Pipelines, NncSolvesItsProblems) {
  const std::vector<std::string> nnc = {"nnc"};
  ExpectLeft({
      {nnc, Sandwich("r = Relu(a); b = Concat(a, r, axis=3)"), "Concat Relu"},
      {nnc, "x: f32[2,3]; z: f32[2,3]; a = Relu(x); b = Relu(z); y = Concat(a, b, axis=0)", "Concat Relu"},
      {nnc, "x: f32[2,3]; a = Mul(x, [0.5,2.0,3.0]); b = Add(a, 1.5); c = Mul(b, 3.0); y = Add(c, 2.0)", "Add Mul"},
      {nnc, "x: f32[2,3]; a = Add(x, [0.5,2.0,3.0]); b = Mul(a, 1.5); y = Sub(b, 3.0)", "Add Mul"},
  });
}

TEST(Pipelines, OpenVinoSolvesItsProblems) {
  const std::vector<std::string> openvino = {"openvino"};
  ExpectLeft({
      {openvino, Sandwich("z: f32[2,4,5,3]; b = Add(a, z)"), "Add Transpose"},
      {openvino, Sandwich("p, q = Split(a, [1,2], axis=3); b = Concat(q, p, axis=-1)"), "Concat Split"},
      {openvino, Sandwich("s = Slice(a, [0,1], [1,3]); t = Tile(s, [1,2,3,1]); b = CumSum(t, 1)"), "CumSum Slice Tile"},
      {openvino, Sandwich("g = Gather(a, [2,0], axis=3); b = Resize(g, _, [1.0,2.0,3.0,1.0])"), "Gather Resize"},
      {openvino, Sandwich("b = Gather(a, 1, axis=1)", "[0,2,1]"), "Gather"},
      {openvino, Sandwich("r = ReduceSum(a, [1]); s = Squeeze(r, [1]); t = Tanh(s); b = Unsqueeze(t, [1])"),
       "ReduceSum Squeeze Tanh Unsqueeze"},
      {openvino, Sandwich("s: f32[3] = [0.5,0.25,2.0]; b = QuantizeLinear(a, s, axis=3)"), "QuantizeLinear"},
      {openvino, "x: f32[2,3,5]; r = ReduceMax(x, axes=[1], keepdims=0); e = Exp(r); y = Transpose(e)",
       "Exp ReduceMax Transpose"},
  });
}

TEST(Pipelines, KeepWhatARuntimeNeeds) {
  const std::string image = "x: f32[1,3,4,4]; w: f32[3,3,1,1] = random; ";
  const std::string product =
      "; w: f32[3,5] = random; a = Transpose(x, perm=[0,2,1]); m = MatMul(a, w); y = Transpose(m, perm=[0,2,1])";
  ExpectLeft({
      {{"xla"}, "x: f32[N,3,4]" + product, "MatMul Transpose Transpose"},
      {{"tvm"},
       image + "e = Erf(x); s = Add(e, 1.0); m = Mul(x, s); h = Mul(m, 0.5); y = Conv(h, w)",
       "Add Conv Erf Mul Mul"},
  });
  const auto last_of = [&](const std::string& first) {
    const Model model = ParseModel(image + first + "; r = Relu(c); y = MaxPool(r, kernel_shape=[2,2])");
    return ResultOf("nnc", model).graph.nodes.back().op;
  };
  EXPECT_EQ(last_of("c = Conv(x, w)"), "MaxPool");
  EXPECT_EQ(last_of("c = Neg(x)"), "Relu");
}

TEST(Pipelines, LeaveWhatTheyDoNotUnderstand) {
  const Model model = ParseModel("x: f32[2,3]; a = Transpose(x); b = custom.Op(a); y = Transpose(b)");
  for (const Pipeline& pipeline : Pipelines()) {
    EXPECT_EQ(OpsOf(ResultOf(pipeline.name, model)), "Op Transpose Transpose") << pipeline.name;
  }
}

TEST(Pipelines, EachLosesOnItsTrap) {
  const std::vector<NamedGraph> suite = Suite();
  const std::map<std::string, std::pair<std::string, std::string>> theirs_and_ours = {
      {"glow-earlier", {"Add Relu Reshape Reshape", "Add Relu"}},
      {"glow", {"Exp Relu Tanh Transpose Transpose Transpose", "Exp Relu Tanh Transpose"}},
      {"xla", {"Mul Sigmoid Transpose Transpose", "Mul Sigmoid"}},
      {"tvm", {"Relu Transpose Transpose", "Relu"}},
      {"nnc", {"Tanh Transpose Transpose", "Tanh"}},
      {"openvino", {"Add Transpose Transpose", "Add Transpose"}},
  };
  for (const Pipeline& pipeline : Pipelines()) {
    SCOPED_TRACE(pipeline.name);
    const Model model = ParseModel(std::ranges::find(suite, "trap/" + pipeline.name, &NamedGraph::name)->text);
    const Model theirs = ResultOf(pipeline.name, model);
    const Model ours = ResultOf("untwist", model);
    EXPECT_EQ(std::pair(OpsOf(theirs), OpsOf(ours)), theirs_and_ours.at(pipeline.name));
    EXPECT_GT(PriceOf(theirs), PriceOf(ours));
  }
}

TEST(BestOrder, FindsAnOrderThatNoPipelineHas) {
  const Model model = ParseModel(Sandwich("w: f32[3,3,1,1] = random; b = Mul(a, [0.5,2.0,3.0])") + "; z = Conv(y, w)");
  const BestOrder best = FindBestOrder(model, Options().costs).value();
  EXPECT_TRUE(best.is_exact);
  EXPECT_EQ(OpsOf(best.model), "Conv");
  for (const Pipeline& pipeline : Pipelines()) EXPECT_NE(OpsOf(ResultOf(pipeline.name, model)), "Conv");
  EXPECT_FALSE(FindBestOrder(model, Options().costs, 1).value().is_exact);
}

TEST(OurRules, EachPartIsMissedWhereItIsNeeded) {
  const std::string far = Sandwich("r = Relu(a); b = Tanh(r)");
  const std::string pair = "x: f32[2,3,5]; a = Transpose(x, perm=[1,0,2]); y = Transpose(a, perm=[0,2,1])";
  const std::string constant = "x: f32[3,2]; c: f32[2,3] = random; e = Exp(c); t = Transpose(e); y = Add(x, t)";
  ExpectLeft({
      {{"greedy-rules"}, Sandwich("b = Relu(a)"), "Relu"},
      {{"greedy-rules", "no-motion"}, far, "Relu Tanh Transpose Transpose"},
      {{"phased-rules", "greedy-extractor", "no-composition", "no-folding"}, far, "Relu Tanh"},
      {{"no-composition"}, pair, "Transpose Transpose"},
      {{"greedy-rules", "no-motion", "no-folding"}, pair, "Transpose"},
      {{"no-folding"}, constant, "Add Exp Transpose"},
      {{"greedy-rules", "phased-rules", "no-motion"}, constant, "Add"},
  });
}

TEST(Contenders, KeepTheValuesOfRandomGraphs) {
  for (uint32_t seed = 100; seed < 130; ++seed) {
    const std::string text = RandomGraph(seed, {.symbolic = seed % 2 == 0});
    const Model model = ParseModel(text);
    for (const Contender& contender : Contenders()) {
      SCOPED_TRACE(contender.name + " on " + text);
      ExpectSameValues(model, contender.run(model, Options().costs).value().model);
    }
  }
}

TEST(Checker, TellsRightFromWrongAndFromUnchecked) {
  Checker checker = Checker::For(ParseModel("x: f32[N,3,3]; y = Transpose(x, perm=[0,2,1])")).value();
  EXPECT_TRUE(checker.Check(ParseModel("x: f32[N,3,3]; y = Transpose(x, perm=[0,-1,1])")).ok());
  EXPECT_FALSE(checker.Check(ParseModel("x: f32[N,3,3]; y = Identity(x)")).ok());
  EXPECT_FALSE(checker.Check(ParseModel("x: f32[N,3,3]; y = custom.Op(x)")).ok());
  EXPECT_FALSE(Checker::For(ParseModel("x: f32[3]; y = custom.Op(x)")).ok());
}

}  // namespace
}  // namespace untwist::internal
