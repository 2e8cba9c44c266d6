#include "frontend/formats/rule_file.h"

#include <string>

#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "frontend/api/request.h"
#include "tests/frontend/formats_fixture.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string FileOf(absl::string_view from, absl::string_view to, absl::string_view more = "") {
  return absl::StrCat(R"({"version": 1, "domains": {"npu": 3}, "rules": [{"name": "mine", "from": ")", from,
                      R"(", "to": ")", to, "\"", more, "}]}");
}

std::string ErrorOf(absl::string_view from, absl::string_view to, absl::string_view more = "") {
  return std::string(ParseRuleFile(FileOf(from, to, more), 18).status().message());
}

class UsersRules : public FormatsTest {
 protected:
  Model Rewritten(absl::string_view from, absl::string_view to, absl::string_view graph, absl::string_view more = "") {
    Put("rules.json", FileOf(from, to, more));
    Request request;
    request.rules = Path("rules.json");
    request.cost = "bytes";
    request.verify = true;
    return Job::For(ParseModel(graph), request).value().Optimize().value().model;
  }

  std::string Nodes(absl::string_view from, absl::string_view to, absl::string_view graph) {
    return PrintNodes(Rewritten(from, to, graph).graph);
  }
};

TEST_F(UsersRules, SaturateWithTheBuiltInOnes) {
  const Model model = Rewritten("Mul(x, Sigmoid(x))", "npu.Swish(x)",
                                "x: f32[N,3,5]; t = Transpose(x, perm=[1,2,0]); s = Sigmoid(t); "
                                "u = Transpose(s, perm=[2,0,1]); y = Mul(u, x)");
  ASSERT_EQ(model.graph.nodes.size(), 1);
  EXPECT_EQ(model.graph.nodes[0].op, "Swish");
  EXPECT_EQ(model.opsets.back().domain, "npu");
  EXPECT_EQ(model.opsets.back().version, 3);
}

TEST_F(UsersRules, MatchArithmeticOnTheResultsOfOneCall) {
  const Model model = Rewritten("Split(x, axis=1)[0] * Sigmoid(Split(x, axis=1)[1])", "npu.Glu(x)",
                                "x: f32[3,8]; a, b = Split(x, axis=1); s = Sigmoid(b); y = Mul(a, s)");
  ASSERT_EQ(model.graph.nodes.size(), 1);
  EXPECT_EQ(model.graph.nodes[0].op, "Glu");
}

TEST_F(UsersRules, DoNotFireOnOtherValuesTypesOrAttributes) {
  const auto fires = [&](absl::string_view from, absl::string_view graph) {
    const Model model = Rewritten(from, "npu.Fused(x)", graph);
    EXPECT_EQ(model.opsets.size() == 2, model.graph.nodes[0].op == "Fused");
    return model.opsets.size() == 2;
  };
  EXPECT_FALSE(fires("Mul(x, Sigmoid(x))", "x: f32[4]; z: f32[4]; s = Sigmoid(z); y = Mul(x, s)"));
  EXPECT_TRUE(fires("Neg(Abs(x))", "x: f32[4]; a = Abs(x); y = Neg(a)"));
  EXPECT_FALSE(fires("Neg(Abs(x))", "x: i64[4]; a = Abs(x); y = Neg(a)"));
  EXPECT_TRUE(fires("Exp(Softmax(x, axis=0))", "x: f32[4,4]; a = Softmax(x, axis=-2); y = Exp(a)"));
  EXPECT_FALSE(fires("Exp(Softmax(x, axis=0))", "x: f32[4,4]; a = Softmax(x, axis=1); y = Exp(a)"));
  EXPECT_FALSE(fires("Exp(LeakyRelu(x))", "x: f32[4]; a = LeakyRelu(x, alpha=0.5); y = Exp(a)"));
  EXPECT_TRUE(fires("Exp(Mul(x, 0.5))", "x: f32[4]; a = Mul(0.5, x); y = Exp(a)"));
  EXPECT_FALSE(fires("Exp(Mul(x, 0.5))", "x: f32[4]; a = Mul(0.25, x); y = Exp(a)"));
}

TEST_F(UsersRules, PassAttributesOn) {
  const Model model = Rewritten("Relu(Conv(x, w, ...))", "npu.Conv(x, w, activation='Relu', ...)",
                                "x: f32[N,2,H,W]; w: f32[4,2,3,3]; c = Conv(x, w, strides=[2,2]); y = Relu(c)");
  ASSERT_EQ(model.graph.nodes.size(), 1);
  EXPECT_EQ(model.graph.nodes[0].GetOr("strides", Ints()), (Ints{2, 2}));
  EXPECT_EQ(model.graph.nodes[0].GetOr<std::string>("activation", ""), "Relu");
}

TEST_F(UsersRules, PassOnAxesThatTheOpsetHasAsAnAttribute) {
  EXPECT_THAT(Nodes("Sqrt(ReduceSumSquare(x, ...))", "ReduceL2(x, ...)",
                    "opset 13; x: f32[3,3]; t = ReduceSumSquare(x, axes=[0]); y = Sqrt(t)"),
              HasSubstr("ReduceL2(x, axes=[0]"));
}

TEST_F(UsersRules, MatchOnlyAsManyResultsAsTheyTake) {
  const auto fires = [&](absl::string_view results) {
    const std::string graph = absl::StrCat("opset 13; x: f32[2,6]; ", results,
                                           " = Split(x, axis=1); p = ReduceMax(a); q = ReduceMax(b); y = Max(p, q)");
    return Rewritten("Max(ReduceMax(Split(x, axis=1)[0]), ReduceMax(Split(x, axis=1)[1]))", "ReduceMax(x)", graph)
               .graph.nodes.size() == 1;
  };
  EXPECT_TRUE(fires("a, b"));
  EXPECT_FALSE(fires("a, b, c"));
}

TEST_F(UsersRules, MatchALongSumAsItIsWritten) {
  std::string graph = "s0: f32[4]", sum = "v0", all = "v0";
  for (int i = 1; i < 14; ++i) {
    absl::SubstituteAndAppend(&graph, "; x$0: f32[4]; s$0 = Add(s$1, x$0)", i, i - 1);
    absl::StrAppend(&sum, " + v", i);
    absl::StrAppend(&all, ", v", i);
  }
  EXPECT_THAT(Nodes(sum, absl::StrCat("npu.Sum(", all, ")"), graph), Not(HasSubstr("Add")));
}

TEST_F(UsersRules, MatchATranspose) {
  EXPECT_THAT(Nodes("MatMul(a, Transpose(b, perm=[0,2,1]))", "npu.MatMulNT(a, b)",
                    "a: f32[2,3,5]; b: f32[2,7,5]; t = Transpose(b, perm=[0,2,1]); y = MatMul(a, t)"),
              AllOf(HasSubstr("MatMulNT(a, b)"), Not(HasSubstr("Transpose"))));
}

TEST_F(UsersRules, ApplyOnlyWhereTheShapeStays) {
  EXPECT_THAT(Nodes("Sub(Add(a, b), b)", "a", "a: f32[4]; b: f32[4]; s = Add(a, b); d = Sub(s, b); y = Exp(d)"),
              Not(HasSubstr("Sub")));
  EXPECT_THAT(Nodes("Sub(Add(a, b), b)", "a", "a: f32[4]; b: f32[3,4]; s = Add(a, b); d = Sub(s, b); y = Exp(d)"),
              HasSubstr("Sub"));
}

TEST_F(UsersRules, ApplyOnlyWhereTheRightSideIsValid) {
  const auto dot = [&](absl::string_view inputs) {
    return Nodes("ReduceSum(Mul(x, k), keepdims=0)", "MatMul(x, k)",
                 absl::StrCat(inputs, "; a = Mul(x, k); y = ReduceSum(a, keepdims=0)"));
  };
  EXPECT_THAT(dot("x: f32[3]; k: f32[3]"), HasSubstr("MatMul"));
  EXPECT_THAT(dot("x: f32[N]; k: f32[3]"), Not(HasSubstr("MatMul")));

  const auto clip = [&](absl::string_view bounds) {
    return Nodes("Min(Max(x, l), h)", "Clip(x, l, h)",
                 absl::StrCat(bounds, "; x: f32[3]; a = Max(x, l); y = Min(a, h)"));
  };
  EXPECT_THAT(clip("l: f32[]; h: f32[]"), HasSubstr("Clip"));
  EXPECT_THAT(clip("l: f32[3]; h: f32[3]"), Not(HasSubstr("Clip")));
  EXPECT_THAT(clip("l: f32[M]; h: f32[K]"), Not(HasSubstr("Clip")));

  const Model model =
      Rewritten("Max(x, 0)", "Relu(x)", "opset 13; x: i64[3]; y = Max(x, 0)", R"(, "types": ["int64"])");
  EXPECT_EQ(model.graph.nodes[0].op, "Max");
}

TEST_F(UsersRules, TakeConstantOperandsIntoAnotherDomain) {
  EXPECT_THAT(Nodes("Mul(x, Sigmoid(x))", "npu.Swish(x)",
                    "x: f32[4]; b: f32[4] = random; s = Sigmoid(b); m = Mul(b, s); y = Add(x, m)"),
              AllOf(HasSubstr("Add(x, "), Not(HasSubstr("Sigmoid"))));
}

TEST_F(UsersRules, HaveVariablesForAttributes) {
  EXPECT_THAT(
      Nodes("Log(Softmax(x, axis=k))", "LogSoftmax(x, axis=k)", "x: f32[3,4,5]; s = Softmax(x, axis=1); y = Log(s)"),
      HasSubstr("LogSoftmax(x, axis=1)"));
  constexpr absl::string_view kTwice = "x: f32[4,4]; a = Softmax(x, axis=0); b = LogSoftmax(x, axis=$0); y = Mul(a, b)";
  const auto entropy = [&](int axis) {
    return Nodes("Mul(Softmax(x, axis=k), LogSoftmax(x, axis=k))", "npu.Entropy(x, axis=k)",
                 absl::Substitute(kTwice, axis));
  };
  EXPECT_THAT(entropy(0), HasSubstr("Entropy(x, axis=0)"));
  EXPECT_THAT(entropy(1), Not(HasSubstr("Entropy")));
  EXPECT_THAT(ErrorOf("Softmax(x, axis=k)", "Softmax(Softmax(x, axis=k))"), HasSubstr("it is false"));
  EXPECT_THAT(ErrorOf("Softmax(x, axis=k)", "Softmax(x)"), HasSubstr("both sides"));
  EXPECT_THAT(ErrorOf("Softmax(x, axes=k)", "Softmax(x, axes=k)"), HasSubstr("no attribute \"axes\""));
}

TEST_F(UsersRules, MatchAnAttributeAtItsDefaultWrittenOrNot) {
  EXPECT_THAT(Nodes("Exp(Elu(x))", "npu.Fused(x)", "x: f32[4]; a = Elu(x, alpha=1.0); y = Exp(a)"), HasSubstr("Fused"));
  EXPECT_THAT(Nodes("Exp(Elu(x, alpha=1))", "npu.Fused(x)", "x: f32[4]; a = Elu(x); y = Exp(a)"), HasSubstr("Fused"));
}

TEST_F(UsersRules, TakeOneOfSeveralResults) {
  constexpr absl::string_view kGate = "x: f32[3,4]; p, q = Split(x, axis=1); s = Sigmoid($0); y = Mul($1, s)";
  const auto gate = [&](absl::string_view first, absl::string_view second) {
    return Nodes("Mul(Split(x, axis=1)[0], Sigmoid(Split(x, axis=1)[1]))", "npu.Glu(x)",
                 absl::Substitute(kGate, first, second));
  };
  EXPECT_THAT(gate("q", "p"), AllOf(HasSubstr("Glu(x)"), Not(HasSubstr("Split"))));
  EXPECT_THAT(gate("p", "q"), Not(HasSubstr("Glu")));
}

TEST_F(UsersRules, MatchInfixArithmeticInAnySpelling) {
  EXPECT_THAT(Nodes("x * Sigmoid(2*x) / 4", "npu.Quick(x)",
                    "x: f32[5]; a = Add(x, x); s = Sigmoid(a); h = Mul(0.25, s); y = Mul(h, x)"),
              AllOf(HasSubstr("Quick(x)"), Not(HasSubstr("Mul"))));
}

TEST_F(UsersRules, StayWithinTheLimitOnEnodes) {
  std::string text = "s0: f32[4]";
  for (int i = 1; i < 14; ++i) absl::StrAppend(&text, "; x", i, ": f32[4]; s", i, " = Add(s", i - 1, ", x", i, ")");
  Put("rules.json", FileOf("Add(Add(a, b), c)", "Add(a, Add(b, c))"));
  Request request;
  request.rules = Path("rules.json");
  request.max_enodes = 500;
  const Report report = Job::For(ParseModel(text), request).value().Optimize().value().report;
  EXPECT_EQ(report.run.stop, egraph::StopReason::kNodeLimit);
  EXPECT_LE(report.enodes, 502);
}

TEST(RuleFile, AFalseRuleIsRefusedWithACounterexample) {
  EXPECT_THAT(ErrorOf("Sqrt(Mul(x, x))", "x"), AllOf(HasSubstr("rule 0 \"mine\""), HasSubstr("x = float32[] {-")));
  EXPECT_THAT(ErrorOf("MatMul(a, b)", "MatMul(b, a)"), HasSubstr("it is false"));
  EXPECT_THAT(ErrorOf("Min(x, 1000)", "x"), HasSubstr("it is false"));
  EXPECT_THAT(ErrorOf("Div(Mul(x, y), y)", "x"), HasSubstr("it is false"));
  EXPECT_THAT(ErrorOf("Softmax(x, axis=0)", "Softmax(x)"), HasSubstr("it is false"));
  EXPECT_THAT(ErrorOf("Conv(Relu(x), w, b)", "Relu(Conv(x, w, b))"), HasSubstr("it is false"));
  EXPECT_EQ(ErrorOf("Mul(Div(x, 2), 2)", "x"), "");
  EXPECT_THAT(ErrorOf("Mul(Div(x, 2), 2)", "x", R"(, "types": ["int32"])"), HasSubstr("it is false"));
  EXPECT_EQ(ErrorOf("Where(Less(x, 0), Neg(x), x)", "Abs(x)"), "");
}

TEST(RuleFile, MistakesAreNamed) {
  EXPECT_THAT(ErrorOf("Relu(x", "x"), HasSubstr("\"from\": at character 7: expected , or )"));
  EXPECT_THAT(ErrorOf("relu(x)", "x"), HasSubstr("does not know the operator \"relu\""));
  EXPECT_THAT(ErrorOf("Elu(x, alpah=1.0)", "x"), HasSubstr("alpah"));
  EXPECT_THAT(ErrorOf("Relu(x)", "y"), HasSubstr("\"y\" is not in \"from\""));
  EXPECT_THAT(ErrorOf("x", "Relu(x)"), HasSubstr("needs an operator"));
  EXPECT_THAT(ErrorOf("Relu(x)", "gpu.Relu(x)"), HasSubstr("\"domains\" lacks \"gpu\""));
  EXPECT_THAT(ErrorOf("Add(x, y)", "npu.Twice(x)"), HasSubstr("every variable"));
  EXPECT_THAT(ErrorOf("Relu(Conv(x, w, ...))", "npu.Conv(x, w)"), HasSubstr("..."));
  EXPECT_THAT(ErrorOf("Dropout(x)", "x"), HasSubstr("random"));
  EXPECT_THAT(ErrorOf("Relu(x)", "Less(x, x)"), HasSubstr("cannot be tried"));
  EXPECT_THAT(ErrorOf("Relu(x)", "x", R"(, "type": [])"), HasSubstr("\"type\""));
  EXPECT_THAT(ParseRuleFile(R"({"version": 2, "new": 0})", 18).status().message(), HasSubstr("version 2"));
}

TEST(RuleFile, ARuleThatTheOpsetCannotSpellIsLeftOut) {
  const std::string text = FileOf("Mul(x, HardSigmoid(x, alpha=0.16666667))", "HardSwish(x)");
  EXPECT_EQ(ParseRuleFile(text, 13).value().rules.size(), 0);
  EXPECT_EQ(ParseRuleFile(text, 14).value().rules.size(), 1);
}

}  // namespace
}  // namespace untwist::internal
