// Inference over whole graphs, and running them.
#include "ir/infer.h"

#include <memory>
#include <string>

#include "bench/graphs/text_graph.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/run.h"

namespace untwist::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Value ValueOf(const Model& model, const std::string& name) { return Infer(model).value().values.at(name); }

std::string ErrorOf(absl::string_view text) { return std::string(Infer(ParseModel(text)).status().message()); }

GraphPtr Subgraph(absl::string_view text) { return std::make_shared<const Graph>(ParseModel(text).graph); }

// `text`, whose first node is an If, with these branches.
Model WithBranches(absl::string_view text, absl::string_view then_branch, absl::string_view else_branch) {
  Model model = ParseModel(text);
  model.graph.nodes[0].Set("then_branch", Subgraph(then_branch));
  model.graph.nodes[0].Set("else_branch", Subgraph(else_branch));
  return model;
}

TEST(Infer, OrdersNodesAndFindsTheLiveOnes) {
  const Inference inference =
      Infer(ParseModel("x: f32[2,3]; y = Identity(t); dead = Reshape(x, [7]); t = Transpose(x); return y")).value();
  EXPECT_THAT(inference.order, ElementsAre(1, 2, 0));
  EXPECT_THAT(inference.live, ElementsAre(true, false, true));
  EXPECT_EQ(inference.values.at("y").shape, Shape({3, 2}));
  EXPECT_EQ(inference.values.at("dead").shape, std::nullopt);
}

TEST(Infer, RejectsBrokenGraphs) {
  EXPECT_EQ(ErrorOf("y = Identity(x)"), R"(node 0 (Identity): input "x" is not defined)");
  EXPECT_EQ(ErrorOf("x: f32[1]; x = Identity(x)"), R"(node 0 (Identity): output "x" is defined twice)");
  EXPECT_EQ(ErrorOf("y = Identity(a); a = Identity(b); b = Identity(a)"), "node 1 (Identity): is on a cycle");
  EXPECT_EQ(ErrorOf("x: f32[1]; return z"), R"(output "z" is not defined)");
  EXPECT_THAT(ErrorOf("x: f32[4000000000,4000000000]; return x"), HasSubstr("too many elements"));
}

TEST(Infer, SharesOnlyNamedSymbols) {
  const Model model = ParseModel("a: f32[N,?,-1]; b: f32[N,?,-1]; y = Add(a, b)");
  const Shape a = *ValueOf(model, "a").shape;
  const Shape b = *ValueOf(model, "b").shape;
  EXPECT_EQ(a[0], b[0]);
  EXPECT_NE(a[1], b[1]);
  EXPECT_NE(a[2], b[2]);
}

TEST(Infer, SharesASizeThatDependsOnTheDataOnlyBetweenEqualValues) {
  const auto shares = [](const std::string& first, const std::string& second) {
    const Model model = ParseModel("x: f32[4,4]; z: f32[4,4]; a = " + first + "; b = " + second +
                                   "; p = NonZero(a); q = NonZero(b); return p, q");
    return ValueOf(model, "p").shape == ValueOf(model, "q").shape;
  };
  EXPECT_TRUE(shares("Greater(x, 0.5)", "Greater(x, 0.5)"));
  EXPECT_FALSE(shares("Greater(x, 0.5)", "Greater(z, 0.5)"));
  EXPECT_FALSE(shares("Greater(x, 0.5)", "Greater(x, 0.25)"));
  EXPECT_FALSE(shares("Greater(x, 0.5)", "Less(x, 0.5)"));
  EXPECT_FALSE(shares("Trilu(x, upper=0)", "Trilu(x, upper=1)"));
  EXPECT_FALSE(shares("Bernoulli(x)", "Bernoulli(x)"));
  EXPECT_FALSE(shares("custom.Op(x)", "custom.Op(x)"));
}

TEST(Infer, ADefaultIsNoConstantFromVersion4) {
  Model model = ParseModel("c: i64[1]; c: i64[1] = [3]; y = Identity(c)");
  EXPECT_FALSE(ValueOf(model, "y").tensor.has_value());
  model.ir_version = 3;
  EXPECT_EQ(ValueOf(model, "y").tensor, Tensor::FromInts({3}));
}

TEST(Infer, EvaluatesOnlyWhatIsSmallAndNotRandom) {
  EXPECT_TRUE(ValueOf(ParseModel("y = ConstantOfShape([32,32])"), "y").tensor.has_value());
  EXPECT_FALSE(ValueOf(ParseModel("y = ConstantOfShape([32,33])"), "y").tensor.has_value());
  EXPECT_FALSE(ValueOf(ParseModel("y = RandomUniform(shape=[2])"), "y").tensor.has_value());
}

TEST(Infer, NoSizeCanBeNegative) {
  EXPECT_EQ(ToString(*ValueOf(ParseModel("x: f32[N]; y = Pad(x, [0,-2])"), "y").shape), "[max(N-2,0)]");
}

TEST(Infer, TrustsDeclarationsOnlyForUnknownOperators) {
  Model model = ParseModel("x: f32[N,3]; u = custom.Op(x); y = Transpose(x); return u, y");
  model.graph.value_info = ParseModel("u: i32[N,5]; y: f32[3,9]; return u").graph.inputs;
  EXPECT_EQ(ValueOf(model, "u").type, DataType::kInt32);
  EXPECT_EQ(ToString(*ValueOf(model, "u").shape), "[u.0,5]");
  EXPECT_EQ(ToString(*ValueOf(model, "y").shape), "[3,N]");
}

TEST(Infer, TakesFromAnIfWhatItsBranchesAgreeOn) {
  const auto shape = [](absl::string_view condition, absl::string_view then_branch, absl::string_view else_branch) {
    const std::string text = std::string(condition) + "; x: f32[N,3]; y = If(c); t = Transpose(x); return y";
    const Value y = ValueOf(WithBranches(text, then_branch, else_branch), "y");
    return y.shape ? ToString(*y.shape) : "unranked";
  };
  EXPECT_EQ(shape("c: bool[]", "a = Identity(t)", "b = Tile(t, [2,1])"), "[y.0,N]");
  EXPECT_EQ(shape("c: bool[] = 0", "a = Identity(t)", "b = Tile(t, [2,1])"), "[6,N]");
  EXPECT_EQ(shape("c: bool[] = 1", "a = NonZero(t)", "b = Identity(t)"), "[2,y.1]");
  EXPECT_EQ(shape("c: bool[]", "a = Identity(t)", "b = Squeeze(t, [0])"), "unranked");
}

TEST(Infer, LearnsNoFactsInABranch) {
  const Model model = WithBranches("c: bool[]; x: f32[N,3]; y = If(c)", "a = Reshape(x, [0,-1])", "b = Identity(x)");
  EXPECT_EQ(Infer(model).value().facts.size(), 0);
}

TEST(RunModel, FeedsOverrideDefaults) {
  const Model model = ParseModel("c: i64[1]; c: i64[1] = [3]; y = Concat(c, c, axis=0); return y, c");
  EXPECT_THAT(RunModel(model, {}).value(), ElementsAre(Tensor::FromInts({3, 3}), Tensor::FromInts({3})));
  EXPECT_EQ(RunModel(model, {{"c", Tensor::FromInts({4})}}).value()[0], Tensor::FromInts({4, 4}));
  EXPECT_EQ(RunModel(ParseModel("x: f32[1]; return x"), {}).status().message(), R"(input "x" is not fed)");
}

TEST(RunModel, KeepsWhatABranchCaptures) {
  const Model model = WithBranches("c: bool[] = 0; y = If(c); t = Identity([1,2]); u = Tile(t, [2]); return y, u",
                                   "a = Identity(t)", "b = Gather(t, [1])");
  EXPECT_EQ(RunModel(model, {}).value()[0], Tensor::FromInts({2}));
}

TEST(RunModel, RunsALoop) {
  Model model = ParseModel("last, steps = Loop(3, _, [7])");
  model.graph.nodes[0].Set("body", Subgraph("i: i64[]; go: bool[]; s: i64[?]; u = Unsqueeze(i, [0]);"
                                            "next = Concat(s, u, axis=0); return go, next, i"));
  EXPECT_THAT(RunModel(model, {}).value(), ElementsAre(Tensor::FromInts({7, 0, 1, 2}), Tensor::FromInts({0, 1, 2})));
}

}  // namespace
}  // namespace untwist::internal
