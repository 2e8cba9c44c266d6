#include "frontend/formats/egraph_file.h"

#include <string>
#include <vector>

#include "bench/graphs/text_graph.h"
#include "egraph/symbol.h"
#include "extract/dag/json.h"
#include "frontend/explain/export.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace untwist::internal {
namespace {

using testing::HasSubstr;

std::string Extracted(absl::string_view nodes, absl::string_view roots = R"("A", "A")") {
  const auto file =
      ParseEGraph(absl::StrCat(R"({"comment": 1, "nodes": {)", nodes, R"(}, "root_eclasses": [)", roots, "]}"));
  const auto choice = file.ok() ? dag::Extract(file->problem) : file.status();
  return choice.ok() ? ChoiceAsJson(*file, *choice) : std::string(choice.status().message());
}

TEST(EGraphFile, HasDefaultsLoopsAndSubsumedNodes) {
  EXPECT_EQ(Extracted(R"("loop": {"eclass": "A", "children": ["loop"], "cost": 0},
                         "a": {"eclass": "A", "children": ["gone", "gone"]},
                         "gone": {"eclass": "B", "cost": 0, "subsumed": true},
                         "b\n": {"eclass": "B", "cost": 1.5})"),
            "{\"cost\": 2.5, \"lower_bound\": 2.5, \"optimal\": true, \"choices\": {\n  \"B\": \"b\\n\",\n  \"A\": "
            "\"a\"\n}}\n");
}

TEST(EGraphFile, MistakesAreNamed) {
  EXPECT_EQ(Extracted(R"("a": {"eclass": "A", "children": ["b"]})"), R"(node "a": "children": there is no node "b")");
  EXPECT_EQ(Extracted(R"("a": {"eclass": "B"})"), R"("root_eclasses": no node is in the class "A")");
  EXPECT_EQ(Extracted(R"("a": {"op": "x"})"), R"(node "a": "eclass" is missing)");
  EXPECT_THAT(Extracted(R"("a": {"eclass": "A"}, "a": {"eclass": "A"})"), HasSubstr("twice"));
  EXPECT_THAT(Extracted(R"("a": {"eclass": "A", "cost": -1})"), HasSubstr(R"(node "a": it costs -1)"));
  EXPECT_THAT(Extracted(R"("a": {"eclass": "A", "subsumed": true})"), HasSubstr("no term"));
}

TEST(EGraphFile, WithoutRootsTheyAreWhatNothingElseUses) {
  const EGraphFile file = ParseEGraph(R"({"nodes": {
    "leaf": {"eclass": "Leaf"},
    "top": {"eclass": "Top", "children": ["leaf", "top"]},
    "gone": {"eclass": "Top", "children": ["below"], "subsumed": true},
    "below": {"eclass": "Below"},
    "dead": {"eclass": "Dead", "subsumed": true},
    "ping": {"eclass": "Ping", "children": ["pong"]},
    "pong": {"eclass": "Pong", "children": ["ping", "leaf"]}}})")
                              .value();
  std::vector<std::string> roots;
  for (const dag::Id id : file.problem.roots) roots.push_back(file.class_names[id]);
  EXPECT_THAT(roots, testing::ElementsAre("Top", "Ping"));
}

TEST(EGraphFile, ReadsWhatTheLibraryWrites) {
  egraph::EGraph<egraph::Symbol> graph;
  const dag::Id leaf = graph.Add(egraph::Symbol("\"a\\\n\xff"), {});
  graph.Add(egraph::Symbol("f"), {leaf, leaf});
  const auto cost = [](const auto& node) { return node.children.empty() ? 0.1 : 1e20; };
  EXPECT_EQ(dag::Extract(ParseEGraph(dag::ToJson(graph)).value().problem).value().cost, 2);
  EXPECT_EQ(dag::Extract(ParseEGraph(dag::ToJson(graph, {leaf}, cost)).value().problem).value().cost, 0.1);
}

TEST(EGraphFile, AnExportedEGraphHasTheOptimizersOptimum) {
  std::string text;
  Options options;
  options.inspect = [&](const Search& search) { text = text.empty() ? ExportEGraph(search) : text; };
  const Model model =
      ParseModel("x: f32[20,30]; z: f32[20,30]; a = Transpose(x); b = Transpose(z); c = Add(a, b); y = Relu(c)");
  const Report report = Optimize(model, options).value().report;
  EXPECT_LT(report.after.cost, report.before.cost);
  EXPECT_EQ(dag::Extract(ParseEGraph(text).value().problem).value().cost, report.after.cost);
}

}  // namespace
}  // namespace untwist::internal
