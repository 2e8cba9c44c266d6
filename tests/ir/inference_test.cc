// What inference takes from names, declarations, functions, control flow and sequences.
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "gtest/gtest.h"
#include "ir/infer.h"

namespace untwist::internal {
namespace {

std::string InferredShape(const Model& model, const std::string& name = "y") {
  const Value value = Infer(model).value().values.at(name);
  return value.shape ? ToString(*value.shape) : "unranked";
}

// `text`, with this graph in its first node.
Model WithInner(absl::string_view text, absl::string_view attribute, const Model& inner) {
  Model model = ParseModel(text);
  model.graph.nodes[0].Set(attribute, std::make_shared<const Graph>(inner.graph));
  return model;
}

// Whether the first axes of the inputs "a" and "b" have one symbol.
bool AreTied(const Model& model) {
  const Inference inference = Infer(model).value();
  return inference.values.at("a").shape->front() == inference.values.at("b").shape->front();
}

TEST(Ties, AreMadeWhereAxesOfOneNameMeet) {
  for (const char* nodes : {
           "y = Add(a, b)",
           "c: bool[1,1]; y = Where(c, a, b)",
           "t = Transpose(a); y = MatMul(t, b)",
           "p = Unsqueeze(a, [1]); q = Unsqueeze(b, [2]); y = MatMul(p, q)",
           "y = Gemm(a, b, transA=1)",
           "w: f32[4,4] = random; y = Gemm(a, w, b)",
           "y = Concat(a, b, axis=1)",
           "p = Reshape(a, [-1]); q = Reshape(b, [-1]); y = Mul(p, q)",
           "c: f32[M,4]; p = Concat(a, c, axis=0); q = Concat(b, c, axis=0); y = Sub(p, q)",
           "c: f32[N,4]; p = Add(c, a); y = Add(p, b)",
       }) {
    EXPECT_TRUE(AreTied(ParseModel(absl::StrCat("a: f32[N,4]; b: f32[N,4];", nodes)))) << nodes;
  }
}

TEST(Ties, AreNotMadeByANameAlone) {
  for (const char* nodes : {
           "return a, b",
           "dead = Add(a, b); return a, b",
           "y = Concat(a, b, axis=-2)",
           "t = Transpose(b); y = MatMul(a, t)",
           "y = Gemm(a, b, transB=1)",
           "s = Shape(b); e = Expand(a, s); y = Add(e, b)",
           "p = Unsqueeze(a, [1]); y = Add(p, b)",
           "p = Slice(a, [0], [9000000000], [0], [2]); q = Slice(b, [0], [9000000000], [0], [2]); y = Add(p, q)",
           "p = Tile(a, [2,1]); y = Add(p, b)",
           "y = custom.Add(a, b)",
       }) {
    EXPECT_FALSE(AreTied(ParseModel(absl::StrCat("a: f32[N,4]; b: f32[N,4];", nodes)))) << nodes;
  }
}

TEST(Ties, AreMadeByTheAxesThatAnOperatorNeedsEqual) {
  const auto ties = [](absl::string_view text) { return AreTied(ParseModel(absl::StrCat("opset 23;", text))); };
  EXPECT_TRUE(ties("a: f32[N,2,3,4]; b: f32[N,2,5,4]; y = Attention(a, b, b)"));
  EXPECT_TRUE(ties("a: f32[N,2,3,4]; b: f32[N,3,2]; y = RotaryEmbedding(a, b, b)"));
  EXPECT_FALSE(ties("a: f32[N,2,3,4]; b: f32[N,2]; p: i64[1,3]; y = RotaryEmbedding(a, b, b, p)"));
  EXPECT_FALSE(ties("a: f32[N,4]; b: f32[N,4]; i: i64[2,1]; y = ScatterND(a, i, b)"));
}

TEST(Ties, FollowTheLabelsOfAnEinsum) {
  const auto ties = [](const std::string& equation) {
    Model model = ParseModel("a: f32[N,4]; b: f32[N,4]; y = Einsum(a, b)");
    model.graph.nodes[0].Set("equation", equation);
    return AreTied(model);
  };
  EXPECT_TRUE(ties("ij,ik->jk"));
  EXPECT_TRUE(ties("...j, ...k -> ...jk"));
  EXPECT_FALSE(ties("ik,jk->ij"));
}

TEST(Ties, PairTheFactorsOfMergedAxesByName) {
  constexpr absl::string_view kMerged = "p = Reshape(a, [-1]); q = Reshape(b, [-1]); y = Add(p, q)";
  EXPECT_TRUE(AreTied(ParseModel(absl::StrCat("a: f32[N,S]; b: f32[N,S];", kMerged))));
  EXPECT_FALSE(AreTied(ParseModel(absl::StrCat("a: f32[N,S]; b: f32[N,T];", kMerged))));
  EXPECT_FALSE(AreTied(ParseModel(absl::StrCat("a: f32[N,N]; b: f32[N,N];", kMerged))));
  EXPECT_TRUE(
      AreTied(ParseModel("a: f32[N,S]; b: f32[N,S]; n = Shape(a, end=1); s = Concat(n, [-1], axis=0); "
                         "r = Reshape(b, s, allowzero=1); y = Add(a, r)")));
}

TEST(Ties, GiveAThirdAxisTheSizeThatAnExpandMakesOfTwo) {
  const Model model = ParseModel("a: f32[N]; b: f32[N]; c: f32[N]; s = Shape(b); e = Expand(a, s); y = Add(e, c)");
  EXPECT_FALSE(AreTied(model));
  EXPECT_EQ(InferredShape(model, "c"), "[broadcast(N,N)]");
  EXPECT_EQ(InferredShape(model), "[broadcast(N,N)]");
}

TEST(Ties, NeedOneRealName) {
  Model model = ParseModel("a: f32[N]; b: f32[M]; y = Add(a, b)");
  EXPECT_FALSE(AreTied(model));
  for (const std::string name : {"None", "?", "*", "-1", "", "none_left"}) {
    for (Declaration& input : model.graph.inputs) input.shape->front().size = name;
    EXPECT_EQ(AreTied(model), name == "none_left") << name;
  }
}

TEST(Ties, AreNotMadeInABodyThatMayNotRun) {
  Model model = WithInner("a: f32[N]; b: f32[N]; c: bool[]; y = If(c)", "then_branch", ParseModel("p = Add(a, b)"));
  model.graph.nodes[0].Set("else_branch", std::make_shared<const Graph>(ParseModel("q = Neg(a)").graph));
  EXPECT_FALSE(AreTied(model));
}

TEST(Ties, ReachEveryLayerAndWhatCameBefore) {
  std::string text = "h0: f32[N,4]; early = Concat(h0, c40, axis=0)\n";
  for (int i = 1; i <= 40; ++i) absl::StrAppend(&text, "c", i, ": f32[N,4]; h", i, " = Add(h", i - 1, ", c", i, ")\n");
  const Model model = ParseModel(text + "return h40, early");
  EXPECT_EQ(InferredShape(model, "h40"), "[N,4]");
  EXPECT_EQ(InferredShape(model, "early"), "[2*N,4]");
}

Model Declaring(absl::string_view text, absl::string_view declarations) {
  Model model = ParseModel(text);
  model.graph.value_info = ParseModel(absl::StrCat(declarations, "; return y")).graph.inputs;
  return model;
}

TEST(Hints, GiveSizesOnlyWhereTheyCannotBeStale) {
  const std::tuple<const char*, const char*, const char*> cases[] = {
      {"x: f32[1,3]", "[1,5]", "[1,5]"},
      {"x: f32[N,3]", "[N,5]", "[y.0,5]"},
      {"x: f32[N,3]", "[2,5]", "[y.0,y.1]"},
      {"x: f32[N,3]", "[N,1]", "[y.0,y.1]"},
      {"x: f32[N,S]", "[N,7]", "[y.0,y.1]"},
      {"x: f32[?,3]", "[?,5]", "[y.0,y.1]"},
      {"x: i64[2]", "[4,5]", "[y.0,y.1]"},
      {"z: f32[4]; x = NonZero(z)", "[1,3]", "[y.0,y.1]"},
      {"z: f32[4]; x = custom.Op(z)", "[4]", "[y.0]"},
  };
  for (const auto& [operand, declared, shape] : cases) {
    const Model model = Declaring(absl::StrCat(operand, "; y = custom.Op(x)"), absl::StrCat("y: f32", declared));
    EXPECT_EQ(InferredShape(model), shape) << operand << declared;
  }
}

TEST(Hints, GiveTheRankWhereAVendorsRowDeclines) {
  Model model = Declaring("a: f32[2,3]; b: f32[4,5]; y = vendor.FusedMatMul(a, b)", "y: f32[2,5]");
  model.graph.nodes[0].domain = "com.microsoft";
  EXPECT_EQ(InferredShape(model), "[y.0,y.1]");
}

TEST(Hints, FollowNamesThroughUnknownOperators) {
  constexpr absl::string_view kText = "x: f32[N,3]; u = custom.Op(x); t = Transpose(u); y = custom.Op(t)";
  EXPECT_EQ(InferredShape(Declaring(kText, "u: f32[N,4]; y: f32[6,N]")), "[6,y.1]");
  EXPECT_EQ(InferredShape(Declaring(kText, "u: f32[N,4]; y: f32[6,2]")), "[y.0,y.1]");
}

TEST(Hints, GiveNoSizesOnceOneIsCaughtOut) {
  constexpr absl::string_view kText = "x: f32[4,3]; r = Relu(x); y = custom.Op(r)";
  EXPECT_EQ(InferredShape(Declaring(kText, "r: f32[4,3]; y: f32[2,3]")), "[2,3]");
  EXPECT_EQ(InferredShape(Declaring(kText, "r: f32[2,3]; y: f32[2,3]")), "[y.0,y.1]");
  EXPECT_EQ(InferredShape(Declaring("x: f32[4,3]; y = custom.Op(x); z = Add(x, y)", "y: f32[2,3]")), "[y.0,y.1]");
}

Model LoopOver(absl::string_view text, absl::string_view body) {
  return WithInner(text, "body", ParseModel(absl::StrCat("i: i64[]; go: bool[];", body)));
}

TEST(InferredLoop, CarriesWhatHoldsAfterAnyNumberOfRuns) {
  const auto shape = [](absl::string_view trips, absl::string_view step) {
    Model model = LoopOver(absl::StrCat("x: f32[N,3]; n: i64[]; y = Loop(", trips, ", _, x)"),
                           absl::StrCat("v: f32[1,3]; w = ", step, "; return go, w"));
    model.graph.value_info = ParseModel("y: f32[1,3]; return y").graph.inputs;
    return InferredShape(model);
  };
  EXPECT_EQ(shape("n", "Neg(v)"), "[N,3]");
  EXPECT_EQ(shape("n", "Concat(v, x, axis=0)"), "[y.0,3]");
  EXPECT_EQ(shape("n", "Transpose(v)"), "[y.0,y.1]");
  EXPECT_EQ(shape("n", "Unsqueeze(v, [0])"), "unranked");
  EXPECT_EQ(shape("n", "ReduceMax(x, axes=[0])"), "[y.0,3]");
  EXPECT_EQ(shape("2", "ReduceMax(x, axes=[0])"), "[1,3]");
}

TEST(InferredLoop, PassesAChangeDownAChainOfCarriedValues) {
  const Model model = LoopOver("x: f32[2]; n: i64[]; p, q, y = Loop(n, _, x, x, x)",
                               "a: f32[2]; b: f32[2]; c: f32[2]; d = Concat(a, a, axis=0); return go, d, a, b");
  EXPECT_EQ(InferredShape(model), "[y.0]");
}

TEST(InferredLoop, StacksItsRuns) {
  const auto shape = [](absl::string_view trips, absl::string_view goes_on) {
    return InferredShape(LoopOver(absl::StrCat("x: f32[N,3]; n: i64[]; y = Loop(", trips, ", _)"),
                                  absl::StrCat("on = ", goes_on, "; w = Neg(x); return on, w")));
  };
  EXPECT_EQ(shape("5", "Identity(go)"), "[5,N,3]");
  EXPECT_EQ(shape("5", "Less(i, n)"), "[y.0,N,3]");
  EXPECT_EQ(shape("n", "Identity(go)"), "[y.0,y.1,y.2]");
}

TEST(InferredScan, StacksAlongItsAxes) {
  const Model model = WithInner(
      "h: f32[N]; x: f32[N,5]; last, y = Scan(h, x, num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1])",
      "body", ParseModel("s: f32[1]; e: f32[1]; t = Add(s, s); o = Tile(e, [2]); return t, o"));
  EXPECT_EQ(InferredShape(model, "last"), "[N]");
  EXPECT_EQ(InferredShape(model), "[2*N,5]");
}

TEST(InferredSequence, KeepsWhatItsElementsShare) {
  const std::pair<const char*, const char*> cases[] = {
      {"s = SequenceConstruct(a, a); y = SequenceAt(s, i)", "[N,6]"},
      {"s = SequenceConstruct(a, b); t = Identity(s); y = SequenceAt(t, i)", "[N,y.1]"},
      {"e = SequenceEmpty(); s = SequenceInsert(e, a); y = ConcatFromSequence(s, axis=-1, new_axis=1)", "[N,6,y.2]"},
      {"s = SequenceConstruct(a, b); t = SequenceErase(s, i); y = ConcatFromSequence(t, axis=0)", "[y.0,y.1]"},
      {"s = SplitToSequence(a, keepdims=0); y = SequenceAt(s, i)", "[6]"},
      {"s = SplitToSequence(a, 3, axis=1); y = SequenceAt(s, i)", "[N,3]"},
      {"s = SplitToSequence(a, 4, axis=1); y = SequenceAt(s, i)", "[N,y.1]"},
      {"s = SplitToSequence(a, [2,4], axis=1); y = SequenceAt(s, i)", "[N,y.1]"},
      {"s = custom.Op(a); t = SequenceInsert(s, a); y = SequenceAt(t, i)", "unranked"},
      {"s = custom.Op(a); y = SequenceLength(s)", "[]"},
  };
  for (const auto& [nodes, shape] : cases) {
    EXPECT_EQ(InferredShape(ParseModel(absl::StrCat("a: f32[N,6]; b = Tile(a, [1,2]); i: i64[];", nodes))), shape)
        << nodes;
  }
}

TEST(InferredSequence, GrowsInALoop) {
  Model model = LoopOver("x: f32[N,3]; n: i64[]; s = Loop(n, _, e); e = SequenceEmpty(); y = SequenceAt(s, n)",
                         "v: f32[]; w = SequenceInsert(v, x); return go, w");
  Graph body = **model.graph.nodes[0].Get<GraphPtr>("body");
  body.inputs[2] = {"v"};
  model.graph.nodes[0].Set("body", std::make_shared<const Graph>(std::move(body)));
  EXPECT_EQ(InferredShape(model), "[N,3]");
}

// `text`, with the function local.F(p, q) -> r.
Model Defining(absl::string_view text, absl::string_view body) {
  Model model = ParseModel(text);
  model.functions.push_back({.name = "F",
                             .domain = "local",
                             .inputs = {"p", "q"},
                             .outputs = {"r"},
                             .nodes = ParseModel(body).graph.nodes,
                             .opsets = model.opsets});
  return model;
}

TEST(InferredCall, FollowsEachCallsOperandsAndAttributes) {
  Model model = Defining("x: f32[N,3]; z = local.F(x, x, along=0); y = local.F(z, z, along=1)", "r = Concat(p, q)");
  model.functions[0].nodes[0].attributes.push_back({.name = "axis", .reference = Reference{"along"}});
  model.graph.value_info = ParseModel("y: f32[2,6]; return y").graph.inputs;
  EXPECT_EQ(InferredShape(model), "[2*N,6]");
  EXPECT_EQ(InferredShape(Defining("x: f32[N,3]; y = local.F(x)", "r = ReduceSum(p, q)")), "[1,1]");
  EXPECT_TRUE(AreTied(Defining("a: f32[N]; b: f32[N]; y = local.F(a, b)", "r = Add(p, q)")));
}

TEST(InferredCall, GivesEachCallItsOwnSymbols) {
  const Model model = Defining("a: f32[4]; b: f32[4]; z = local.F(a); y = local.F(b)", "r = NonZero(p)");
  EXPECT_EQ(InferredShape(model, "z"), "[1,z.1]");
  EXPECT_EQ(InferredShape(model), "[1,y.1]");
}

TEST(InferredCall, KnowsNothingOfAFunctionThatCannotRun) {
  for (const char* body : {"r = local.F(p)", "r = Neg(x)", "r = Reshape(p, [7])"}) {
    EXPECT_EQ(InferredShape(Defining("x: f32[4]; y = local.F(x)", body)), "unranked") << body;
  }
}

}  // namespace
}  // namespace untwist::internal
