#include "frontend/verify/verify.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "bench/graphs/random_graph.h"
#include "bench/graphs/text_graph.h"
#include "frontend/driver/optimize.h"
#include "ir/names.h"

namespace untwist::internal {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Verdict(const Model& first, const Model& second, const VerifyOptions& options = {}) {
  const absl::StatusOr<Verification> result = Verify(first, second, options);
  return result.ok() ? Summarize(*result) : absl::StrCat("Undecided: ", result.status().message());
}

// Both graphs start with `start`.
std::string Verdict(absl::string_view start, absl::string_view first, absl::string_view second,
                    const VerifyOptions& options = {}) {
  return Verdict(ParseModel(absl::StrCat(start, ";", first)), ParseModel(absl::StrCat(start, ";", second)), options);
}

std::string VerdictOnItself(absl::string_view text, const VerifyOptions& options = {}) {
  return Verdict(ParseModel(text), ParseModel(text), options);
}

auto Same(const char* note = "") { return AllOf(StartsWith("The graphs gave the same results"), HasSubstr(note)); }
auto Differ(const char* cause) { return AllOf(StartsWith("The graphs differ"), HasSubstr(cause)); }
auto Undecided(const char* cause) { return AllOf(StartsWith("Undecided"), HasSubstr(cause)); }

// The last node of `text` gets the subgraphs, whose constants get names of their own.
Model WithGraphs(absl::string_view text, std::initializer_list<std::pair<const char*, std::string>> graphs) {
  Model model = ParseModel(text);
  for (const auto& [attribute, inner] : graphs) {
    const Graph graph = ParseModel(inner).graph;
    Renaming renaming;
    for (const Constant& constant : graph.constants) renaming[constant.name] = attribute + constant.name;
    model.graph.nodes.back().Set(attribute, std::make_shared<const Graph>(Renamed(graph, renaming)));
  }
  return model;
}

TEST(Verify, AcceptsWhatTheOptimizerMakesAndRejectsAnotherOutput) {
  for (uint32_t seed = 0; seed < 10; ++seed) {
    const Model model = ParseModel(RandomGraph(seed, {.symbolic = seed % 2 == 0}));
    Model result = Optimize(model)->model;
    EXPECT_THAT(Verdict(model, result), Same()) << seed;
    Graph& graph = result.graph;
    const std::string output = graph.outputs[0].name;
    for (Node& node : graph.nodes) {
      std::ranges::replace(node.inputs, output, "right");
      std::ranges::replace(node.outputs, output, "right");
    }
    graph.nodes.push_back({"Cos", {"right"}, {output}});
    EXPECT_THAT(Verdict(model, result), Differ(output.c_str())) << seed;
  }
}

TEST(Verify, NamesTheOutputAndTheError) {
  EXPECT_THAT(Verdict("x: f32[2,3]; a = Relu(x)", "b = Mul(x, 2.0); return a, b", "b = Mul(x, 2.5); return a, b"),
              Differ(R"(output "b" is off by 0.25 of its largest value)"));
  EXPECT_THAT(Verdict("x: f32[2,3]", "y = Relu(x)", "y = Transpose(x)"), Differ("float32[3,2], not float32[2,3]"));
  EXPECT_THAT(Verdict("x: f32[9]", "y = Sqrt(x)", "a = Relu(x); y = Sqrt(a)"), Differ("nan"));
}

TEST(Verify, ComparesInterfaces) {
  EXPECT_THAT(Verdict("x: f32[2]", "y = Relu(x)", "z = Relu(x)"), Differ(R"(the outputs are "z", not "y")"));
  EXPECT_THAT(Verdict("opset 17", "x: f32[2]; y = Relu(x)", "z: f32[2]; y = Relu(z)"), Differ("the inputs are"));
  EXPECT_THAT(Verdict("opset 17", "x: f32[2]; y = Relu(x)", "x: f64[2]; y = Relu(x)"), Differ("float64, not float32"));
  EXPECT_THAT(Verdict("opset 17", "x: f32[2]; y = Relu(x)", "x: f32[3]; y = Relu(x)"), Differ("another shape"));
  EXPECT_THAT(Verdict("opset 17", "x: f32[N]; y = Relu(x)", "x: f32[3]; y = Relu(x)"), Same("were not varied"));
}

TEST(Verify, TakesTheToleranceFromTheTypes) {
  const auto scaled = [](const char* start, const char* type, const char* factor, const VerifyOptions& options = {}) {
    return Verdict(start, "y = Identity(v)", absl::StrCat("c: ", type, "[] = [", factor, "]; y = Mul(v, c)"), options);
  };
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.0009"), Same("may be 0.001"));
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.0011"), Differ("off by 0.0011"));
  EXPECT_THAT(scaled("v: f16[9]", "f16", "1.008"), Same("may be 0.01"));
  EXPECT_THAT(scaled("v: f16[9]", "f16", "1.012"), Differ("off by"));
  constexpr const char* kQuantized = "x: f32[9]; q = QuantizeLinear(x, 0.1); v = DequantizeLinear(q, 0.1)";
  EXPECT_THAT(scaled(kQuantized, "f32", "1.09"), Same("may be 0.1"));
  EXPECT_THAT(scaled(kQuantized, "f32", "1.11"), Differ("off by"));
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.4", {.tolerance = 0.5}), Same("may be 0.5"));
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.0001", {.tolerance = 0}), Differ("off by"));
}

TEST(Verify, IsExactInIntegers) {
  EXPECT_THAT(Verdict("x: i64[4]", "y = Add(x, 9007199254740992)", "y = Add(x, 9007199254740993)"), Differ("off by"));
}

TEST(Verify, AFloatElsewhereDoesNotExcuseAnInteger) {
  EXPECT_THAT(Verdict("x: f32[N]; s = Size(x)", "y = Add(s, 100000)", "y = Add(s, 100001)"), Differ("off by"));
}

TEST(Verify, VariesEachSize) {
  EXPECT_THAT(Verdict("x: f32[N,M]", "y = Relu(x)", "t = Relu(x); y = Reshape(t, [2,-1])"), Differ("at N=1, M=1"));
  EXPECT_THAT(Verdict("x: f32[N,M]", "y = Shape(x)", "t = Transpose(x); y = Shape(t)"), Differ("at N=2, M=5"));
  EXPECT_THAT(Verdict("x: f32[N,M]", "y = Relu(x)", "t = Relu(x); y = Slice(t, [0], [12], [1])"), Differ("M=16"));
}

TEST(Verify, SearchesForSizesThatRun) {
  EXPECT_THAT(VerdictOnItself("x: f32[1,1,T]; w: f32[2,1,400] = random; y = Conv(x, w, strides=[160])"), Same("T=400"));
  EXPECT_THAT(VerdictOnItself("x: f32[1,1,H,W]; y = SpaceToDepth(x, blocksize=32)"), Same("H=32"));
  EXPECT_THAT(VerdictOnItself("x: f32[N,K]; w: f32[37,2] = random; y = MatMul(x, w)"), Same("K=37"));
  constexpr absl::string_view kOdd = "x: f32[N]; y = Reshape(x, [1009])";
  EXPECT_THAT(VerdictOnItself(kOdd), Undecided("nothing was compared: try --input, --dim"));
  EXPECT_THAT(VerdictOnItself(kOdd, {.sizes = *ParseFixedSizes({}, {"N=1009"})}), Same());
}

TEST(Verify, FeedsValidIndicesThatReachTheWholeTable) {
  EXPECT_THAT(
      Verdict("i: i64[4,8]; j = Flatten(i)", "y = Gather([1.0, 2.0, 3.0], j)", "y = Gather([1.0, 2.0, 4.0], j)"),
      Differ("is 4, not 3"));
}

TEST(Verify, UsesTheInputsGiven) {
  const auto with = [](const Tensor& x) {
    return Verdict("x: f32[N]", "y = Identity(x)", "y = Min(x, 100.0)", {.inputs = {{"x", x}}});
  };
  EXPECT_THAT(with(Tensor::From(DataType::kFloat32, {2}, Ints{1, 99})), Same());
  EXPECT_THAT(with(Tensor::From(DataType::kFloat32, {2}, Ints{1, 200})), Differ("element [1] is 100, not 200"));
  EXPECT_THAT(with(Tensor::FromInts({1})), Undecided(R"(input "x" is float32, not int64)"));
  EXPECT_THAT(VerdictOnItself("x: f32[1]; y = Relu(x)", {.inputs = {{"z", Tensor::FromInts({1})}}}),
              Undecided("\"z\""));
}

TEST(Verify, DoesNotCallTwoNansTheSame) {
  EXPECT_THAT(Verdict("x: f32[4]; a = Sub(x, 50.0); b = Sqrt(a)", "y = Neg(b)", "y = Abs(b)"),
              Undecided(R"(output "y" was not compared)"));
  EXPECT_THAT(Verdict("x: f32[40]; a = Log(x); b = ReduceSum(a)", "y = Neg(b)", "y = Exp(b)"), Differ("off by"));
}

TEST(Verify, CutsAtAnUnknownOperator) {
  constexpr absl::string_view kFirst = "a = Relu(x); b = custom.Op(a, k=1); y = Neg(b)";
  const auto against = [&](absl::string_view second) { return Verdict("x: f32[2,3]", kFirst, second); };
  EXPECT_THAT(against("p = Max(x, 0.0); q = custom.Op(p, k=1); y = Mul(q, -1.0)"), Same(R"("custom.Op" was not run)"));
  EXPECT_THAT(against("a = Abs(x); b = custom.Op(a, k=1); y = Neg(b)"), Differ(R"(input "a" is off by)"));
  EXPECT_THAT(against("a = Relu(x); b = custom.Op(a, k=1); y = Abs(b)"), Differ(R"(output "y")"));
  EXPECT_THAT(against("a = Relu(x); b = custom.Op(a, k=2); y = Neg(b)"), Undecided("no such node"));
  EXPECT_THAT(against("a = Relu(x); y = Neg(a)"), Undecided(R"(does without a use of "custom.Op")"));
}

TEST(Verify, ComparesWhatGoesIntoAnUnknownOperatorThatNoOutputNeeds) {
  EXPECT_THAT(
      Verdict("x: f32[6]", "a = Relu(x); b = custom.Log(a); y = Neg(x)", "a = Abs(x); b = custom.Log(a); y = Neg(x)"),
      Differ(R"(input "a")"));
}

TEST(Verify, CutsAtRandomDraws) {
  constexpr absl::string_view kStart = "x: f32[3,2]";
  constexpr absl::string_view kTwo = "a = RandomNormalLike(x); b = RandomNormalLike(x); y = Sub(a, b)";
  EXPECT_THAT(Verdict(kStart, kTwo, kTwo), Same("was not run"));
  EXPECT_THAT(Verdict(kStart, kTwo, "a = RandomNormalLike(x); y = Sub(a, a)"), Differ("off by"));
  constexpr absl::string_view kTwisted = "r = RandomUniform(shape=[2,3]); t = Transpose(r); y = Add(x, t)";
  EXPECT_THAT(Verdict(kStart, kTwisted, "t = RandomUniform(shape=[3,2]); y = Add(x, t)"), Same("one repeated value"));
  EXPECT_THAT(Verdict(kStart, kTwisted, "t = RandomUniform(shape=[3,2], high=2.0); y = Add(x, t)"), Differ("off by"));
}

TEST(Verify, RunsBothBranches) {
  const auto with = [](const char* condition, const char* op) {
    return WithGraphs(absl::StrCat("x: f32[4]; ", condition, "; y = If(c)"),
                      {{"then_branch", absl::StrCat("a = ", op, "(x)")}, {"else_branch", "b = Neg(x)"}});
  };
  for (const char* condition : {"c: bool[]", "s = ReduceSum(x, keepdims=0); c = Greater(s, 1000.0)"}) {
    EXPECT_THAT(Verdict(with(condition, "Relu"), with(condition, "Relu")), Same());
    EXPECT_THAT(Verdict(with(condition, "Relu"), with(condition, "Abs")), Differ("off by"));
  }
}

TEST(Verify, RunsBothBranchesOfIfsWithTheSameNames) {
  const auto with = [](const char* op) {
    Model model = WithGraphs(
        "x: f32[4]; s = ReduceSum(x, keepdims=0); c = Greater(s, 1000.0); d = Not(c); y = If(c); z = If(d); return y, "
        "z",
        {{"then_branch", absl::StrCat("a = ", op, "(x)")}, {"else_branch", "b = Neg(x)"}});
    const Model twin =
        WithGraphs("x: f32[4]; d: bool[]; z = If(d)", {{"then_branch", "a = Exp(x)"}, {"else_branch", "b = Neg(x)"}});
    std::vector<Node>& nodes = model.graph.nodes;
    nodes.end()[-2].attributes = std::exchange(nodes.back().attributes, twin.graph.nodes.back().attributes);
    return model;
  };
  EXPECT_THAT(Verdict(with("Relu"), with("Relu")), Same());
  EXPECT_THAT(Verdict(with("Relu"), with("Abs")), Differ("then_branch"));
}

TEST(Verify, RunsABodyThatNoInputEnters) {
  const auto with = [](const char* op) {
    return WithGraphs("x: f32[4]; s = ReduceSum(x, keepdims=0); c = Greater(s, 1000.0); y = Loop(_, c, x)",
                      {{"body", absl::StrCat("i: i64[]; go: bool[]; v: f32[4]; w = ", op, "(v); return go, w")}});
  };
  EXPECT_THAT(Verdict(with("Relu"), with("Relu")), Same());
  EXPECT_THAT(Verdict(with("Relu"), with("Abs")), Differ("body of the Loop"));
}

TEST(Verify, CombinesInputsThatAreTrueOrFalse) {
  const auto with = [](const char* op) {
    return ParseModel(absl::StrCat("a: bool[]; b: bool[]; c: bool[1]; n = Not(b); d = And(a, n); y = ", op));
  };
  EXPECT_THAT(Verdict(with("And(d, c)"), with("And(c, d)")), Same());
  EXPECT_THAT(Verdict(with("And(d, c)"), with("Xor(c, c)")), Differ("\"y\""));
}

TEST(Verify, RunsLoops) {
  const Model loop = WithGraphs("x: f32[4]; y = Loop(3, _, x)",
                                {{"body", "i: i64[]; go: bool[]; v: f32[4]; w = Add(v, x); return go, w"}});
  EXPECT_THAT(Verdict(loop, ParseModel("x: f32[4]; y = Mul(x, 4.0)")), Same());
  EXPECT_THAT(Verdict(loop, ParseModel("x: f32[4]; y = Mul(x, 3.0)")), Differ("off by 0.25"));
}

TEST(Verify, SaysWhatItCannotRun) {
  const Model model = WithGraphs("x: f32[4]; y = custom.Map(x)", {{"body", "a = Neg(x)"}});
  EXPECT_THAT(Verdict(model, model), Undecided("how this operator runs its subgraph"));
  EXPECT_THAT(VerdictOnItself("x: f32[100000,100000]; y = Relu(x)"), Undecided("cannot hold a value"));
}

}  // namespace
}  // namespace untwist::internal
