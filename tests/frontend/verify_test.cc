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
using ::testing::Not;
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
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.00009"), Same("may be 0.0001"));
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.0002"), Differ("off by 0.0002"));
  EXPECT_THAT(scaled("v: f16[9]", "f16", "1.008"), Same("may be 0.01"));
  EXPECT_THAT(scaled("v: f16[9]", "f16", "1.012"), Differ("off by"));
  constexpr const char* kQuantized = "x: f32[9]; q = QuantizeLinear(x, 0.1); v = DequantizeLinear(q, 0.1)";
  EXPECT_THAT(scaled(kQuantized, "f32", "1.01"), Differ("off by 0.01"));
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.4", {.tolerance = 0.5}), Same("may be 0.5"));
  EXPECT_THAT(scaled("v: f32[9]", "f32", "1.0001", {.tolerance = 0}), Differ("off by"));
}

TEST(Verify, AllowsALevelOnlyWhereRoundingReachesAQuantizer) {
  const auto against = [](const char* scaling) {
    constexpr absl::string_view kRest = "; q = QuantizeLinear(b, 0.01); y = DequantizeLinear(q, 0.01)";
    return Verdict("x: f32[200000]", absl::StrCat("a = Mul(x, 0.3); b = Mul(a, 1.7)", kRest),
                   absl::StrCat(scaling, kRest));
  };
  EXPECT_THAT(against("b = Mul(x, 0.51)"), Same("may be 0.1"));
  EXPECT_THAT(against("b = Mul(x, 0.515)"), Differ("off by"));
  EXPECT_THAT(against("b = Mul(x, 0.5101)"), Differ("off by"));
  EXPECT_THAT(Verdict("x: f32[200000]", "a = Mul(x, 0.3); q = QuantizeLinear(a, 0.003); y = DequantizeLinear(q, 0.003)",
                      "q = QuantizeLinear(x, 0.01); y = DequantizeLinear(q, 0.003)"),
              Same());
}

TEST(Verify, AllowsMoreWhereRoundingIsAmplified) {
  constexpr absl::string_view kStart = "x: f32[500]; t = Tanh(x)";
  constexpr absl::string_view kFirst = "a = Mul(t, 7.1); b = Mul(a, 310.0); y = Sin(b)";
  EXPECT_THAT(Verdict(kStart, kFirst, "b = Mul(t, 2201.0); y = Sin(b)"), Same("may be 0.001"));
  EXPECT_THAT(Verdict(kStart, kFirst, "b = Mul(t, 2201.01); y = Sin(b)"), Differ("off by"));
}

TEST(Verify, ComparesAnIndexExactly) {
  EXPECT_THAT(Verdict("x: f32[1,50000]; a = ArgMax(x, axis=1)", "y = Identity(a)", "y = Add(a, 1)"), Differ("is off"));
}

TEST(Verify, AllowsAnIntegerThatRoundingDecides) {
  const auto against = [](const char* factor) {
    return Verdict("x: f32[20000]; t = Tanh(x)", "a = Mul(t, 7.1); b = Mul(a, 310.0); y = Cast(b, to=7)",
                   absl::StrCat("b = Mul(t, ", factor, "); y = Cast(b, to=7)"));
  };
  EXPECT_THAT(against("2201.0"), Same("where rounding decides"));
  EXPECT_THAT(against("2201.5"), Differ("is off"));
}

TEST(Verify, SeesAnErrorBesideAMask) {
  for (const char* mask : {"-3.4e38", "-10000.0"}) {
    const std::string start = absl::StrCat("x: f32[4]; m: f32[4] = [0, 0, 0, ", mask, "]");
    EXPECT_THAT(Verdict(start, "y = Add(x, m)", "a = Mul(x, 1.01); y = Add(a, m)"), Differ("off by 0.01"));
    EXPECT_THAT(Verdict(start, "y = Add(x, m)", "a = Div(x, 3.0); b = Mul(a, 3.0); y = Add(b, m)"), Same());
  }
}

TEST(Verify, ACoarseTypeExcusesOnlyWhatIsComputedInIt) {
  constexpr absl::string_view kStart = "x: f32[9]; c = Cast(x, to=16)";
  EXPECT_THAT(Verdict(kStart, "y = Identity(x)", "y = Mul(x, 1.01)"), Differ("off by 0.01"));
  EXPECT_THAT(Verdict(kStart, "y = Identity(x); return c, y", "y = Mul(x, 1.01); return c, y"), Differ("off by 0.01"));
  EXPECT_THAT(Verdict(kStart, "y = Cast(c, to=1)", "y = Mul(x, 1.01)"), Same("may be 0.1"));
}

TEST(Verify, FeedsZeroAndTheIntegersThatAGraphComparesWith) {
  EXPECT_THAT(Verdict("i: i64[3]", "y = Greater(i, 0)", "y = GreaterOrEqual(i, 0)"), Differ("is 1, not 0"));
  constexpr absl::string_view kIndices = "i: i64[1,3]; w: f32[50000,2] = random; e = Gather(w, i)";
  EXPECT_THAT(Verdict(kIndices, "y = Greater(i, 0); return e, y", "y = GreaterOrEqual(i, 0); return e, y"),
              Differ("is 1, not 0"));
  EXPECT_THAT(Verdict(kIndices, "y = Equal(i, 49407); return e, y", "y = Equal(i, 49406); return e, y"),
              Differ("\"y\""));
}

TEST(Verify, FeedsFloatsBeyondTheBoundsOfAGraph) {
  EXPECT_THAT(Verdict("x: f32[2]", "y = Clip(x, 0.0, 6.0)", "y = Relu(x)"), Differ("not 6"));
  EXPECT_THAT(Verdict("x: f32[2]", "y = Relu(x)", "y = Clip(x, 0.0, 6.0)"), Differ("is 6"));
  EXPECT_THAT(Verdict("x: f32[2]", "y = Max(x, -1e7)", "y = Identity(x)"), Differ("not -1e+07"));
  constexpr absl::string_view kProduct = "x: f32[2,3]; w: f32[3,4] = random; p = MatMul(x, w)";
  EXPECT_THAT(Verdict(kProduct, "y = Min(p, 1e6)", "y = Min(p, 2e6)"), Differ("not 1000000"));
  EXPECT_THAT(Verdict("x: f32[2]", "y = Greater(x, 0.3)", "y = GreaterOrEqual(x, 0.3)"), Differ("is 1, not 0"));
}

TEST(Verify, AnOverflowOnExtremeInputsProvesNothing) {
  EXPECT_THAT(Verdict("x: f32[9]", "e = Exp(x); s = Add(e, 1.0); r = Reciprocal(s); y = Mul(e, r)", "y = Sigmoid(x)"),
              Same());
  EXPECT_THAT(Verdict("x: f32[9]", "y = Softplus(x)", "e = Exp(x); s = Add(e, 1.0); y = Log(s)"), Same());
}

TEST(Verify, FeedsTheValuesAndSizesAtWhichAStepLies) {
  constexpr absl::string_view kSteps = "a = Sub(f, 1024.0); b = Div(a, 320.0); c = Add(b, 1.0); y = Ceil(c)";
  constexpr absl::string_view kFused = "b = Mul(f, 0.003125); c = Add(b, -2.2); y = Ceil(c)";
  for (const char* start : {"f: f32[]", "n: i64[1]; f = Cast(n, to=1)", "x: f32[N]; n = Shape(x); f = Cast(n, to=1)"}) {
    EXPECT_THAT(Verdict(start, kSteps, kFused), Differ("off by")) << start;
    EXPECT_THAT(Verdict(start, kSteps, kSteps), Same()) << start;
  }
}

TEST(Verify, SeesThatAnEpsilonIsLost) {
  EXPECT_THAT(Verdict("x: f32[3]; t = Tanh(x)", "a = Add(t, 1.0); p = Mul(a, 0.5); b = Add(p, 1e-8); y = Log(b)",
                      "p = Mul(t, 0.5); b = Add(p, 0.5); y = Log(b)"),
              Differ("\"y\""));
  EXPECT_THAT(Verdict("x: f32[3]; s = Mul(x, x); m = ReduceSum(s)", "b = Add(m, 1e-12); y = Log(b)", "y = Log(m)"),
              Differ("-inf"));
}

TEST(Verify, FeedsAnEmptyCache) {
  const auto with = [](const char* op) {
    return WithGraphs("x: f32[4]; past: f32[P]; n = Size(past); c = Equal(n, 0); y = If(c)",
                      {{"then_branch", absl::StrCat("a = ", op, "(x)")}, {"else_branch", "b = Neg(x)"}});
  };
  EXPECT_THAT(Verdict(with("Relu"), with("Relu")), Same());
  EXPECT_THAT(Verdict(with("Relu"), with("Abs")), Differ("at P=0"));
}

TEST(Verify, ASizeAtWhichTheFirstGraphCannotRunProvesNothing) {
  EXPECT_THAT(Verdict("x: f32[N,3]", "y = Reshape(x, [0,-1])", "y = Identity(x)"), Same());
  EXPECT_THAT(Verdict("x: f32[N,3]", "y = Identity(x)", "y = Reshape(x, [0,-1])"), Differ("at N=0"));
}

TEST(Verify, GivesTwoSizesToANameUnlessTheGraphTiesThem) {
  constexpr absl::string_view kStart = "x: f32[S]; past: f32[S]";
  EXPECT_THAT(Verdict(kStart, "y = Shape(x)", "y = Shape(past)"), Differ("but x[0]=3"));
  EXPECT_THAT(Verdict(kStart, "s = Shape(past); y = Expand(x, s)", "y = Identity(x)"), Differ("but x[0]=1"));
  EXPECT_THAT(Verdict(kStart, "a = Add(x, past); y = Shape(a)", "y = Shape(x)"), Same());
  EXPECT_THAT(Verdict("x: f32[None,None]", "t = Transpose(x); y = Shape(t)", "y = Shape(x)"), Differ("is off"));
}

TEST(Verify, DoesNotBelieveADeclarationThatMayBeStale) {
  const auto with = [](const char* rest, int64_t columns) {
    Model model = ParseModel(absl::StrCat("x: f32[N,4]; a = custom.Op(x); ", rest));
    model.graph.value_info = {{"a", DataType::kFloat32, {{{1}, {columns}}}}};
    return model;
  };
  constexpr const char* kRight = "s = Shape(a, end=1); t = Concat(s, [-1], axis=0); y = Reshape(a, t)";
  EXPECT_THAT(Verdict(with(kRight, 6), with(kRight, 6)), Same());
  EXPECT_THAT(Verdict(with(kRight, 6), with("y = Reshape(a, [1,-1])", 6)), Differ("float32[1,12], not float32[2,6]"));
  // Here only the declared size can run.
  EXPECT_THAT(Verdict(with("y = Reshape(a, [2,3])", 6), with("y = Reshape(a, [2,3])", 6)), Same("N=2"));
}

TEST(Verify, FindsASizeThatIsASumOfOthers) {
  const auto named = [](const std::string& total) {
    Model model = ParseModel("x: f32[1,S]; p: f32[1,P]; m: f32[1,T]; c = Concat(p, x, axis=1); y = Add(c, m)");
    (*model.graph.inputs[2].shape)[1].size = total;
    return model;
  };
  EXPECT_THAT(Verdict(named("P + S"), named("P + S")), Same("S=5, P=7, P + S=12; S=1, P=1, P + S=2"));
  EXPECT_THAT(Verdict(named("T"), named("T")), Same("S=5, P=7, T=12; S=1, P=1, T=2"));
  EXPECT_THAT(Verdict(named("P + S"), named("P + S"), {.sizes = *ParseFixedSizes({}, {"P=100"})}),
              Same("S=5, P + S=105"));
}

TEST(Verify, GuessesASumThatOnlyARunDemands) {
  EXPECT_THAT(VerdictOnItself("x: f32[1,S]; m: f32[1,T]; p: f32[1,P]; c = Concat(p, x, axis=1); n = Size(c);"
                              "r = Range(0, n, 1); g = Gather(m, r, axis=1); y = Add(c, g)"),
              Same("S=5, T=14, P=9"));
}

TEST(Verify, SeesThatOnlyOneGraphMasksAWholeRow) {
  constexpr absl::string_view kStart = "x: f32[3]; part: f32[3] = [0, -inf, -inf]; all: f32[3] = [-inf, -inf, -inf]";
  EXPECT_THAT(Verdict(kStart, "a = Add(x, part); y = Softmax(a)", "a = Add(x, all); y = Softmax(a)"),
              Differ("undefined"));
}

TEST(Verify, FeedsIntegersThatTie) {
  EXPECT_THAT(Verdict("i: i64[2]; w: f32[50000,2] = random; e = Gather(w, i)", "y = ArgMax(i); return e, y",
                      "y = ArgMax(i, select_last_index=1); return e, y"),
              Differ("is 1, not 0"));
}

TEST(Verify, KeepsToItsMemoryBudget) {
  EXPECT_THAT(VerdictOnItself("x: f32[N]; a = Expand(x, [100000,10000,1]); y = ReduceSum(a)"),
              Undecided("(Expand): the run would take more than 2 GiB"));
}

TEST(Verify, AimsAtARowOfAWeightThatDiffers) {
  const auto with = [](const char* text, int64_t row) {
    Model model = ParseModel(absl::StrCat("w: f32[3000,2] = random; ", text));
    Tensor& weight = model.graph.constants[0].tensor;
    std::vector<float> values = weight.To<float>();
    values[2 * row] += 1;
    weight = Tensor::From(weight.type(), weight.dims(), values);
    return std::pair(ParseModel(absl::StrCat("w: f32[3000,2] = random; ", text)), model);
  };
  const auto [words, other_words] = with("i: i64[1,2]; y = Gather(w, i)", 1234);
  EXPECT_THAT(Verdict(words, other_words), Differ("off by"));
  const auto [places, other_places] =
      with("x: f32[T,2]; n = Shape(x, end=1); p = Slice(w, [0], n); y = Add(x, p)", 777);
  EXPECT_THAT(Verdict(places, other_places), Differ("at T=778"));
}

TEST(Verify, NamesTheOperatorWhoseShapeIsUnknown) {
  EXPECT_THAT(VerdictOnItself("x: f32[2,3]; b: f32[5] = random; a = custom.Dense(x); y = Add(a, b)"),
              AllOf(Undecided(R"(the shape of a result of "custom.Dense" is unknown)"), Not(HasSubstr("broadcast"))));
}

TEST(Verify, IsExactInIntegers) {
  EXPECT_THAT(Verdict("x: i64[4]", "y = Add(x, 9007199254740992)", "y = Add(x, 9007199254740993)"), Differ("is off"));
}

TEST(Verify, AFloatElsewhereDoesNotExcuseAnInteger) {
  EXPECT_THAT(Verdict("x: f32[N]; s = Size(x)", "y = Add(s, 100000)", "y = Add(s, 100001)"), Differ("is off"));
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
  EXPECT_THAT(Verdict("x: f32[4]; t = Sin(x); a = Sub(t, 50.0); b = Sqrt(a)", "y = Neg(b)", "y = Abs(b)"),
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
  for (const char* condition : {"c: bool[]", "t = Sin(x); s = ReduceSum(t, keepdims=0); c = Greater(s, 1000.0)"}) {
    EXPECT_THAT(Verdict(with(condition, "Relu"), with(condition, "Relu")), Same());
    EXPECT_THAT(Verdict(with(condition, "Relu"), with(condition, "Abs")), Differ("off by"));
  }
}

TEST(Verify, RunsBothBranchesOfIfsWithTheSameNames) {
  const auto with = [](const char* op) {
    Model model = WithGraphs(
        "x: f32[4]; t = Sin(x); s = ReduceSum(t, keepdims=0); c = Greater(s, 1000.0); d = Not(c); y = If(c); z = "
        "If(d); return y, "
        "z",
        {{"then_branch", absl::StrCat("a = ", op, "(x)")}, {"else_branch", "b = Neg(x)"}});
    const Model other =
        WithGraphs("x: f32[4]; d: bool[]; z = If(d)", {{"then_branch", "a = Exp(x)"}, {"else_branch", "b = Neg(x)"}});
    std::vector<Node>& nodes = model.graph.nodes;
    nodes.end()[-2].attributes = std::exchange(nodes.back().attributes, other.graph.nodes.back().attributes);
    return model;
  };
  EXPECT_THAT(Verdict(with("Relu"), with("Relu")), Same());
  EXPECT_THAT(Verdict(with("Relu"), with("Abs")), Differ("then_branch"));
}

// A condition that no sample makes true.
constexpr absl::string_view kNever = "x: f32[4]; t = Sin(x); s = ReduceSum(t, keepdims=0); c = Greater(s, 1000.0)";

Model WithRareBranch(const char* op) {
  return WithGraphs(absl::StrCat(kNever, "; y = If(c)"),
                    {{"then_branch", absl::StrCat("a = ", op, "(x)")}, {"else_branch", "b = Neg(x)"}});
}

TEST(Verify, ComparesABranchOfAnIfThatIsGone) {
  const Model without = ParseModel("x: f32[4]; y = Neg(x)");
  EXPECT_THAT(Verdict(WithRareBranch("Neg"), without), Same());
  EXPECT_THAT(Verdict(WithRareBranch("Abs"), without), Undecided("the other graph lacks it"));
}

TEST(Verify, AcceptsThatTheOptimizerDropsAnIf) {
  for (const char* condition : {"s = ReduceSum(x, keepdims=0); t = Greater(s, 0.0); c = And(t, no)",
                                "k = Concat([1.0], x, axis=0); s = Slice(k, [0], [1]); c = Greater(s, 5.0)"}) {
    const Model model = WithGraphs(absl::StrCat("x: f32[4]; no: bool[] = [0]; ", condition, "; y = If(c)"),
                                   {{"then_branch", "a = Relu(x)"}, {"else_branch", "b = Neg(x)"}});
    const Model optimized = Optimize(model)->model;
    EXPECT_THAT(PrintNodes(optimized.graph), Not(HasSubstr("If"))) << condition;
    EXPECT_THAT(Verdict(model, optimized), Same()) << condition;
  }
}

TEST(Verify, FindsAnIfAgainOnceTheIfAroundItIsInlined) {
  const auto around = [](const char* op) {
    Model model = WithGraphs("x: f32[4]; k: bool[] = [1]; z = If(k)", {{"else_branch", "e = Exp(x)"}});
    Graph inner = WithRareBranch(op).graph;
    inner.inputs.clear();
    inner.name = "outer";
    model.graph.nodes.back().Set("then_branch", std::make_shared<const Graph>(inner));
    return model;
  };
  const Model optimized = Optimize(around("Relu"))->model;
  EXPECT_THAT(optimized.graph.nodes.back().inputs, Not(testing::Contains("k")));
  EXPECT_THAT(Verdict(around("Relu"), optimized), Same());
  EXPECT_THAT(Verdict(around("Abs"), optimized), Differ("then_branch"));
}

TEST(Verify, ForcesManyBranchesInAFewRuns) {
  const auto with = [](int wrong) {
    Model model = ParseModel(absl::StrCat(kNever, "; y = Identity(x)"));
    for (int i = 0; i < 500; ++i) {
      const std::string name = absl::StrCat("y", i);
      const Graph graph = WithRareBranch(i == wrong ? "Abs" : "Relu").graph;
      model.graph.nodes.push_back(Renamed(graph, {{"y", name}, {"a", name + "a"}, {"b", name + "b"}}).nodes.back());
      model.graph.outputs.push_back({name, DataType::kFloat32});
    }
    return model;
  };
  EXPECT_LT(Verify(with(-1), with(-1))->runs, 100);
  EXPECT_THAT(Verdict(with(-1), with(444)), Differ(R"(then_branch of the If that gives "y444" forced)"));
}

TEST(Verify, RunsABodyThatNoInputEnters) {
  const auto with = [](const char* op) {
    return WithGraphs("x: f32[4]; t = Sin(x); s = ReduceSum(t, keepdims=0); c = Greater(s, 1000.0); y = Loop(_, c, x)",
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
