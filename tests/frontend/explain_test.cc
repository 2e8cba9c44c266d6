#include "frontend/explain/explain.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bench/graphs/text_graph.h"
#include "frontend/api/report.h"
#include "frontend/api/request.h"
#include "frontend/formats/files.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

Model ChannelsLast() { return *ReadModel(UNTWIST_EXAMPLES "/channels-last.json"); }

auto IsA(Holder::Kind kind) { return Field(&Holder::kind, kind); }

TEST(Explain, NamesWhatHoldsATransposeAndWhatTookTheOthers) {
  const Explanation explanation = Explain(ChannelsLast(), {})->explanation;
  ASSERT_EQ(explanation.remaining.size(), 1);
  EXPECT_THAT(explanation.remaining[0].above, Contains(IsA(Holder::Kind::kInput)));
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
  EXPECT_THAT(explanation.remaining[0].below, Contains(IsA(Holder::Kind::kOutput)));
  EXPECT_TRUE(explanation.removed.empty());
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
