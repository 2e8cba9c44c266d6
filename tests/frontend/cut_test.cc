#include "frontend/edit/cut.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/bodies.h"
#include "tests/support/declarations.h"

namespace untwist::internal {
namespace {

Model Network() {
  Model model = ParseModel(R"(
    x: f32[N,4]; gain: f32[]; w: f32[4,6] = random
    hidden = MatMul(x, w)
    left, right = Split(hidden, axis=1)
    sum = Add(left, right)
    boxes = Mul(sum, gain)
    scores = Sigmoid(right)
    return boxes, scores)");
  model.graph.nodes[0].name = "dense";
  return model;
}

// The inputs, nodes and outputs, or else the error.
std::string Text(const Model& model, const GraphCut& cut) {
  const absl::StatusOr<Model> result = WithCut(model, cut);
  if (!result.ok()) return std::string(result.status().message());
  const Graph& graph = result->graph;
  return absl::StrCat(PrintDeclarations(graph.inputs), " | ", PrintNodes(graph), " | ",
                      PrintDeclarations(graph.outputs));
}

TEST(Cut, EndsAtTheOutputs) {
  EXPECT_EQ(Text(Network(), {.outputs = {"hidden"}}), "x: float32[N,4] | hidden = MatMul(x, w) | hidden: float32[N,6]");
}

TEST(Cut, StartsAtTheInputs) {
  EXPECT_EQ(Text(Network(), {.inputs = {"left", "right"}, .outputs = {"sum"}}),
            "left: float32[N,3]; right: float32[N,3] | sum = Add(left, right) | sum: float32[N,3]");
  EXPECT_TRUE(WithCut(Network(), {.inputs = {"hidden"}})->graph.constants.empty());
  EXPECT_EQ(Text(Network(), {.inputs = {"left"}, .outputs = {"sum"}}),
            "left: float32[N,3]; x: float32[N,4] | hidden = MatMul(x, w); left_1, right = Split(hidden, axis=1); "
            "sum = Add(left, right) | sum: float32[N,3]");
  const Graph free_weight = WithCut(Network(), {.inputs = {"w"}})->graph;
  EXPECT_EQ(PrintDeclarations(free_weight.inputs), "w: float32[4,6]; x: float32[N,4]; gain: float32[]");
  EXPECT_TRUE(free_weight.constants.empty());
}

TEST(Cut, DropsUnusedOutputsAndKeepsTheInputs) {
  const Graph graph = WithCut(Network(), {.unused_outputs = {"boxes"}})->graph;
  EXPECT_EQ(PrintNodes(graph), "hidden = MatMul(x, w); left, right = Split(hidden, axis=1); scores = Sigmoid(right)");
  EXPECT_EQ(graph.inputs.size(), 2);
  EXPECT_EQ(graph.outputs.size(), 1);
}

TEST(Cut, CastsToAGivenType) {
  EXPECT_EQ(Text(Network(), {.inputs = {"right:fp16"}, .outputs = {"scores:bool"}}),
            "right: float16[N,3] | right_1 = Cast(right, to=1); scores_1 = Sigmoid(right_1); "
            "scores = Cast(scores_1, to=9) | scores: bool[N,3]");
  Model model = ParseModel("x: f32[2]; u = custom.Op(x); y = Neg(u)");
  EXPECT_EQ(Text(model, {.outputs = {"u"}}), R"(output "u": its type is unknown: add one, as in "u:fp32")");
  EXPECT_EQ(Text(model, {.outputs = {"u:int32"}}), "x: float32[2] | u = custom.Op(x) | u: int32");
  model.graph = Renamed(ParseModel("x: f32[2]; a = Abs(x); y = Neg(a)").graph, {{"a", "a:0"}});
  EXPECT_EQ(Text(model, {.outputs = {"a:0"}}), Text(model, {.outputs = {"a:0:fp32"}}));
  EXPECT_TRUE(WithCut(model, {.outputs = {"a:0"}}).ok());
}

TEST(Cut, CountsWhatBodiesCaptureAndAnnotationsName) {
  Model model =
      WithIf("x: f32[2]; c: bool[]; s: f32[] = [2]; a = Abs(x); r = If(c); y = Neg(r)", "t = Neg(a)", "e = Exp(a)");
  model.graph.annotations = {{"a", {{"SCALE_TENSOR", "s"}}}, {"y"}};
  const Graph graph = WithCut(model, {.outputs = {"r"}})->graph;
  EXPECT_EQ(graph.nodes.size(), 2);
  EXPECT_EQ(graph.annotations.size(), 1);
  EXPECT_EQ(graph.constants.size(), 1);
  EXPECT_EQ(PrintDeclarations(WithCut(model, {.inputs = {"a"}})->graph.inputs), "a: float32[2]; c: bool[]");
  EXPECT_EQ(Text(model, {.outputs = {"t"}}),
            R"(output "t": it is inside a subgraph, and only the main graph can be cut)");
}

TEST(Cut, SaysWhatWasMeant) {
  const std::pair<GraphCut, const char*> cases[] = {
      {{.outputs = {"Hiden:fp16"}}, R"(output "Hiden:fp16": the graph has no such value; did you mean "hidden"?)"},
      {{.inputs = {"encoder"}}, R"(input "encoder": the graph has no such value)"},
      {{.outputs = {"dense"}}, R"(output "dense": that is a node, not a value; did you mean its result "hidden"?)"},
      {{.outputs = {"sum:real"}}, R"(output "sum:real": "real" is no type such as fp32, fp16, int32, int64 or bool)"},
      {{.outputs = {"sum", "sum"}}, R"(output "sum": it is listed twice)"},
      {{.unused_outputs = {"score"}}, R"(unused output "score": the graph has no such output; did you mean "scores"?)"},
      {{.unused_outputs = {"boxes", "scores"}}, "no output would be left"},
  };
  for (const auto& [cut, message] : cases) EXPECT_EQ(Text(Network(), cut), message);
}

}  // namespace
}  // namespace untwist::internal
