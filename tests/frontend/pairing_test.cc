#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "bench/graphs/text_graph.h"
#include "frontend/explain/explain.h"

namespace untwist::internal {
namespace {

using testing::ElementsAre;

// For each node of the input: its operator, its fate, and the operator of the node that this speaks of.
std::string FatesOf(const PairedGraphs& graphs) {
  constexpr const char* kWords[] = {"unused", "is", "into", "precomputed", "sizes", "needless", "repeats"};
  std::vector<std::string> fates;
  for (size_t i = 0; i < graphs.before.fates.size(); ++i) {
    const Fate& fate = graphs.before.fates[i];
    fates.push_back(absl::StrCat(graphs.before.model.graph.nodes[i].op, " ", kWords[static_cast<int>(fate.kind)],
                                 fate.other == kNoNode ? "" : " " + graphs.after.model.graph.nodes[fate.other].op));
  }
  return absl::StrJoin(fates, "; ");
}

PairedGraphs Paired(absl::string_view text, const Options& options = {}) {
  return Explain(ParseModel(text), options)->pairings.front();
}

TEST(Pairing, FollowsANodeIntoAnotherLayout) {
  const PairedGraphs graphs =
      Paired("x: f32[2,3,5]; a = Transpose(x, perm=[1,2,0]); b = Softmax(a, axis=1); y = Transpose(b, perm=[2,0,1])");
  EXPECT_EQ(FatesOf(graphs), "Transpose needless Softmax; Softmax is Softmax; Transpose needless Softmax");
  EXPECT_THAT(graphs.before.fates[1].differences, testing::Contains("Result: float32[3,5,2] -> float32[2,3,5]"));
}

TEST(Pairing, ANodeThatStaysHasNoDifferences) {
  const PairedGraphs graphs = Paired("x: f32[2,3]; a = Relu(x); b = Identity(a); y = Tanh(b); dead = Neg(x); return y");
  EXPECT_EQ(FatesOf(graphs), "Relu is Relu; Identity needless Relu; Tanh is Tanh; Neg unused");
  EXPECT_THAT(graphs.before.fates[2].differences, testing::IsEmpty());
}

TEST(Pairing, ARuleThatDropsANodeDoesNotExplainTheTransposesBesideIt) {
  const PairedGraphs graphs = Paired("x: f32[2,3]; a = Transpose(x); b = Mul(a, 1.0); c = Transpose(b); y = Relu(c)");
  EXPECT_EQ(graphs.before.fates[0].rule, "");
  EXPECT_EQ(graphs.before.fates[1].rule, "drop-neutrals");
}

TEST(Pairing, EachScaleGoesToItsOwnConv) {
  const PairedGraphs graphs = Paired(R"(
    x: f32[1,4,6,6]; v: f32[4,4,3,3] = random; w: f32[4,4,3,3] = random; s: f32[4,1,1] = random
    a = Conv(x, v); b = Conv(x, w); c = Mul(b, s); d = Mul(a, s); y = Max(c, d))");
  EXPECT_EQ(FatesOf(graphs), "Conv is Conv; Conv is Conv; Mul into Conv; Mul into Conv; Max is Max");
  const std::vector<Fate>& fates = graphs.before.fates;
  EXPECT_EQ(fates[2].other, fates[1].other);
  EXPECT_EQ(fates[3].other, fates[0].other);
  EXPECT_EQ(fates[2].rule, "fold-into-weights");
  EXPECT_THAT(fates[0].differences, ElementsAre("Operand 2: a new constant"));
}

TEST(Pairing, ATransposeOutlivesTheScaleThatPassesIt) {
  EXPECT_EQ(FatesOf(Paired(R"(
    x: f32[1,4,6,6]; w: f32[5,4,3,3] = random
    a = Conv(x, w); t = Transpose(a, perm=[0,2,3,1]); y = Mul(t, 0.5))")),
            "Conv is Conv; Transpose is Transpose; Mul into Conv");
}

TEST(Pairing, TellsTwinsConstantsAndSizesApart) {
  EXPECT_EQ(FatesOf(Paired("x: f32[2,3]; a = Tanh(x); b = Tanh(x); y = Pow(a, b)")),
            "Tanh is Tanh; Tanh repeats Tanh; Pow is Pow");
  EXPECT_EQ(FatesOf(Paired("x: f32[3]; c: f32[3] = random; a = Exp(c); y = Pow(x, a)")),
            "Exp precomputed Pow; Pow is Pow");
  EXPECT_EQ(FatesOf(Paired("x: f32[2,3]; z: f32[3]; s = Shape(x); y = Expand(z, s)")),
            "Shape sizes Expand; Expand is Expand");
}

TEST(Pairing, AFusedOperatorIsNew) {
  const PairedGraphs graphs = Paired(R"(
    x: f32[8,64]; m = ReduceMax(x, axes=[1]); d = Sub(x, m); e = Exp(d)
    t = ReduceSum(e, [1]); y = Div(e, t))");
  EXPECT_EQ(FatesOf(graphs),
            "ReduceMax into Softmax; Sub into Softmax; Exp into Softmax; "
            "ReduceSum into Softmax; Div into Softmax");
  EXPECT_THAT(graphs.after.fates, ElementsAre(testing::Field(&Fate::kind, Fate::Kind::kAdded)));
}

// The Relu's result is new in the body, and gets yet another name as that goes back into the If.
TEST(Pairing, ReachesIntoBodies) {
  Model model = ParseModel("x: f32[2,3,5]; c: bool[]; y = If(c)");
  const auto set = [&](absl::string_view name, absl::string_view text) {
    model.graph.nodes[0].Set(name, std::make_shared<const Graph>(ParseModel(text).graph));
  };
  set("then_branch",
      "a = Transpose(x, perm=[1,2,0]); b = Relu(a); d = Tanh(b); e = Transpose(d, perm=[2,0,1]); t = Sin(e)");
  set("else_branch", "f = Neg(x)");
  const std::vector<PairedGraphs> pairings = Explain(model, {})->pairings;
  ASSERT_EQ(pairings.size(), 3);
  EXPECT_EQ(FatesOf(pairings[0]), "If is If");
  EXPECT_EQ(FatesOf(pairings[1]),
            "Transpose needless Relu; Relu is Relu; Tanh is Tanh; Transpose needless Tanh; Sin is Sin");
  EXPECT_EQ(pairings[2].attribute, "else_branch");
}

}  // namespace
}  // namespace untwist::internal
