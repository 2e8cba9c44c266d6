#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "extract/target/graph_cost.h"
#include "ir/names.h"
#include "tests/support/bodies.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Flow, KeepsTheArithmeticThatEntersOrLeavesABody) {
  constexpr absl::string_view kFrames = "a = Sub(x, 1024.0); b = Div(a, 320.0); n = Add(b, 1.0)";
  const Model leaves = WithIf("x: f32[2]; c: bool[]; r = If(c); y = Ceil(r)", kFrames, "e = Abs(x)");
  EXPECT_EQ(Inner(OptimizeChecked(leaves).model, "then_branch").nodes.size(), 3);
  const Model enters =
      WithIf(absl::StrCat("x: f32[2]; c: bool[]; ", kFrames, "; y = If(c)"), "t = Ceil(n)", "e = Abs(x)");
  EXPECT_EQ(OptimizedOps(enters), "Add Div If Sub");
}

TEST(Flow, InlinesAnIfOnASize) {
  const Model model =
      WithIf("x: f32[2,3,5]; t = Transpose(x, perm=[1,2,0]); s = Size(x); c = Equal(s, 30); r = If(c); a = Neg(r)",
             WithIf("b = If(c); o = Transpose(b, perm=[2,0,1])", "a = Relu(t)", "a = Abs(t)"), "e = Abs(x)");
  EXPECT_EQ(OptimizedOps(model), "Neg Relu");
}

TEST(Flow, LeavesAloneWhatCannotBeCheaper) {
  const Model model = WithIf("x: f32[N]; c: bool[]; y = If(c)", "a = Relu(x)", "b = Abs(x)");
  const Optimized result = OptimizeChecked(model);
  EXPECT_EQ(result.report.kept_because, "nothing is cheaper");
  EXPECT_EQ(PrintNodes(Inner(result.model, "then_branch")), "a = Relu(x)");
}

TEST(Flow, RenamesInABranchWhatTheGraphAroundItDefinesLater) {
  const Model model =
      WithIf("x: f32[2,3]; c: bool[]; y = If(c); s = Shape(x); r = Reshape(x, s); t = Relu(r); return y, t",
             "t = Exp(x); o = Neg(t)", "y = Abs(x)");
  const Model result = OptimizeChecked(model).model;
  EXPECT_EQ(PrintNodes(Inner(result, "then_branch")), "t_1 = Exp(x); o = Neg(t_1)");
  EXPECT_EQ(PrintNodes(Inner(result, "else_branch")), "y = Abs(x)");
}

TEST(Flow, KeepsAModelWithABranchThatCannotRun) {
  constexpr absl::string_view kOuter =
      "x: f32[N,3]; c: bool[]; w: f32[2,2] = random; s = Shape(x); r = Reshape(x, s); y = If(c)";
  for (const Model& branch : {ParseModel("o = MatMul(r, w)"), WithIf("o = If(c)", "a = MatMul(r, w)", "b = Abs(r)")}) {
    EXPECT_THAT(Optimize(WithIf(kOuter, branch, "e = Neg(r)"), {})->report.kept_because, HasSubstr("cannot run"));
  }
  EXPECT_EQ(Optimize(WithIf(kOuter, "o = Abs(r)", "e = Neg(r)"), {})->report.kept_because, "");
}

TEST(Flow, KeepsAModelWhoseOpsetForbidsItsBranchesToDiffer) {
  for (const int opset : {10, 11}) {
    Model model =
        WithIf("x: f32[2,3]; c: bool[]; s = Shape(x); r = Reshape(x, s); y = If(c)", "o = Transpose(r)", "e = Neg(r)");
    model.opsets[0].version = opset;
    EXPECT_EQ(Optimize(model, {})->report.kept_because.empty(), opset == 11);
  }
}

TEST(Flow, OptimizesBranchesAndCountsTheGain) {
  const Model model =
      WithIf("x: f32[N,3,5]; c: bool[]; y = If(c)",
             "a = Transpose(x, perm=[1,2,0]); b = Relu(a); o = Transpose(b, perm=[2,0,1])", "e = Add([1.5], [2.5])");
  const Optimized result = OptimizeChecked(model);
  EXPECT_EQ(PrintNodes(Inner(result.model, "then_branch")), "o = Relu(x)");
  EXPECT_EQ(PrintNodes(Inner(result.model, "else_branch")), "e = Constant(value=...)");
  const Inference inference = *Infer(model);
  EXPECT_EQ(result.report.before.cost, CostOf(model, inference, WithTypicalSizes(Options().costs, model, inference)));
  EXPECT_EQ(result.report.after.operators.size(), 1);
}

TEST(Flow, MovesAWeightIntoABranchOnlyIfNothingElseReadsIt) {
  constexpr absl::string_view kOuter = "x: f32[16,32]; c: bool[]; w: f32[16,32] = random; y = If(c)";
  constexpr absl::string_view kThen = "n = Neg(w); o = Add(x, n)";
  const Model alone = OptimizeChecked(WithIf(kOuter, kThen, "e = Abs(x)")).model;
  EXPECT_THAT(PrintNodes(Inner(alone, "then_branch")), Not(HasSubstr("Neg")));
  EXPECT_EQ(alone.graph.constants.size() + Inner(alone, "then_branch").constants.size(), 1);
  const Model shared = OptimizeChecked(WithIf(kOuter, kThen, "e = Mul(x, w)")).model;
  EXPECT_TRUE(Inner(shared, "then_branch").constants.empty());
}

TEST(Flow, StoresNoConstantInABranchBeforeIrVersion4) {
  Model model = WithIf("x: f32[3]; c: bool[]; k: f32[] = 2; y = If(c)",
                       WithIf("r = If(c)", "n = Exp(k); o = Add(x, n)", "f = Neg(x)"), "e = Abs(x)");
  model.ir_version = 3;
  const Model result = Optimize(model)->model;
  const Model outer = {Inner(result, "then_branch")};
  EXPECT_THAT(PrintNodes(Inner(outer, "then_branch")), HasSubstr("n = Constant"));
  EXPECT_TRUE(Inner(outer, "then_branch").constants.empty());
}

TEST(Flow, TrustsACarriedShapeOnlyIfEveryIterationHasIt) {
  constexpr absl::string_view kOuter = "x: f32[2]; y, sizes = Loop(9, _, x)";
  const auto body = [&](absl::string_view step) {
    const Model model =
        WithLoop(kOuter, absl::StrCat("v: f32[2]; on = Identity(go); s = Shape(v);", step, "; return on, w, s"));
    return PrintNodes(Inner(OptimizeChecked(model).model, "body"));
  };
  EXPECT_THAT(body("w = Add(v, x)"), Not(HasSubstr("Shape")));
  EXPECT_THAT(body("w = Concat(v, x, axis=0)"), HasSubstr("Shape"));
}

TEST(Flow, UnrollsALoopOnConstantsUnlessItMayBreak) {
  constexpr absl::string_view kOuter = "x: i64[3]; t: bool[] = 1; v, all = Loop(3, t, 5); y = Add(x, all); return y, v";
  EXPECT_EQ(OptimizedOps(WithLoop(kOuter, "a: i64[]; on = Identity(go); b = Add(a, i); return on, b, a")), "Add");
  EXPECT_EQ(OptimizedOps(WithLoop(kOuter, "a: i64[]; on = Less(i, 0); b = Add(a, i); return on, b, a")), "Add Loop");
}

TEST(Flow, UnrollsALoopOfAFewTrips) {
  constexpr absl::string_view kBody = "v: f32[2]; on = Identity(go); w = Sin(v); return on, w";
  EXPECT_EQ(OptimizedOps(WithLoop("x: f32[2]; y = Loop(3, _, x)", kBody)), "Sin Sin Sin");
  EXPECT_EQ(OptimizedOps(WithLoop("x: f32[2]; y = Loop(20, _, x)", kBody)), "Loop");
  EXPECT_EQ(OptimizedOps(WithLoop("x: f32[2]; n: i64[]; y = Loop(n, _, x)", kBody)), "Loop");
}

TEST(Flow, TransposesCancelAfterAnOperatorOfUnknownShape) {
  const auto optimized = [](absl::string_view second, DataType type) {
    Model model =
        ParseModel(absl::StrCat("x: f32[2]; a = my.F(x); b = Transpose(a, perm=[1,2,0]);", second, "; y = my.G(c)"));
    model.graph.value_info = {{"a", type}};
    return PrintNodes(Optimize(model)->model.graph);
  };
  for (const DataType type : {DataType::kUndefined, DataType::kFloat32}) {
    EXPECT_THAT(optimized("c = Transpose(b, perm=[2,0,1])", type), Not(HasSubstr("Transpose")));
    EXPECT_THAT(optimized("c = Transpose(b, perm=[1,2,0])", type), HasSubstr("Transpose"));
  }
  EXPECT_THAT(optimized("r = Relu(b); c = Transpose(r, perm=[2,0,1])", DataType::kFloat32),
              Not(HasSubstr("Transpose")));
}

TEST(Flow, ARangeWhoseBoundFoldsGetsAScalar) {
  const Model model = WithLoop("v = Loop(1, _, [5000])",
                               "a: i64[1]; on = Identity(go); n = Add(a, a); r = Range(i, n, 1); return on, r");
  EXPECT_THAT(PrintNodes(OptimizeChecked(model).model.graph), HasSubstr("Range(0, 10000, 1)"));
}

TEST(Flow, ResolvesSequences) {
  const std::pair<const char*, const char*> cases[] = {
      {"s = SequenceConstruct(a, b); e = SequenceAt(s, -1); y = Relu(e)", "y = Relu(b)"},
      {"s = SequenceEmpty(); t = SequenceInsert(s, a); u = SequenceInsert(t, b, 0); y = ConcatFromSequence(u, axis=1)",
       "y = Concat(b, a, axis=1)"},
      {"s = SequenceConstruct(a, b); y = ConcatFromSequence(s, axis=-1, new_axis=1)",
       "p = Unsqueeze(a, [2]); q = Unsqueeze(b, [2]); y = Concat(p, q, axis=2)"},
      {"s = SequenceConstruct(a, b, a); t = SequenceErase(s, 0); y = SequenceLength(t)", "y = Identity(2)"},
      {"s = SplitToSequence(a, 2, axis=1); y = SequenceAt(s, 2)", "y = Slice(a, [4], [5], [1])"},
      {"s = SplitToSequence(a, keepdims=0); y = SequenceAt(s, 1)", "y = Gather(a, 1)"},
  };
  constexpr absl::string_view kInputs = "a: f32[3,5]; b: f32[3,5];";
  for (const auto& [text, same] : cases) {
    const Model result = Optimize(ParseModel(absl::StrCat(kInputs, text)))->model;
    EXPECT_THAT(PrintNodes(result.graph), Not(HasSubstr("Sequence"))) << text;
    ExpectSameValues(ParseModel(absl::StrCat(kInputs, same)), result);
  }
}

TEST(Flow, LeavesSequencesThatAreNotKnown) {
  for (const char* text :
       {"s = SequenceConstruct(a, a); y = SequenceAt(s, i)", "s = SequenceConstruct(a, a); y = SequenceAt(s, 2)",
        "s = SplitToSequence(a); y = SequenceAt(s, 0)",
        "s = SplitToSequence(a, axis=1); y = SequenceAt(s, 0); return y, s"}) {
    const Model model = ParseModel(absl::StrCat("a: f32[N,5]; i: i64[];", text));
    EXPECT_EQ(Optimize(model)->report.kept_because, "nothing is cheaper") << text;
  }
}

TEST(Flow, BodiesKeepWhatIsProvedOfSizesAndNoMore) {
  const auto branch = [](absl::string_view captured, absl::string_view step) {
    const Model model = WithIf(absl::StrCat("a: f32[N]; c: bool[]; y = If(c);", captured, "; return y"),
                               absl::StrCat(step, "; s = Shape(b); o = Expand(p, s)"), "e = Neg(a)");
    return PrintNodes(Inner(OptimizeChecked(model).model, "then_branch"));
  };
  EXPECT_THAT(branch("b = Relu(a)", "p = Neg(a)"), Not(HasSubstr("Expand")));
  EXPECT_THAT(branch("b: f32[N]", "p = Add(a, b)"), Not(HasSubstr("Expand")));
  EXPECT_THAT(branch("b: f32[N]", "p = Neg(a)"), HasSubstr("Expand"));
}

TEST(Flow, KeepsAModelWhoseFalseOutputInliningWouldExpose) {
  for (Model model : {WithIf("x: f32[4,5]; c: bool[] = 1; y = If(c)", "a = Relu(x)", "b = Abs(x)"),
                      WithLoop("x: f32[4,5]; y = Loop(1, _, x)", "v: f32[4,5]; w = Relu(v); return go, w")}) {
    model.graph.outputs = ParseModel("y: f32[4,5]; return y").graph.inputs;
    EXPECT_EQ(OptimizedOps(model), "Relu");
    model.graph.outputs = ParseModel("y: f32[5,4]; return y").graph.inputs;
    EXPECT_THAT(Optimize(model)->report.kept_because, HasSubstr(R"(output "y" is float32[4,5], not what)"));
  }
}

Model WithFunction(absl::string_view text, absl::string_view body) {
  Model model = ParseModel(text);
  model.functions.push_back({.name = "F",
                             .domain = "local",
                             .inputs = {"x"},
                             .outputs = {"y"},
                             .nodes = ParseModel(body).graph.nodes,
                             .opsets = model.opsets});
  return model;
}

TEST(Flow, LayoutsPassThroughElementwiseFunctionsOnly) {
  constexpr absl::string_view kText =
      "x: f32[2,3,5]; a = Transpose(x, perm=[1,2,0]); b = local.F(a, slope=0.5); y = Transpose(b, perm=[2,0,1])";
  Model model = WithFunction(kText, "a = Neg(x); y = LeakyRelu(a)");
  model.functions[0].nodes[1].attributes.push_back({.name = "alpha", .reference = Reference{"slope"}});
  const Model result = Optimize(model)->model;
  EXPECT_EQ(result.graph.nodes.size(), 2);
  EXPECT_TRUE(result.functions.empty());
  ExpectSameValues(ParseModel("x: f32[2,3,5]; a = Neg(x); y = LeakyRelu(a, alpha=0.5)"), result);

  EXPECT_EQ(Optimize(WithFunction(kText, "y = Softmax(x)"))->report.kept_because, "nothing is cheaper");
  const Model no_gain = WithFunction("x: f32[2]; y = local.F(x)", "a = Exp(x); y = Sin(a)");
  EXPECT_EQ(PrintNodes(Optimize(no_gain)->model.graph), "y = local.F(x)");
}

absl::StatusOr<Optimized> Sized(const Model& model, const std::vector<std::string>& shapes,
                                const std::vector<std::string>& dims) {
  const absl::StatusOr<FixedSizes> sizes = ParseFixedSizes(shapes, dims);
  if (!sizes.ok()) return sizes.status();
  return Optimize(model, {.sizes = *sizes});
}

Ints SizesOf(const Declaration& declaration) {
  Ints sizes;
  for (const DeclaredDim& dim : *declaration.shape) sizes.push_back(dim.size.index() == 1 ? std::get<1>(dim.size) : -1);
  return sizes;
}

TEST(FixedSizes, ReachDeclarationsEvenIfNothingIsCheaper) {
  Model model = ParseModel("x: f32[N,?]; z: f32[N,M]; w = Concat(x, z, axis=1); y = Concat(x, x, axis=0); return y, w");
  model.graph.outputs[0] = {"y", DataType::kFloat32, model.graph.inputs[0].shape};
  model.graph = Renamed(model.graph, {{"x", "x:0"}});
  const Graph graph = Sized(model, {"x:0:2,7"}, {})->model.graph;
  EXPECT_EQ(SizesOf(graph.inputs[0]), (Ints{2, 7}));
  EXPECT_EQ(SizesOf(graph.inputs[1]), (Ints{2, -1}));
  EXPECT_EQ(SizesOf(graph.outputs[0]), (Ints{4, 7}));
}

// The sizes of the last input, with -1 for one that stays open.
Ints LastInput(const Model& model, const std::vector<std::string>& shapes, const std::vector<std::string>& dims) {
  return SizesOf(Sized(model, shapes, dims).value().model.graph.inputs.back());
}

TEST(FixedSizes, NeverFailOnAName) {
  const Model model = ParseModel("a: f32[N]; b: f32[N]; y = Concat(a, b, axis=0)");
  EXPECT_EQ(LastInput(model, {"a:1", "b:5"}, {}), Ints{5});
  EXPECT_EQ(LastInput(model, {"a:1"}, {"N=5"}), Ints{5});
  EXPECT_EQ(LastInput(model, {"a:1"}, {}), Ints{-1});
  EXPECT_EQ(LastInput(ParseModel("a: f32[N]; b: f32[N]; y = Add(a, b)"), {"a:1", "b:5"}, {}), Ints{5});
  EXPECT_EQ(LastInput(ParseModel("a: f32[N]; b: f32[N]; b: f32[1] = [2]; y = Add(a, b)"), {}, {"N=5"}), Ints{-1});
  EXPECT_EQ(LastInput(ParseModel("a: f32[None,None]; y = Neg(a)"), {"a:2,3"}, {}), (Ints{2, 3}));
  EXPECT_EQ(LastInput(ParseModel("a: f32[None,3]; y = Neg(a)"), {}, {"None=2"}), (Ints{2, 3}));
}

TEST(FixedSizes, ReachANameThatIsAnExpressionIfTheModelRunsThere) {
  Model model = ParseModel("a: f32[S]; b: f32[P]; mask: f32[T]; c = Concat(a, b, axis=0); y = Add(c, mask)");
  const auto rename = [&](const std::string& name) { model.graph.inputs[2].shape->front().size = name; };
  rename("P + S");
  EXPECT_EQ(LastInput(model, {}, {"S=2", "P=5"}), Ints{7});
  EXPECT_EQ(LastInput(model, {"a:2"}, {"P=5"}), Ints{7});
  EXPECT_EQ(LastInput(model, {}, {"S=2"}), Ints{-1});
  EXPECT_EQ(LastInput(model, {}, {"S=2", "P=5", "P + S=1"}), Ints{1});
  rename("P * S");
  EXPECT_EQ(LastInput(model, {}, {"S=2", "P=5"}), Ints{-1});
}

TEST(FixedSizes, DoNotMakeAStaleSizeCredible) {
  Model model = ParseModel("x: f32[N,3]; u = custom.Op(x); y = Shape(u)");
  model.graph.value_info = ParseModel("u: f32[2,3]; return u").graph.inputs;
  EXPECT_EQ(PrintNodes(Sized(model, {}, {"N=5"})->model.graph), "u = custom.Op(x); y = Shape(u)");

  Model branch = ParseModel("u = custom.Op(x); s = Shape(u)");
  branch.graph.value_info = model.graph.value_info;
  for (const char* outer : {"x: f32[N,3]; c: bool[]; y = If(c)", "x: f32[N,3]; c: bool[] = 1; y = If(c)"}) {
    const Model result = Sized(WithIf(outer, branch, "e = Shape(x)"), {}, {"N=5"})->model;
    const bool is_inlined = std::ranges::count(result.graph.nodes, "If", &Node::op) == 0;
    EXPECT_THAT(PrintNodes(is_inlined ? result.graph : Inner(result, "then_branch")), HasSubstr("Shape(u")) << outer;
  }
}

TEST(FixedSizes, LeaveNoStaleSizeInABody) {
  Model branch = ParseModel("t = Relu(x)");
  branch.graph.outputs = ParseModel("t: f32[1,3]; return t").graph.inputs;
  const Model model = WithIf("x: f32[N,3]; c: bool[]; y = If(c)", branch, "e = Abs(x)");
  EXPECT_EQ(SizesOf(Inner(Sized(model, {}, {"N=5"})->model, "then_branch").outputs[0]), (Ints{-1, 3}));
}

TEST(FixedSizes, FoldShapeArithmetic) {
  const Model model = ParseModel("x: i64[N,2]; s = Shape(x); y = Mul(x, s)");
  EXPECT_EQ(PrintNodes(Sized(model, {}, {"N=3"})->model.graph), "y = Mul(x, [3,2])");
}

TEST(FixedSizes, ErrorsNameTheCause) {
  const Model model = ParseModel("x: f32[N,3]; y = Relu(x)");
  const auto error = [&](const std::vector<std::string>& shapes, const std::vector<std::string>& dims) {
    return std::string(Sized(model, shapes, dims).status().message());
  };
  EXPECT_EQ(error({"q:1"}, {}), R"(input "q": the graph has no such input)");
  EXPECT_EQ(error({"x:1"}, {}), R"(input "x": its rank is 2, not 1)");
  EXPECT_EQ(error({"x:1,4"}, {}), R"(input "x": axis 1 is fixed at 3, not 4)");
  EXPECT_EQ(error({}, {"N=2", "N=1"}), R"(dimension "N": "N" cannot be both 2 and 1)");
  EXPECT_EQ(error({}, {"M=2"}), R"(dimension "M": no input has a dimension of that name)");
  EXPECT_THAT(error({}, {"N=-1"}), HasSubstr("is not between 0 and"));
  EXPECT_THAT(error({"x:1,,3"}, {}), HasSubstr("is not of the form"));
  EXPECT_THAT(error({}, {"N"}), HasSubstr("is not of the form"));
}

}  // namespace
}  // namespace untwist::internal
