#include "frontend/formats/egraph_file.h"

#include <string>

#include "bench/graphs/text_graph.h"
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
