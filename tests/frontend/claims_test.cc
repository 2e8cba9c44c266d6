// The optimizer on models whose names, declarations and opsets cannot be taken at their word.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <variant>
#include <vector>

#include "bench/graphs/text_graph.h"
#include "frontend/api/report.h"
#include "ir/layout.h"
#include "ir/ops/op.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// Compares `text` with its optimized form on inputs of these shapes, whatever their names say.
void ExpectRightAt(absl::string_view text, const std::vector<Ints>& shapes) {
  const Model model = ParseModel(text);
  Feeds feeds;
  for (size_t i = 0; i < shapes.size(); ++i) {
    feeds[model.graph.inputs[i].name] = Tensor::From(DataType::kFloat32, shapes[i], Iota(*CountElements(shapes[i])));
  }
  const Model once = Optimize(model).value().model;
  for (const Model& result : {once, Optimize(once).value().model}) {
    ExpectClose(RunModel(model, feeds).value()[0], RunModel(result, feeds).value()[0]);
  }
}

TEST(Claims, OneNameMayStandForTwoSizes) {
  ExpectRightAt("a: f32[N]; b: f32[N]; p = Shape(a); q = Shape(b); y = Sub(q, p)", {{2}, {7}});
  ExpectRightAt("a: f32[N,N]; t = Transpose(a); s = Shape(a); y = Reshape(t, s)", {{2, 3}});
  ExpectRightAt(
      "a: f32[N,3]; b: f32[N,3]; s = Shape(b); e = Expand(a, s); m = Mul(e, b); r = Reshape(m, s);"
      "c = Concat(r, a, axis=0); y = Shape(c)",
      {{1, 3}, {4, 3}});
}

TEST(Claims, SymbolsAreStillPricedByName) {
  const auto cost = [](absl::string_view text) {
    Options options;
    options.costs.sizes["N"] = 5000;
    return Optimize(ParseModel(text), options)->report.before.cost;
  };
  EXPECT_EQ(cost("a: f32[N,8]; b: f32[N,8]; y = Concat(a, b, axis=0)"),
            cost("a: f32[5000,8]; b: f32[5000,8]; y = Concat(a, b, axis=0)"));
}

TEST(Claims, LayoutsMoveBesideAnUnknownOperatorWhoseSizesAreStale) {
  Model model = ParseModel(
      "x: f32[N,3,5]; u = custom.Op(x); a = Transpose(u, perm=[1,2,0]); b = Relu(a); y = Transpose(b, perm=[2,0,1]);"
      "s = Shape(u); return y, s");
  model.graph.value_info = ParseModel("u: f32[2,3,5]; return u").graph.inputs;
  const Graph result = Optimize(model)->model.graph;
  EXPECT_THAT(PrintNodes(result), AllOf(Not(HasSubstr("Transpose")), HasSubstr("Shape(")));
  ASSERT_EQ(result.value_info.size(), 1);
  EXPECT_EQ(result.value_info[0].shape->size(), 3);
  EXPECT_TRUE(std::holds_alternative<std::monostate>(result.value_info[0].shape->front().size));
}

TEST(Claims, AStaleOutputStaysInDoubtOnceTheEvidenceIsGone) {
  Model model =
      ParseModel("x: f32[4,3]; t = Transpose(x); r = Transpose(t); u = custom.Op(r); y = Shape(u); return u, y");
  model.graph.value_info = ParseModel("r: f32[2,3]; return r").graph.inputs;
  model.graph.outputs[0] = ParseModel("u: f32[2,3]; return u").graph.inputs[0];
  EXPECT_THAT(PrintNodes(Optimize(model)->model.graph), AllOf(HasSubstr("custom.Op(x)"), HasSubstr("Shape(u)")));
}

std::string VerdictWith(const std::vector<OpsetImport>& opsets, const std::vector<OpsetImport>& of_function = {}) {
  Model model = ParseModel("x: f32[2,3]; dead = Neg(x); a = Transpose(x); b = Transpose(a); y = Relu(b)");
  model.opsets = opsets;
  model.functions.push_back({.name = "F", .domain = "local", .opsets = of_function});
  const Optimized result = Optimize(model).value();
  EXPECT_EQ(result.model.graph.nodes.size(), result.report.kept_because.empty() ? 1 : 4);
  return VerdictOf(result.report);
}

TEST(Claims, AModelWithNoOneOpsetThatWeKnowIsLeftAlone) {
  const auto is_left_for = [](const std::string& cause) { return AllOf(HasSubstr(cause), Not(HasSubstr("Proved"))); };
  EXPECT_THAT(VerdictWith({{"", 17}, {"ai.onnx", 12}}), is_left_for("it imports the standard operators twice"));
  EXPECT_THAT(VerdictWith({{"", 17}}, {{"", 17}, {"", 12}}), is_left_for(R"(its function "F" imports)"));
  EXPECT_THAT(VerdictWith({{"", kNewestOpset + 1}}), is_left_for("the newest that untwist knows"));
  EXPECT_THAT(VerdictWith({{"", kOldestOpset - 1}}), is_left_for("the oldest that untwist knows"));
  EXPECT_THAT(VerdictWith({{"", kNewestOpset}, {"ai.onnx", kNewestOpset}}), Not(HasSubstr("unchanged")));
}

}  // namespace
}  // namespace untwist::internal
