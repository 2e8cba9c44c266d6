#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "frontend/api/report.h"
#include "frontend/api/request.h"
#include "frontend/api/wording.h"
#include "frontend/formats/files.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

Effort RunOf(const Model& model, const Options& options = {}) {
  return Optimize(model, options).value().report.before.workload.run;
}

double MultiplyAddsOf(absl::string_view text) { return RunOf(ParseModel(text)).multiply_adds; }

Model With(Model model, absl::string_view attribute, absl::string_view body) {
  model.graph.nodes.back().Set(attribute, std::make_shared<const Graph>(ParseModel(body).graph));
  return model;
}

TEST(Workload, CountsTheMultiplyAddsOfEachKindOfProduct) {
  EXPECT_EQ(MultiplyAddsOf("a: f32[7,2,3]; b: f32[3,5]; y = MatMul(a, b)"), 7 * 2 * 3 * 5);
  EXPECT_EQ(MultiplyAddsOf("a: f32[3,2]; b: f32[5,3]; y = Gemm(a, b, transA=1, transB=1)"), 2 * 3 * 5);
  Model einsum = ParseModel("a: f32[7,2,3]; b: f32[7,5,3]; y = Einsum(a, b)");
  einsum.graph.nodes[0].Set("equation", std::string("bik,bjk->bij"));
  EXPECT_EQ(RunOf(einsum).multiply_adds, 7 * 2 * 3 * 5);
  EXPECT_EQ(MultiplyAddsOf("x: f32[1,4,7,7]; w: f32[6,2,3,3]; y = Conv(x, w, group=2)"), 6 * 25 * 2 * 9);
  EXPECT_EQ(MultiplyAddsOf("x: f32[1,4,7,7]; w: f32[4,6,3,3]; y = ConvTranspose(x, w)"), 4 * 49 * 6 * 9);
  EXPECT_EQ(MultiplyAddsOf("x: f32[7,2,3]; w: f32[1,20,3]; r: f32[1,20,5]; y = LSTM(x, w, r, hidden_size=5)"),
            7 * 2 * 20 * (3 + 5));
  EXPECT_EQ(MultiplyAddsOf("opset 23; q: f32[1,2,3,4]; k: f32[1,2,5,4]; v: f32[1,2,5,7]; y = Attention(q, k, v)"),
            2 * 3 * 5 * (4 + 7));
  EXPECT_EQ(MultiplyAddsOf("x: f32[2,3]; y = Mul(x, x)"), 0);
}

TEST(Workload, CountsThoseOfAUsersOperatorByItsDefinition) {
  Request request;
  request.target = UNTWIST_EXAMPLES "/targets/channels-last.json";
  const Report report = Job::For(*ReadModel(UNTWIST_EXAMPLES "/channels-last.json"), request)->Optimize()->report;
  ASSERT_EQ(report.after.operators.at("npu.Conv"), 2);
  EXPECT_EQ(report.after.workload.run.multiply_adds, 2 * 56 * 56 * 2 * 2 * 3);
}

TEST(Workload, TimeIsThatOfTheCpuWithoutWeightsOrWorkOnThem) {
  const Model plain = ParseModel("x: f32[4,64]; w: f32[64,32] = random; y = MatMul(x, w)");
  const Report report = Optimize(plain)->report;
  EXPECT_EQ(report.before.workload.run.nanoseconds, report.before.cost - Options().costs.OfStoring(64 * 32 * 4));
  EXPECT_EQ(RunOf(plain, {.costs = *CostModel::Named("bytes")}).nanoseconds, RunOf(plain).nanoseconds);
  EXPECT_EQ(RunOf(ParseModel("x: f32[4,64]; v: f32[32,64] = random; w = Transpose(v); y = MatMul(x, w)")).nanoseconds,
            RunOf(plain).nanoseconds);
}

TEST(Workload, CountsTheNodesOfBothBranchesAndRunsTheDearer) {
  const auto with_branches = [](absl::string_view text) {
    return With(With(ParseModel(text), "then_branch", "a = MatMul(x, x)"), "else_branch",
                "b = MatMul(x, x); t = Transpose(b); d = MatMul(t, x)");
  };
  const Report report = Optimize(with_branches("x: f32[4,4]; c: bool[]; y = If(c)"))->report;
  EXPECT_EQ(report.before.workload.operators, (std::map<std::string, int>{{"If", 1}, {"MatMul", 3}, {"Transpose", 1}}));
  EXPECT_EQ(report.before.workload.run.multiply_adds, 2 * 64);
  EXPECT_EQ(report.before.workload.run.moved_bytes, 64);
  EXPECT_EQ(report.before.operators, (std::map<std::string, int>{{"If", 1}}));
  EXPECT_EQ(report.before.moved_bytes, 0);
  EXPECT_EQ(RunOf(with_branches("x: f32[4,4]; c: bool[] = [1]; y = If(c)")).multiply_adds, 64);
}

TEST(Workload, ALoopRunsAsOftenAsIsKnown) {
  const auto of = [](absl::string_view trips) {
    return RunOf(With(ParseModel(absl::StrCat("x: f32[4,4];", trips, "; y = Loop(n, _, x)")), "body",
                      "i: i64[]; go: bool[]; s: f32[4,4]; on = Identity(go); t = MatMul(s, x); return on, t"));
  };
  EXPECT_EQ(of("n: i64[] = [50]").multiply_adds, 50 * 64);
  EXPECT_EQ(of("n: i64[]").multiply_adds, 64);
}

TEST(Summary, LeadsWithFiguresInUnitsAndNamesTheSizes) {
  Options options;
  options.costs.sizes["seq"] = 100;
  const Report report =
      Optimize(ParseModel("x: f32[N,seq,5]; a = Transpose(x); b = Relu(a); y = Transpose(b)"), options)->report;
  EXPECT_THAT(
      Summarize(report, FileBytes{2000, 1500}, false),
      AllOf(ContainsRegex("Change\n-+\nEstimated time +[0-9.]+ us +[0-9]+ ns +-[0-9.]+%\nMultiply-adds +0 +0 +0%\n"
                          "Bytes moved +8.0 kB +0 B +-100.0%\nNodes +3 +1 +-66.7%\n"
                          "File size +2.0 kB +1.5 kB +-25.0%\n"),
            HasSubstr("assuming N=2 and seq=100.")));
  EXPECT_THAT(ReportAsJson(report), AllOf(ContainsRegex("\"assumed_sizes\": [{]\n +\"N\": 2,\n +\"seq\": 100"),
                                          ContainsRegex("\"all_nodes\": [{]\n +\"before\": 3,\n +\"after\": 1")));
}

TEST(Wording, RoundsIntoTheNextUnit) {
  EXPECT_EQ(InTime(999), "999 ns");
  EXPECT_EQ(InTime(999'970), "1.0 ms");
  EXPECT_EQ(InUnits(4.5e9), "4.5 G");
  EXPECT_EQ(InPercent(0, 3), "");
  EXPECT_EQ(InPercent(8, 10), "+25.0%");
}

}  // namespace
}  // namespace untwist::internal
