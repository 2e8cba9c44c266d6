#include "frontend/edit/declare.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/ascii.h"
#include "frontend/api/inspect.h"
#include "frontend/edit/residual_sums.h"
#include "frontend/formats/files.h"
#include "tests/support/bodies.h"
#include "tests/support/declarations.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

std::vector<Declaration> Parsed(absl::string_view text) {
  return ParseModel(absl::StrCat(text, "; return y")).graph.inputs;
}

Model Finished(const Model& model) { return WithDeclaredValues(model, Infer(model).value()); }
std::string ValueInfo(const Model& model) { return PrintDeclarations(Finished(model).graph.value_info); }
std::string ValueInfo(absl::string_view text) { return ValueInfo(ParseModel(text)); }

// Each node of the input is named after its result, in capitals.
std::vector<std::string> NamesAfterOptimizing(absl::string_view text) {
  Model model = ParseModel(text);
  for (Node& node : model.graph.nodes) node.name = absl::AsciiStrToUpper(node.outputs[0]);
  std::vector<std::string> names;
  for (const Node& node : OptimizeChecked(model).model.graph.nodes) names.push_back(node.op + " " + node.name);
  return names;
}

TEST(Declare, SpellsDerivedSizes) {
  EXPECT_EQ(ValueInfo("x: f32[N,S]; p: f32[N,P]; a = Concat(p, x, x, axis=1); b = Reshape(x, [-1]); y = Neg(b); "
                      "return a, y"),
            "b: float32[N*S]");
  EXPECT_EQ(ValueInfo("x: f32[N,S]; p: f32[N,P]; a = Concat(p, x, x, axis=1); y = Neg(a)"), "a: float32[N,2*S+P]");
  EXPECT_EQ(ValueInfo("x: f32[1,1,H]; w: f32[1,1,3] = random; a = Conv(x, w, strides=[2], pads=[1,1]); "
                      "b = Concat(a, a, axis=2); y = Neg(b)"),
            "a: float32[1,1,(H+1)//2]; b: float32[1,1,2*((H+1)//2)]");
  EXPECT_EQ(ValueInfo("x: f32[?,2]; a = NonZero(x); b = Neg(a); c = Abs(x); y = Neg(b); z = Neg(c); return y, z"),
            "a: int64[2,a.1]; b: int64[2,a.1]; c: float32[x.0,2]");
}

TEST(Declare, GivesOneNameOnlyToSizesThatAreEqual) {
  constexpr absl::string_view kTwo = "x: f32[N]; w: f32[N]; a = Neg(x); b = Neg(w); ";
  EXPECT_EQ(ValueInfo(absl::StrCat(kTwo, "y = Concat(a, b, axis=0)")), "a: float32[N]; b: float32[w.0]");
  EXPECT_EQ(ValueInfo(absl::StrCat(kTwo, "y = Add(a, b)")), "a: float32[N]; b: float32[N]");
  EXPECT_EQ(ValueInfo("x: f32[N]; w: f32[2*N]; a = Concat(x, x, axis=0); y = Concat(a, w, axis=0)"),
            "a: float32[2*N#2]");
}

TEST(Declare, HidesFromTheRuntimeOnlyASumThatItWouldFuseWithANormalization) {
  const auto hidden = [](absl::string_view shape, absl::string_view reader) {
    Model model = Finished(ParseModel(absl::StrCat("x: f32", shape, "; w: f32[4,4] = random; g: f32[4] = random; ",
                                                   "a = Neg(x); b = MatMul(a, w); s = Add(a, b); y = ", reader)));
    HideResidualSums(model.graph);
    HideResidualSums(model.graph);
    return PrintDeclarations(model.graph.value_info);
  };
  constexpr absl::string_view kHidden = "a: float32[N,S,4]; b: float32[N,(S),4]; s: float32[N,S,4]";
  EXPECT_EQ(hidden("[N,S,4]", "LayerNormalization(s, g)"), kHidden);
  EXPECT_EQ(hidden("[N,S,4]", "ReduceMean(s, axes=[-1])"), kHidden);
  EXPECT_THAT(hidden("[N,S,4]", "Relu(s)"), Not(HasSubstr("(")));
  EXPECT_THAT(hidden("[N,4]", "LayerNormalization(s, g)"), Not(HasSubstr("(")));
  EXPECT_THAT(hidden("[2,3,4]", "LayerNormalization(s, g)"), Not(HasSubstr("(")));
}

TEST(Declare, ReplacesWhatIsStaleAndKeepsWhatOnlyTheModelKnows) {
  Model model = ParseModel(
      "x: f32[N,4]; a = Neg(x); n = NonZero(a); u = custom.Op(a); v = Neg(u); y = Neg(v); "
      "z = Neg(n); return y, z");
  model.graph.value_info = Parsed("a: f32[1,4]; n: i64[2,N]; u: f32[N,8]");
  EXPECT_EQ(ValueInfo(model), "a: float32[N,4]; n: int64[2,n.1]; u: float32[N,8]; v: float32[u.0,8]");
  EXPECT_EQ(ValueInfo(Finished(model)), ValueInfo(model));

  // The false declaration of `a` is all that shows the 8 to be stale.
  model.graph.value_info = Parsed("a: f32[N,5]; u: f32[N,8]");
  EXPECT_THAT(ValueInfo(Finished(model)), HasSubstr("a: float32[N,4]; u: float32[N,?]"));
}

TEST(Declare, ReachesIntoBodies) {
  const Model branches = Finished(WithIf("x: f32[N]; c: bool[]; y = If(c)", "a = NonZero(x); b = Neg(x); t = Neg(a)",
                                         "d = Abs(x); a = NonZero(d); e = Neg(a)"));
  EXPECT_EQ(PrintDeclarations(Inner(branches, "then_branch").value_info), "a: int64[1,a.1]; b: float32[N]");
  EXPECT_EQ(PrintDeclarations(Inner(branches, "else_branch").value_info), "d: float32[N]; a: int64[1,a.1#2]");
  EXPECT_EQ(PrintDeclarations(Inner(branches, "else_branch").outputs), "e: int64[1,a.1#2]");

  const Model loop = Finished(WithLoop("x: f32[N,2]; n: i64[]; y = Loop(n, _, x)",
                                       "v: f32; a = Neg(v); w = Concat(a, a, axis=1); return go, w"));
  EXPECT_EQ(PrintDeclarations(Inner(loop, "body").value_info), "a: float32[N,?]");
  EXPECT_EQ(ValueInfo("x: f32[N]; s = SequenceConstruct(x, x); y = SequenceAt(s, 0)"), "s: sequence of float32[N]");
}

TEST(Declare, AddsNothingThatACheckerWouldRefuse) {
  EXPECT_EQ(ValueInfo("opset 9; x: f32[1,3,1]; a = Squeeze(x, axes=[2,0]); y = Neg(a)"), "");
  EXPECT_EQ(ValueInfo("opset 9; x: f32[1,3,1]; a = Squeeze(x, axes=[0,2]); y = Neg(a)"), "a: float32[3]");
  const auto transposed = [](absl::string_view attributes) {
    return ValueInfo(absl::StrCat("x: f32[1,1,4]; w: f32[1,1,3] = random; a = ConvTranspose(x, w, strides=[2], ",
                                  attributes, "); y = Neg(a)"));
  };
  EXPECT_EQ(transposed(R"(auto_pad="SAME_UPPER", output_padding=[1])"), "");
  EXPECT_EQ(transposed("output_shape=[3]"), "");
  EXPECT_EQ(transposed("output_shape=[8]"), "a: float32[1,1,8]");
  EXPECT_EQ(ValueInfo(WithIf("x: f32[3]; c: bool[]; a = Neg(x); y = If(c)", "t = Reshape(a, [2])", "e = Neg(a)")), "");

  Model model = ParseModel("x: f32[3]; a = Neg(x); y = Abs(a)");
  model.graph.outputs = Parsed("y: f32[4]");
  EXPECT_EQ(ValueInfo(model), "");
  EXPECT_EQ(PrintDeclarations(WithDeclaredOutputs(model).graph.value_info), "a: float32[3]");
}

TEST(Declare, CompletesOutputs) {
  Model model = ParseModel("x: f32[N,4]; a = Neg(x); b = Abs(x); c = Exp(x); d = NonZero(x)");
  model.graph.outputs = Parsed("a: f32; b: f32[rows,columns]; c: f32[1,5]; d: i64[?,7]");
  EXPECT_EQ(PrintDeclarations(WithDeclaredOutputs(model).graph.outputs),
            "a: float32[N,4]; b: float32[rows,4]; c: float32[N,4]; d: int64[2,7]");
  EXPECT_EQ(PrintDeclarations(Optimize(model)->model.graph.outputs), PrintDeclarations(model.graph.outputs));
}

TEST(Names, AreGivenAlsoWhereNothingIsCheaper) {
  Model model = WithIf("x: f32[N]; c: bool[]; a = Relu(x); b = Exp(a); y = If(c)", "t = Relu(b)", "e = Exp(b)");
  model.graph.nodes[1].name = model.graph.nodes[2].name = "Relu_1";
  const Optimized result = OptimizeChecked(model);
  EXPECT_EQ(result.report.kept_because, "nothing is cheaper");
  std::vector<std::string> names;
  ForEachGraph(result.model.graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) names.push_back(node.name);
  });
  EXPECT_THAT(names, ElementsAre("Relu_2", "Relu_1", "Relu_1_1", "Relu_3", "Exp_1"));
  EXPECT_EQ(PrintDeclarations(result.model.graph.value_info), "a: float32[N]; b: float32[N]");
  EXPECT_THAT(ModelToJson(result.model),
              AllOf(HasSubstr("Relu_1"), Not(HasSubstr("Relu_2")), Not(HasSubstr("value_info"))));

  model.has_training = true;
  EXPECT_EQ(Optimize(model)->model.graph.nodes[0].name, "");
}

TEST(Names, OfFusedNodesAreThoseOfTheirMainOperators) {
  constexpr absl::string_view kConv = "x: f32[1,2,5,5]; w: f32[2,2,3,3] = random; k: f32[2] = [2,3]; c = Conv(x, w); ";
  EXPECT_THAT(NamesAfterOptimizing(absl::StrCat(kConv, "y = BatchNormalization(c, k, k, k, k)")),
              ElementsAre("Conv C"));
  EXPECT_THAT(NamesAfterOptimizing("x: f32[64,3]; w: f32[3,64] = random; m = MatMul(x, w); r = Relu(m); "
                                   "y = Slice(r, [0], [2], [1])"),
              ElementsAre(testing::EndsWith(" M"), "Relu R"));
  EXPECT_THAT(NamesAfterOptimizing("x: f32[4,3]; w: f32[3,5] = random; b: f32[5] = random; m = MatMul(x, w); "
                                   "y = Add(m, b)"),
              ElementsAre("Gemm M"));
  EXPECT_THAT(NamesAfterOptimizing("x: f32[64,3]; w: f32[3,64] = random; m = MatMul(x, w); p, q = Split(m, axis=1); "
                                   "return p, q"),
              ElementsAre(testing::EndsWith(" M"), testing::EndsWith(" M_1")));
}

TEST(Names, InShardingSpecsFollowARename) {
  // Field 10 holds a configuration "c" with two specs, of the values "a" and "y".
  const std::string json = R"({"opset": 17, "inputs": [{"name": "x", "type": "float32", "shape": [2]}], "nodes": [
      {"op": "Identity", "inputs": ["x"], "outputs": ["a"]},
      {"op": "Neg", "inputs": ["a"], "outputs": ["y"], "unknown": "Ug0KAWMSAwoBYRIDCgF5"}],
      "outputs": [{"name": "y", "type": "float32", "shape": [2]}]})";
  const Model model = ModelFromOnnx(ModelToOnnx(ModelFromJson(json).value()).value()).value();
  EXPECT_THAT(ModelToJson(model), HasSubstr("Ug0KAWMSAwoBYRIDCgF5"));
  const Model result = Optimize(model)->model;
  EXPECT_EQ(PrintNodes(result.graph), "y = Neg(x)");
  EXPECT_THAT(*ModelToOnnx(result), HasSubstr("\x12\x03\x0a\x01x\x12\x03\x0a\x01y"));
  EXPECT_THAT(ModelToJson(result), HasSubstr("Ug0KAWMSAwoBeBIDCgF5"));
}

TEST(Inspect, CountsBodiesAndKeepsTextAsText) {
  Model model = WithIf("x: f32[N,?]; c: bool[]; w: f32[5] = random; y = If(c)", "t = Neg(x)", "e = Neg(w)");
  model.graph.outputs = Parsed("y: f32");
  model.producer_name = "\x1b[2J";
  EXPECT_EQ(Inspect(model).value(), R"(Model
  Producer    \x1b[2J
  IR version  8
  Opset       17

Inputs
  x  float32[N,?]
  c  bool[]

Outputs
  y  float32

Operators
  If   1
  Neg  2

Totals
  Nodes      3
  Constants  5 elements, 20 B
)");
}

}  // namespace
}  // namespace untwist::internal
