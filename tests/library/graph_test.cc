// Graphs in memory, through the public header and the shared library alone.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "untwist/untwist.h"

namespace untwist {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

// From x, which is [n,2,3], to y.
Graph GraphOf(std::vector<Node> nodes) {
  return {{{"x", {ElementType::kFloat32, Shape{"n", 2, 3}}}}, {}, std::move(nodes), {"y"}};
}

Graph Read(const Graph& graph) { return Model::FromGraph(graph).ToGraph(); }

TEST(Graphs, MeanWhatTheirJsonDoes) {
  Graph graph = GraphOf({{"LeakyRelu", {"s"}, {"y"}, {{"alpha", 0}}, "last"},
                         {"Transpose", {"x"}, {"t"}, {{"perm", Ints{0, -1, 1}}}},
                         {"Clip", {"t"}, {"s"}, {{"min", -0.5}}},
                         {"Log", {"x"}, {"z"}, {{"f", std::vector<double>()}, {"s", "a"}}, "", "mine"}});
  graph.opset = 13;
  graph.domains = {{"mine", 2}};
  graph.types["z"] = {ElementType::kInt8, Shape{"n", Size()}};
  EXPECT_EQ(Model::FromGraph(graph).ToJson(), Model::FromJson(R"({
      "opset": 13, "opsets": [{"domain": "mine", "version": 2}], "outputs": ["y"],
      "inputs": [{"name": "x", "type": "float32", "shape": ["n", 2, 3]}],
      "value_info": [{"name": "z", "type": "int8", "shape": ["n", null]}],
      "nodes": [
        {"op": "LeakyRelu", "inputs": ["s"], "outputs": ["y"], "attrs": {"alpha": 0.0}, "name": "last"},
        {"op": "Transpose", "inputs": ["x"], "outputs": ["t"], "attrs": {"perm": [0, 2, 1]}},
        {"op": "Clip", "inputs": ["t"], "outputs": ["s"], "attrs": {"min": -0.5}},
        {"op": "Log", "domain": "mine", "inputs": ["x"], "outputs": ["z"], "attrs": {"f": {"floats": []}, "s": "a"}}]})")
                                                  .ToJson());
}

TEST(Graphs, ComeBackOptimized) {
  Graph graph = GraphOf({{"Transpose", {"x"}, {"a"}, {{"perm", Ints{1, 2, 0}}}},
                         {"Mul", {"a", "c"}, {"m"}},
                         {"Transpose", {"m"}, {"y"}, {{"perm", Ints{2, 0, 1}}}}});
  graph.constants.emplace("c", Tensor::FromFloats({2, 3, 1}, {1, 2, 3, 4, 5, 6}));
  const Graph result = Model::FromGraph(graph).Optimize({.verify = true}).model.ToGraph();
  ASSERT_EQ(result.nodes.size(), 1);
  EXPECT_EQ(result.nodes[0].op, "Mul");
  EXPECT_THAT(result.constants.at(result.nodes[0].inputs[1]).ToFloats(), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(result.types.at("y").shape, (Shape{"n", 2, 3}));
}

TEST(Graphs, HaveTheTypeOfEachValue) {
  const Graph graph = Read(GraphOf({{"Cast", {"f"}, {"y"}, {{"to", "int32"}}},
                                    {"Flatten", {"x"}, {"f"}, {{"axis", 2}}},
                                    {"NonZero", {"x"}, {"i"}},
                                    {"Op", {"x"}, {"u"}, {}, "", "mine"}}));
  EXPECT_EQ(graph.nodes[0].op, "Flatten");
  EXPECT_EQ(std::get<int64_t>(graph.nodes[0].attributes.at("axis")), 2);
  EXPECT_EQ(graph.types.at("y").element, ElementType::kInt32);
  EXPECT_EQ(graph.types.at("y").shape, (Shape{"2*n", 3}));
  EXPECT_EQ(graph.types.at("i").shape, (Shape{3, Size()}));
  EXPECT_EQ(graph.types.at("u").element, ElementType::kUnknown);
  EXPECT_EQ(graph.types.at("u").shape, std::nullopt);
  EXPECT_EQ(graph.domains.at("mine"), 1);

  const Model again = Model::FromGraph(graph);
  EXPECT_THAT(again.warnings(), IsEmpty());
  EXPECT_EQ(Model::FromGraph(again.ToGraph()).ToOnnx(), again.ToOnnx());
}

TEST(Graphs, ShareTheirWeights) {
  auto weights = std::make_shared<const std::string>(3 * 4096 * sizeof(float), '\x3c');
  const char* address = weights->data();
  Graph graph = GraphOf({{"MatMul", {"x", "w"}, {"m"}}, {"Identity", {"m"}, {"y"}}});
  graph.constants.emplace("w", Tensor::FromBytes(ElementType::kFloat32, {3, 4096}, *weights, weights));
  weights.reset();
  const Graph result = Model::FromGraph(std::exchange(graph, {})).Optimize().model.ToGraph();
  EXPECT_EQ(result.nodes.size(), 1);
  EXPECT_EQ(static_cast<const void*>(result.constants.at("w").bytes().data()), address);
}

TEST(Graphs, HoldSubgraphsAndTensorsInAttributes) {
  const auto branch = [](Node node) {
    return std::make_shared<const Graph>(Graph{.nodes = {std::move(node)}, .outputs = {"b"}});
  };
  Graph graph =
      GraphOf({{"If",
                {"flag"},
                {"y"},
                {{"then_branch", branch({"Shape", {"x"}, {"b"}})},
                 {"else_branch", branch({"Constant", {}, {"b"}, {{"value", Tensor::FromInts({3}, {4, 5, 6})}}})}}}});
  graph.inputs.push_back({"flag", {ElementType::kBool, Shape()}});
  const Graph read = Read(graph);
  const Graph& other = *std::get<std::shared_ptr<const Graph>>(read.nodes.at(0).attributes.at("else_branch"));
  EXPECT_THAT(std::get<Tensor>(other.nodes.at(0).attributes.at("value")).ToInts(), ElementsAre(4, 5, 6));
  EXPECT_EQ(read.types.at("y").shape, Shape{3});
}

TEST(Graphs, InlineFunctionsAndRefuseWhatTheyCannotHold) {
  const auto read = [](const std::string& node) {
    return Model::FromJson(R"({"inputs": [{"name": "x", "type": "float32"}], "outputs": ["y"], "nodes": [)" + node +
                           R"(],
        "functions": [{"name": "F", "domain": "my", "inputs": ["a"], "outputs": ["b"],
                       "nodes": [{"op": "Softmax", "inputs": ["a"], "outputs": ["b"]}]}]})")
        .ToGraph();
  };
  EXPECT_EQ(read(R"({"op": "F", "domain": "my", "inputs": ["x"], "outputs": ["y"]})").nodes.at(0).op, "Softmax");
  EXPECT_THAT([&] { read(R"({"op": "G", "domain": "other", "outputs": ["y"], "attrs": {"a": {"graphs": []}}})"); },
              ThrowsMessage<Error>(HasSubstr(R"(node 0 (G): attribute "a": a Graph cannot hold)")));
}

TEST(Graphs, NameThePlaceAndTheCauseOfAMistake) {
  Graph untyped = GraphOf({{"Relu", {"x"}, {"y"}}});
  untyped.inputs[0].second = {};
  Graph deep = GraphOf({{"Relu", {"x"}, {"y"}}});
  for (int i = 0; i < 70; ++i)
    deep = GraphOf({{"Op", {}, {"y"}, {{"g", std::make_shared<const Graph>(deep)}}, "", "my"}});
  const std::pair<Graph, const char*> cases[] = {
      {GraphOf({{"Relu", {"z"}, {"y"}}}), R"("z")"},
      {GraphOf({{"Relu", {"y"}, {"y"}}}), "cycle"},
      {GraphOf({{"relu", {"x"}, {"y"}}}), R"(ONNX spells this operator "Relu")"},
      {GraphOf({{"Transpose", {"x"}, {"y"}, {{"prem", Ints{0}}}, "t"}}), R"(node 0 "t" (Transpose): attribute "prem")"},
      {GraphOf({{"Transpose", {"x"}, {"y"}, {{"perm", Ints{0, 2, 2}}}}}), "node 0 (Transpose)"},
      {GraphOf({{"Softmax", {"x"}, {"y"}, {{"axis", 1.5}}}}), "expected an integer, not 1.5"},
      {untyped, R"(input 0 "x" has no type)"},
      {deep, "subgraphs nest more than 64 deep"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { Model::FromGraph(each.first); }, ThrowsMessage<Error>(HasSubstr(each.second)));
  }
  EXPECT_THAT(Model::FromGraph(GraphOf({{"Tranpose", {"x"}, {"y"}}})).warnings(),
              ElementsAre(HasSubstr(R"(did you mean "Transpose"?)")));
}

TEST(Tensors, CheckTheirSizeAndKind) {
  std::string half("\x00\x3c\x00\xc0", 4);
  const Tensor copy = Tensor::FromBytes(ElementType::kFloat16, {2}, half);
  half[1] = 0;
  EXPECT_THAT(copy.ToFloats(), ElementsAre(1, -2));
  EXPECT_THAT(Tensor::FromStrings({1}, {"a"}).ToStrings(), ElementsAre("a"));
  const std::pair<std::function<void()>, const char*> cases[] = {
      {[] { Tensor::FromFloats({3}, {1}); }, "float32[3] needs 3, not 1"},
      {[] { Tensor::FromInts({-1}, {1}); }, "negative size"},
      {[] { Tensor::FromBytes(ElementType::kInt32, {1}, "abc"); }, "too few bytes"},
      {[] { Tensor::FromBytes(ElementType::kUnknown, {1}, "a"); }, "needs an element type"},
      {[&] { copy.ToInts(); }, "holds float16, not integers"},
      {[&] { copy.ToStrings(); }, "not strings"},
  };
  for (const auto& [call, cause] : cases) EXPECT_THAT(call, ThrowsMessage<Error>(HasSubstr(cause)));
}

}  // namespace
}  // namespace untwist
