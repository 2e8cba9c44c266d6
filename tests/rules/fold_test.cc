#include <gtest/gtest.h>

#include "bench/graphs/text_graph.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(Fold, ATransposedConstantOfEveryType) {
  for (int number = 1; number <= static_cast<int>(DataType::kInt2); ++number) {
    const auto type = static_cast<DataType>(number);
    Model model = ParseModel("opset 25; c: f32[3,5] = random; y = Transpose(c)");
    std::string bytes(BytesOf(type, 15), '\0');
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i * 7 % (type == DataType::kBool ? 2 : 13));
    std::vector<std::string> words;
    for (char letter = 'a'; words.size() < 15; ++letter) words.emplace_back(letter % 3, letter);
    const Tensor tensor =
        type == DataType::kString ? Tensor::FromStrings({3, 5}, words) : Tensor::FromBytes(type, {3, 5}, bytes);
    model.graph.constants[0].tensor = tensor;

    const Graph result = OptimizeChecked(model).model.graph;
    ASSERT_TRUE(result.nodes.empty()) << NameOf(type);
    EXPECT_TRUE(result.constants.at(0).tensor ==
                tensor.Take({5, 3}, {0, 5, 10, 1, 6, 11, 2, 7, 12, 3, 8, 13, 4, 9, 14}));
  }
}

TEST(Fold, Arithmetic) {
  EXPECT_EQ(OptimizedText("x: i64[2]; a = Div([-7,7], [2,-2]); y = Max(x, a)"), "y = Max(x, [-3,-3])");
}

TEST(Fold, ALargeWeightIsTransposedInTheFile) {
  EXPECT_EQ(OptimizedOps("x: f32[2,64]; w: f32[96,64] = random; t = Transpose(w); y = MatMul(x, t)"), "MatMul");
}

TEST(Fold, NotWhatWouldBloatTheFile) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[200,300]; c: f32[3,2] = random
    a = Transpose(x); t = Tile(c, [100,100]); b = Add(a, t); y = Transpose(b))"),
            "Add Tile");
}

TEST(Fold, NotWhatNoMemoryHolds) {
  const absl::StatusOr<Optimized> result =
      Optimize(ParseModel("a = Expand(1.0, [1000000,1000000]); y = ReduceMax(a, keepdims=0)"));
  ASSERT_TRUE(result.ok());
  EXPECT_EQ(result->model.graph.nodes.size(), 2);
}

TEST(Fold, NotWhatIsUndefined) {
  const absl::StatusOr<Optimized> result =
      Optimize(ParseModel("c: i64[2000] = random; zero = Sub(c, c); y = Div(c, zero)"));
  ASSERT_TRUE(result.ok());
  EXPECT_EQ(result->model.graph.nodes.back().op, "Div");
}

TEST(Fold, AQuantizedWeightStaysQuantized) {
  EXPECT_EQ(OptimizedOps(R"(
    x: f32[2,8]; w: i8[6,8] = random; s: f32[6] = random
    d = DequantizeLinear(w, s, axis=0); t = Transpose(d); y = MatMul(x, t))"),
            "DequantizeLinear MatMul");
}

TEST(Fold, NotTheDefaultOfAnInput) {
  EXPECT_EQ(OptimizedOps("w: f32[2,3]; w: f32[2,3] = random; y = Transpose(w)"), "Transpose");
}

TEST(Fold, SizesBecomeAConstantTarget) {
  EXPECT_EQ(OptimizedText(R"(
    x: f32[B,S,12]
    s = Shape(x); front = Slice(s, [0], [2]); last = Gather(s, [2]); width = Div(last, [3])
    target = Concat(front, [3], width, axis=0); y = Reshape(x, target))"),
            "y = Reshape(x, [0,0,3,4])");
}

TEST(Identities, Vanish) {
  EXPECT_EQ(OptimizedText(R"(
    x: f32[2,3]
    a = Cast(x, to=1); b = Slice(a, [0], [9]); c = Pad(b, [0,0,0,0]); d = Expand(c, [1,3]); e = Dropout(d)
    f = Tile(e, [1,1]); g = Concat(f, axis=0); y = Relu(g))"),
            "y = Relu(x)");
}

TEST(Identities, AreNotEverythingThatKeepsAShape) {
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; y = Slice(x, [-1], [-9], [1], [-1])"), "Slice");
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; y = Pad(x, [0,1,0,-1])"), "Pad");
  EXPECT_EQ(OptimizedOps("x: f32[2,3]; a = Cast(x, to=6); y = Cast(a, to=1)"), "Cast Cast");
}

}  // namespace
}  // namespace untwist::internal
