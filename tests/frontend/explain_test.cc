#include "frontend/explain/explain.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "frontend/api/report.h"
#include "frontend/api/request.h"
#include "frontend/explain/rule_words.h"
#include "frontend/formats/files.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::Not;

Model ChannelsLast() { return *ReadModel(UNTWIST_EXAMPLES "/channels-last.json"); }

auto IsA(Holder::Kind kind, Holder::Place place) {
  return AllOf(Field(&Holder::kind, kind), Field(&Holder::place, place));
}

// With its lines joined again.
std::string ExplainedText(const Model& model, const Options& options = {}) {
  const std::string text = TextOf(Explain(model, options)->explanation);
  return absl::StrJoin(absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " ");
}

// Each layer has two heads, and a scale that goes into the weights of its queries.
Model Transformer(int layers) {
  std::string text = "x0: f32[1,16,8];";
  for (int layer = 0; layer < layers; ++layer) {
    text += absl::Substitute(R"(
      wq$0: f32[8,8] = random; wk$0: f32[8,8] = random; wv$0: f32[8,8] = random
      q$0 = MatMul(x$0, wq$0); qs$0 = Mul(q$0, 0.5); qr$0 = Reshape(qs$0, [1,16,2,4])
      k$0 = MatMul(x$0, wk$0); kr$0 = Reshape(k$0, [1,16,2,4])
      v$0 = MatMul(x$0, wv$0); vr$0 = Reshape(v$0, [1,16,2,4])
      qt$0 = Transpose(qr$0, perm=[0,2,1,3]); kt$0 = Transpose(kr$0, perm=[0,2,3,1])
      vt$0 = Transpose(vr$0, perm=[0,2,1,3])
      s$0 = MatMul(qt$0, kt$0); p$0 = Softmax(s$0); o$0 = MatMul(p$0, vt$0)
      ot$0 = Transpose(o$0, perm=[0,2,1,3]); r$0 = Reshape(ot$0, [1,16,8]); x$1 = Tanh(r$0))",
                             layer, layer + 1);
  }
  return ParseModel(text);
}

TEST(Explain, NamesWhatHoldsATransposeAndWhatTookTheOthers) {
  const Explanation explanation = Explain(ChannelsLast(), {})->explanation;
  ASSERT_EQ(explanation.remaining.size(), 1);
  EXPECT_THAT(explanation.remaining[0].holders, Contains(IsA(Holder::Kind::kInput, Holder::Place::kAbove)));
  EXPECT_EQ(explanation.removed.size(), 3);
  EXPECT_THAT(TextOf(explanation), AllOf(HasSubstr("Conv"), HasSubstr("move-views"), HasSubstr("--input-layout")));
}

TEST(Explain, ItsAdviceSavesWhatItSays) {
  const Explained explained = *Explain(ChannelsLast(), {});
  ASSERT_EQ(explained.explanation.advice.size(), 1);
  Request request;
  request.input_layouts["image"] = "NHWC:NCHW";
  const Optimized changed = *Job::For(ChannelsLast(), request)->Optimize();
  EXPECT_FALSE(changed.report.after.operators.contains("Transpose"));
  EXPECT_EQ(explained.optimized.report.after.cost - changed.report.after.cost, explained.explanation.advice[0].saving);
}

TEST(Explain, AnOutputHoldsATransposeToo) {
  const Model model = ParseModel("x: f32[64,32]; z: f32[64,32]; a = Add(x, z); y = Transpose(a)");
  const Explanation explanation = Explain(model, {})->explanation;
  ASSERT_EQ(explanation.remaining.size(), 1);
  EXPECT_THAT(explanation.remaining[0].holders, Contains(IsA(Holder::Kind::kOutput, Holder::Place::kBelow)));
  EXPECT_TRUE(explanation.removed.empty());
}

// The Conv holds the operand of the Transpose in its layout, but is not above it.
TEST(Explain, SaysWhereAHolderIsAndNotHowItWasReached) {
  const Model model = ParseModel(R"(
    x: f32[1,4,6,6]; w: f32[4,4,3,3] = random
    a = Relu(x); c = Conv(a, w); t = Transpose(a, perm=[0,2,3,1]); u = custom.Op(t)
    return c, u)");
  const Explanation explanation = Explain(model, {})->explanation;
  ASSERT_EQ(explanation.remaining.size(), 1);
  EXPECT_THAT(explanation.remaining[0].holders,
              testing::ElementsAre(IsA(Holder::Kind::kInput, Holder::Place::kAbove),
                                   IsA(Holder::Kind::kUnknownOperator, Holder::Place::kBelow),
                                   IsA(Holder::Kind::kOperator, Holder::Place::kAside)));
}

TEST(Explain, IsNoLongerForMoreLayersAndFitsAScreen) {
  const auto lines_for = [](int layers) -> std::vector<std::string> {
    return absl::StrSplit(TextOf(Explain(Transformer(layers), {})->explanation), '\n');
  };
  const std::vector<std::string> lines = lines_for(6);
  EXPECT_LE(lines.size(), lines_for(2).size() + 1);
  EXPECT_LE(lines.size(), 50);
  EXPECT_THAT(lines, testing::Each(testing::SizeIs(testing::Le(120))));
}

TEST(Explain, CallsAttentionAttentionAndItsAdviceRemovesWhatItSays) {
  const Explained explained = *Explain(Transformer(2), {});
  const std::vector<Remaining>& remaining = explained.explanation.remaining;
  EXPECT_THAT(remaining, AllOf(Not(testing::IsEmpty()), testing::Each(Field(&Remaining::is_of_attention, true))));
  EXPECT_THAT(TextOf(explained.explanation), HasSubstr("Transposes belong to attention"));
  ASSERT_GE(explained.explanation.advice.size(), 2);
  EXPECT_EQ(explained.explanation.advice[0].option, "--target onnxruntime");
  EXPECT_EQ(explained.explanation.advice[1].option, "--target fused --opset 23");
  Request request;
  request.target = "onnxruntime";
  Report::Side fused = Job::For(Transformer(2), request)->Optimize()->report.after;
  EXPECT_EQ(std::ssize(remaining) - fused.operators["Transpose"], explained.explanation.advice[0].transposes);
}

TEST(Explain, AClassifierIsNoAttention) {
  EXPECT_THAT(ExplainedText(ParseModel(R"(
    x: f32[2,5,8]; z: f32[2,5,8]; w: f32[5,3] = random
    t = Transpose(z, perm=[0,2,1]); s = MatMul(x, t); p = Softmax(s); y = MatMul(p, w))")),
              AllOf(HasSubstr("1 Transpose remains"), Not(HasSubstr("attention"))));
}

TEST(Explain, SaysHowToDeclareAMissingShape) {
  Model model = ParseModel("x: f32[2,3,5]; a = custom.Op(x); b = Relu(a); y = Transpose(b, perm=[1,2,0])");
  EXPECT_THAT(ExplainedText(model), HasSubstr("Declare the type and shape of \"a\" in the model's value_info"));
  model.graph.value_info.push_back(model.graph.inputs[0]);
  model.graph.value_info.back().name = "a";
  EXPECT_THAT(ExplainedText(model), Not(HasSubstr("Declare the type")));

  model = ParseModel("x: f32[2,3,5]; b = Relu(x); y = Transpose(b, perm=[1,2,0])");
  model.graph.inputs[0].shape.reset();
  EXPECT_THAT(ExplainedText(model),
              HasSubstr("input \"x\" has no shape. Declare it in the model, or give its sizes with "
                        "--input-shape x:"));
  EXPECT_THAT(ExplainedText(model, {.sizes = {{{"x", {2, 3, 5}}}}}), Not(HasSubstr("has no shape")));
}

TEST(Explain, ItsSavingsAreInWordsAndAddUp) {
  const Explained explained = *Explain(ChannelsLast(), {});
  const Report& report = explained.optimized.report;
  double saved = 0;
  for (const Saving& saving : explained.explanation.savings) saved += saving.nanoseconds;
  EXPECT_EQ(saved, report.before.workload.run.nanoseconds - report.after.workload.run.nanoseconds);
  EXPECT_THAT(
      ExplainedText(ChannelsLast()),
      testing::ContainsRegex("biases were folded into weights \\(fold-into-weights\\): .* us less. Gone: 1 Add."));
}

TEST(Explain, GivesTimesOnlyWhereTheCostsAreTimes) {
  EXPECT_THAT(ExplainedText(ChannelsLast()), HasSubstr("us and 1 Transpose"));
  EXPECT_THAT(ExplainedText(ChannelsLast(), {.costs = *CostModel::Named("bytes")}),
              HasSubstr("in cost and 1 Transpose"));
}

TEST(Explain, NamesAUsersRule) {
  Request request;
  request.target = UNTWIST_EXAMPLES "/targets/channels-last.json";
  const Explanation explanation = Job::For(ChannelsLast(), request)->Explain()->explanation;
  ASSERT_EQ(explanation.removed.size(), 4);
  EXPECT_THAT(explanation.removed[0].rules, Contains(HasSubstr("npu.Conv")));
}

// Opset 13 has no LayerNormalization, so a search in the model's own opset comes first.
TEST(Explain, SeesTheSearchBeforeAnotherOpset) {
  Options options;
  options.target.opset = 13;
  EXPECT_THAT(ExplainedText(ParseModel(R"(
    x: f32[64,8]; w: f32[8,8] = random; b: f32[8] = random; s: f32[8] = random
    n = LayerNormalization(x, s); t = Tanh(n); m = MatMul(t, w); y = Add(m, b))"),
                            options),
              testing::ContainsRegex("\\((fold-into-weights|add-into-gemm)\\)"));
}

TEST(Explain, HasWordsForEveryRule) {
  for (const std::string& rule : RuleNames()) EXPECT_NE(WordsFor(rule), "") << rule;
}

TEST(InterfaceLayouts, AreATransposeAtTheInterface) {
  Request request;
  request.input_layouts["x"] = "NCH:CHN";
  request.output_layouts["y"] = "NCH:HNC";
  const Job job = *Job::For(ParseModel("x: f32[2,3,4]; y = Softmax(x)"), request);
  ExpectSameValues(ParseModel("x: f32[3,4,2]; a = Transpose(x, perm=[2,0,1]); b = Softmax(a); "
                              "y = Transpose(b, perm=[2,0,1])"),
                   job.Optimize()->model);
  request.input_layouts["x"] = "NCHW:NHWC";
  EXPECT_FALSE(Job::For(ParseModel("x: f32[2,3,4]; y = Softmax(x)"), request).ok());
}

TEST(Verdict, GivesTheGapThatAReshapeLeaves) {
  const Report report = OptimizeChecked(ParseModel("x: f32[2,3]; a = Relu(x); y = Reshape(a, [6])")).report;
  EXPECT_FALSE(report.is_optimal);
  EXPECT_EQ(VerdictOf(report),
            "The graph is unchanged: nothing is cheaper. Not proved optimal: the lower bound is 321, which is 50.08% "
            "below the cost.");
}

}  // namespace
}  // namespace untwist::internal
