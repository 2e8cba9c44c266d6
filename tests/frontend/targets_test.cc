// Target files, and the promises that they make.
#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "frontend/api/request.h"
#include "frontend/formats/target_file.h"
#include "tests/frontend/formats_fixture.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class TargetsTest : public FormatsTest {
 protected:
  std::string File(absl::string_view keys, const std::string& name = "target.json") const {
    Put(name, absl::StrCat(R"({"version": 1, )", keys, "}"));
    return Path(name);
  }

  std::string ErrorOf(absl::string_view keys) const {
    return std::string(FindTarget({File(keys)}, 17).status().message());
  }

  // The result is verified.
  absl::StatusOr<Optimized> Run(absl::string_view keys, absl::string_view text) const {
    Request request;
    request.target = File(keys);
    request.verify = true;
    return Job::For(ParseModel(text), request).value().Optimize();
  }

  // The nodes of the result, or why there is none.
  std::string Nodes(absl::string_view keys, absl::string_view text) const {
    const absl::StatusOr<Optimized> result = Run(keys, text);
    return result.ok() ? PrintNodes(result->model.graph) : absl::StrCat("refused: ", result.status().message());
  }
};

auto Lacks(const char* op) { return AllOf(Not(HasSubstr("refused")), Not(HasSubstr(op))); }

TEST_F(TargetsTest, TheBuiltInOnesSetNoLimit) {
  for (const char* name : {"onnx", "portable", "fused", "onnxruntime"}) {
    EXPECT_FALSE(FindTarget({name}, 17).value().target.HasLimits()) << name;
  }
}

TEST_F(TargetsTest, ListsAddToThoseOfTheBaseAndNumbersReplaceThem) {
  File(R"("base": "portable", "max_rank": 5, "forbid": ["Erf"], "cost": {"prices": {"node": 7}})", "base.json");
  const TargetFile file = FindTarget({File(R"("base": "base.json", "max_rank": 4, "forbid": ["Gemm"])")}, 17).value();
  EXPECT_EQ(file.target.max_rank, 4);
  EXPECT_THAT(file.target.forbidden, ElementsAre("Erf", "Gemm"));
  EXPECT_TRUE(file.target.avoided[kWeightOnLeft]);
  EXPECT_EQ(file.costs.node, 7);
}

TEST_F(TargetsTest, AMistakeIsNamed) {
  EXPECT_THAT(ErrorOf(R"("forbid": ["erf"])"), AllOf(HasSubstr("target.json"), HasSubstr(R"("Erf")")));
  EXPECT_THAT(ErrorOf(R"("maxrank": 4)"), HasSubstr("maxrank"));
  EXPECT_THAT(ErrorOf(R"("opset": 6)"), HasSubstr("from 7 to"));
  EXPECT_THAT(ErrorOf(R"("base": "target.json")"), HasSubstr("cycle"));
  EXPECT_THAT(ErrorOf(R"("base": "protable")"), HasSubstr("portable"));
  EXPECT_THAT(ErrorOf(R"("base": 3)"), HasSubstr("base"));
}

TEST_F(TargetsTest, ALimitBindsTheInputsOwnNodes) {
  constexpr absl::string_view kGemm = "x: f32[2,3]; w: f32[4,3] = random; b: f32[4]; y = Gemm(x, w, b, transB=1)";
  const Report report = Run(R"("forbid": ["Gemm"])", kGemm).value().report;
  EXPECT_GT(report.after.cost, report.before.cost);
  EXPECT_THAT(Nodes(R"("allow": ["MatMul", "Add"])", kGemm), Lacks("Gemm"));
}

TEST_F(TargetsTest, StepsThatWouldComposeToAHigherRankStayApart) {
  EXPECT_THAT(Nodes(R"("base": "portable")", R"(
    x: f32[12,1,2,6,4]; t = Transpose(x, perm=[2,1,0,4,3]); r = Reshape(t, [2,1,48,6])
    s = SpaceToDepth(r, blocksize=2); n = Neg(s); y = Neg(n))"),
              AllOf(HasSubstr("SpaceToDepth"), Lacks("Neg")));
}

TEST_F(TargetsTest, ARefusalNamesEachNodeInTheWay) {
  EXPECT_THAT(Nodes(R"("forbid": ["Sin"])", "x: f32[2]; a = Sin(x); b = Relu(a); y = Sin(b)"),
              AllOf(HasSubstr("node 0"), Not(HasSubstr("node 1")), HasSubstr("node 2"), HasSubstr("No rule")));
  EXPECT_THAT(Nodes(R"("fixed_sizes": true)", "x: f32[N]; y = Relu(x)"), HasSubstr(R"(input "x")"));
  EXPECT_THAT(Nodes(R"("forbid_types": ["int64"])", "x: f32[3]; y = ArgMax(x)"), HasSubstr("int64"));
  EXPECT_THAT(Nodes(R"("opset": 10)", "x: f32[2,2]; y = Det(x)"), AllOf(HasSubstr("opset 10"), HasSubstr("Det")));
}

TEST_F(TargetsTest, AnApproximationMustBeAskedForAndIsReported) {
  constexpr absl::string_view kErf = "x: f32[9]; y = Erf(x)";
  EXPECT_THAT(Nodes(R"("forbid": ["Erf"])", kErf), AllOf(HasSubstr("refused"), HasSubstr("approximate")));
  EXPECT_THAT(Run(R"("forbid": ["Erf"], "approximate": ["Erf"])", kErf).value().report.caveats.approximated,
              ElementsAre("Erf"));
  EXPECT_THAT(Run(R"("approximate": ["Erf"])", kErf).value().report.caveats.approximated, ElementsAre());
}

TEST_F(TargetsTest, ALowerOpsetSpellsOutWhatItLacksAndAHigherOneFuses) {
  const Model low = Run(R"("opset": 13)", "opset 20; x: f32[N,4]; y = Gelu(x)").value().model;
  EXPECT_EQ(low.opset(), 13);
  EXPECT_EQ(OptimizedOps(low, {.target = {.opset = 20}}), "Gelu");
}

TEST_F(TargetsTest, AHighRankBecomesAChainOfTransposes) {
  const Optimized result = Run(R"("max_rank": 4)", R"(
      x: f32[6,20,42]; r = Reshape(x, [2,3,4,5,6,7]); t = Transpose(r, perm=[1,3,5,0,4,2]); y = Reshape(t, [105,48]))")
                               .value();
  EXPECT_EQ(result.report.after.operators.at("Transpose"), 2);
  const Inference inference = Infer(result.model).value();
  for (const auto& [name, value] : inference.values) EXPECT_LE(value.shape->size(), 4) << name;
}

TEST_F(TargetsTest, TheGroupsOfANormalizationCountAsAnAxis) {
  constexpr absl::string_view kGroups =
      "opset 21; x: f32[N,4,3,5]; g: f32[4] = random; y = GroupNormalization(x, g, g, num_groups=2)";
  EXPECT_THAT(Nodes(R"("max_rank": 4)", kGroups), Lacks("GroupNormalization"));
  EXPECT_THAT(Nodes(R"("max_rank": 5)", kGroups), HasSubstr("GroupNormalization"));
}

TEST_F(TargetsTest, AHighRankLeavesOperatorsThatHaveNoSignature) {
  EXPECT_THAT(Nodes(R"("max_rank": 4)", R"(
      x: f32[3,3]; i: i64[2,2,2,4]; j = Reshape(i, [2,2,2,2,2]); y = GatherND(x, j))"),
              Not(HasSubstr("refused")));
  EXPECT_THAT(Nodes(R"("max_rank": 4)", R"(
      x: f32[2,3,4,W]; r = Reshape(x, [0,0,0,-1,2]); t = Transpose(r, perm=[0,1,4,2,3]); y = Reshape(t, [2,6,4,-1]))"),
              Not(HasSubstr("refused")));
}

TEST_F(TargetsTest, PortableDeclinesWhatTheReportWarnsOf) {
  constexpr absl::string_view kTwisted =
      "x: f32[64,32]; w: f32[64,16] = random; t = Transpose(x); m = MatMul(t, w); y = Transpose(m)";
  EXPECT_TRUE(Run(R"("base": "onnx")", kTwisted).value().report.caveats.hazards[kWeightOnLeft]);
  const Report report = Run(R"("base": "portable")", kTwisted).value().report;
  EXPECT_TRUE(report.caveats.hazards.none());
  EXPECT_LE(report.after.cost, report.before.cost);
  // The input's own such form may stay.
  EXPECT_THAT(Nodes(R"("base": "portable")", "x: f32[4,3]; w: f32[2,4] = random; y = MatMul(w, x)"),
              HasSubstr("], x)"));
}

TEST_F(TargetsTest, PortableKeepsTheKindAndRankOfAProduct) {
  constexpr absl::string_view kHeads = R"(
      x: f32[1,64]; v: f32[32,64] = random; w: f32[32,64] = random; b: f32[32] = random
      p = Gemm(x, v, b, transB=1); q = Gemm(x, w, b, transB=1); y = Add(p, q))";
  EXPECT_THAT(Nodes(R"("base": "portable")", kHeads), AllOf(HasSubstr("y = Gemm"), Lacks("MatMul")));
  constexpr absl::string_view kRows =
      "x: f32[1,4,4,8]; w: f32[8,8] = random; r = Reshape(x, [1,16,8]); m = MatMul(r, w); y = Reshape(m, [1,4,4,8])";
  EXPECT_THAT(Nodes(R"("base": "onnx")", kRows), Lacks("Reshape"));
  EXPECT_THAT(Nodes(R"("base": "portable")", kRows), HasSubstr("Reshape"));
}

TEST_F(TargetsTest, PortableKeepsWhatFollowsARecurrentLayer) {
  const auto transposes = [&](absl::string_view target) {
    const Model model = ParseModel(R"(
        x: f32[5,1,3]; w: f32[2,4,3] = random; r: f32[2,4,4] = random
        h = RNN(x, w, r, hidden_size=4, direction="bidirectional"); t = Transpose(h, perm=[0,2,1,3]); y = Reshape(t, [0,0,-1]))");
    const Options options = {.target = FindTarget({std::string(target)}, 17).value().target};
    return OptimizeChecked(model, options).report.after.operators.count("Transpose");
  };
  EXPECT_EQ(transposes("onnx"), 0);
  EXPECT_EQ(transposes("portable"), 1);
}

TEST_F(TargetsTest, PortableNormalizesOneAxis) {
  constexpr absl::string_view kHead = R"(
      x: f32[1,8,1,1]; g: f32[8] = random; t = Transpose(x, perm=[0,2,3,1]); n = LayerNormalization(t, g)
      y = Transpose(n, perm=[0,3,1,2]))";
  EXPECT_TRUE(Run(R"("base": "onnx")", kHead).value().report.caveats.hazards[kWideNormalization]);
  EXPECT_THAT(Nodes(R"("base": "portable")", kHead), Lacks("axis=-3"));
}

constexpr absl::string_view kChannelsLast = R"json(
    "domains": {"npu": 1}, "forbid": ["Conv"], "operators": {"npu.Odd": "elementwise"},
    "definitions": ["npu.Conv(x, w, ...) = Transpose(Conv(Transpose(x, perm=[0,2,1]), w, ...), perm=[0,2,1])"])json";

TEST_F(TargetsTest, ADefinedOperatorIsChosenWithTheFewestTransposes) {
  const Report report = Run(kChannelsLast, R"(
      x: f32[N,3,8]; w: f32[3,3,2] = random; a = Conv(x, w); r = Relu(a); y = Conv(r, w, strides=[2]))")
                            .value()
                            .report;
  EXPECT_EQ(report.after.operators.at("npu.Conv"), 2);
  EXPECT_EQ(report.after.operators.at("Transpose"), 2);
}

TEST_F(TargetsTest, LayoutsMoveThroughADeclaredOperator) {
  EXPECT_THAT(Nodes(kChannelsLast, "x: f32[2,3]; t = Transpose(x); a = npu.Odd(t); y = Transpose(a)"),
              Lacks("Transpose"));
  EXPECT_THAT(Nodes(kChannelsLast, "x: f32[2,3]; t = Transpose(x); a = other.Odd(t); y = Transpose(a)"),
              HasSubstr("Transpose"));
}

}  // namespace
}  // namespace untwist::internal
