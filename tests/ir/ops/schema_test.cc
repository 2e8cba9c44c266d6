// Defaults, and operands that are attributes in some opsets and inputs in others.
#include "ir/ops/schema.h"

#include <map>
#include <string>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "gtest/gtest.h"
#include "ir/attributes.h"
#include "ir/infer.h"
#include "ir/operation.h"

namespace untwist::internal {
namespace {

TEST(Schema, GivesTheDefaultOfTheOpset) {
  EXPECT_EQ(std::get<int64_t>(*DefaultOf({"Softmax"}, "axis", 12)), 1);
  EXPECT_EQ(std::get<int64_t>(*DefaultOf({"Softmax"}, "axis", 13)), -1);
  EXPECT_EQ(std::get<float>(*DefaultOf({"LeakyRelu"}, "alpha", 13)), 0.01F);
  EXPECT_EQ(DefaultOf({"Conv"}, "strides", 13), nullptr);
  EXPECT_EQ(DefaultOf({"Reshape"}, "allowzero", 13), nullptr);
  EXPECT_EQ(DefaultOf({.op = "Softmax", .domain = "com.example"}, "axis", 13), nullptr);
}

bool AreOneOperation(const std::string& first, const std::string& second) {
  const Model model = ParseModel(absl::StrCat("x: f32[1,2,5,5]; w: f32[2,2,1,1]; a = ", first, "; b = ", second));
  const Inference inference = *Infer(model);
  const auto operation = [&](int index) {
    const NodeUse use(model.graph.nodes[index], inference, model.opset());
    return use.Movable().value_or(use.Fixed()).operation;
  };
  const bool equal = operation(0) == operation(1);
  EXPECT_EQ(operation(1) == operation(0), equal);
  EXPECT_TRUE(!equal || absl::HashOf(operation(0)) == absl::HashOf(operation(1)));
  return equal;
}

TEST(Schema, AnAttributeAtItsDefaultEqualsOneLeftOut) {
  EXPECT_TRUE(AreOneOperation("Conv(x, w)", "Conv(x, w, group=1, strides=[1,1], dilations=[1,1], pads=[0,0,0,0])"));
  EXPECT_TRUE(AreOneOperation("LeakyRelu(x)", "LeakyRelu(x, alpha=0.01)"));
  EXPECT_FALSE(AreOneOperation("Conv(x, w)", "Conv(x, w, dilations=[1,2])"));
  EXPECT_FALSE(AreOneOperation("LeakyRelu(x)", "LeakyRelu(x, alpha=0.02)"));
  EXPECT_FALSE(AreOneOperation("LeakyRelu(x, alpha=0.01)", "LeakyRelu(x, alpha=0.02)"));
}

TEST(Schema, AnOldGemmNeedsItsBias) {
  EXPECT_EQ(FindOp({"Gemm", {"a", "b"}, {"y"}}, 10), nullptr);
  EXPECT_NE(FindOp({"Gemm", {"a", "b", "c"}, {"y"}}, 10), nullptr);
  EXPECT_NE(FindOp({"Gemm", {"a", "b"}, {"y"}}, 11), nullptr);
}

// `node` with `constants` as its further inputs, lowered to `opset`.
std::optional<Node> LoweredWith(Node node, const std::map<int, Tensor>& constants, int64_t opset) {
  for (const auto& [position, tensor] : constants) {
    node.inputs.resize(std::max<size_t>(node.inputs.size(), position + 1));
    node.inputs[position] = "c";
  }
  const auto constant = [&](int i) { return constants.contains(i) ? std::optional(constants.at(i)) : std::nullopt; };
  return LowerInputs(node, opset, constant) ? std::optional(node) : std::nullopt;
}

TEST(Schema, LoweringUndoesRaising) {
  const std::vector<Node> nodes = {
      {"Clip", {"x"}, {"y"}, {{"max", 6.0F}}},
      {"Pad", {"x"}, {"y"}, {{"pads", Ints{0, 1, 2, 3}}, {"value", 0.5F}, {"mode", "constant"}}},
      {"Slice", {"x"}, {"y"}, {{"starts", Ints{1}}, {"ends", Ints{-1}}, {"axes", Ints{2}}}},
      {"Unsqueeze", {"x"}, {"y"}, {{"axes", Ints{0, 2}}}},
      {"Split", {"x"}, {"y", "z"}, {{"split", Ints{1, 2}}, {"axis", int64_t{1}}}},
      {"ReduceMean", {"x"}, {"y"}, {{"axes", Ints{-1}}}},
      {"TopK", {"x"}, {"y", "z"}, {{"k", int64_t{3}}}},
  };
  for (const Node& node : nodes) {
    SCOPED_TRACE(node.op);
    Node raised = node;
    const std::vector<std::pair<int, Tensor>> inputs = RaiseAttributes(raised, DataType::kFloat64, 9);
    EXPECT_FALSE(inputs.empty());
    EXPECT_EQ(raised.attributes.size() + inputs.size(), node.attributes.size());
    const std::optional<Node> lowered = LoweredWith(raised, {inputs.begin(), inputs.end()}, 9);
    ASSERT_TRUE(lowered);
    EXPECT_TRUE(SameAttributes(*lowered, node));
    EXPECT_EQ(lowered->inputs, node.inputs);
    EXPECT_TRUE(SameAttributes(*LoweredWith(node, {}, 9), node));
  }
}

TEST(Schema, RaisesABoundInTheTypeOfTheInput) {
  Node clip = {"Clip", {"x"}, {"y"}, {{"max", 6.0F}}};
  const std::vector<std::pair<int, Tensor>> expected = {{2, Tensor::From(DataType::kFloat16, {}, Ints{6})}};
  EXPECT_EQ(RaiseAttributes(clip, DataType::kFloat16, 9), expected);
}

TEST(Schema, LowersOnlyWhatTheOpsetCanSay) {
  const Tensor one = Tensor::FromInts({1});
  const Tensor two = Tensor::FromInts({2});
  const Node slice = {"Slice", {"x"}, {"y"}};
  EXPECT_TRUE(LoweredWith(slice, {{1, one}, {2, two}, {4, one}}, 9));
  EXPECT_FALSE(LoweredWith(slice, {{1, one}, {2, two}, {4, two}}, 9));
  EXPECT_EQ(LoweredWith(slice, {{1, one}, {2, two}, {4, two}}, 10)->inputs.size(), 5);
  EXPECT_FALSE(LoweredWith({"Clip", {"x", "computed"}, {"y"}}, {}, 9));
  EXPECT_FALSE(LoweredWith({"Clip", {"x"}, {"y"}}, {{1, Tensor::From(DataType::kFloat64, {}, std::vector{0.1})}}, 9));
  EXPECT_FALSE(LoweredWith({"Unsqueeze", {"x"}, {"y"}}, {{1, Tensor::FromInts({-1})}}, 9));
  EXPECT_FALSE(LoweredWith({"Pad", {"x"}, {"y"}}, {{1, Tensor::FromInts({1, 1})}, {3, one}}, 17));
  const Node sum = {"ReduceSum", {"x"}, {"y"}, {{"noop_with_empty_axes", int64_t{1}}}};
  EXPECT_FALSE(LoweredWith(sum, {}, 12));
  EXPECT_EQ(LoweredWith(sum, {{1, one}}, 12)->attributes.size(), 1);
}

}  // namespace
}  // namespace untwist::internal
