// Where layouts move through the operators that compute.
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/ops/op.h"
#include "tests/support/signature_check.h"

namespace untwist::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(ComputeSignature, SpellsOtherOrders) {
  for (const char* graph : {
           "x: f32[2,N,6]; y = LeakyRelu(x, alpha=0.5)",
           "a: f32[2,1,6]; b: f32[4,6]; y = Sub(a, b)",
           "a: f32[2,3,4]; b: f32[3,1]; y = Max(a, b, 0.5)",
           "opset 7; a: f32[2,3,4]; b: f32[2,3,4]; y = Sum(a, b)",
           "c: bool[3,1]; a: f32[2,1,4]; y = Where(c, a, 0.5)",
           "x: f32[2,3,4]; s: f32[3,1]; y = PRelu(x, s)",
           "x: f32[2,3,4]; y = Clip(x, _, 0.5)",
           "x: f32[2,3,4]; t: f16[7]; y = CastLike(x, t)",
           "x: f32[2,3,4]; y = Dropout(x, 0.5)",
           "x: f32[2,3,4]; y = QuantizeLinear(x, [0.125])",
           "x: i8[2,4,3]; s: f32[4] = random; z: i8[4] = random; y = DequantizeLinear(x, s, z)",
           "opset 21; x: i8[2,5,4]; s: f32[2,3,4] = random; y = DequantizeLinear(x, s, block_size=2)",
           "x: f32[2,6,N,4]; y = ReduceSum(x, [1,3], keepdims=0)",
           "x: f32[2,6,1,4]; y = ReduceMax(x, axes=[-3,2])",
           "x: f32[2,6,4]; y = ArgMax(x, axis=1)",
           "x: f32[2,6,4]; y = Softmax(x, axis=1)",
           "x: f32[2,6,4]; y = Hardmax(x)",
           "a: f32[2,6,4]; b: f32[4,5]; y = MatMul(a, b)",
           "a: f32[2,1,3,4]; b: f32[5,4,6]; y = MatMul(a, b)",
           "a: f32[2,3,1,4]; b: f32[2,3,4,1]; y = MatMul(a, b)",
           "a: f32[3,4]; b: f32[4,5]; c: f32[5]; y = Gemm(a, b, c, alpha=2.0)",
           "a: f32[4,3]; b: f32[4,5]; c: f32[3,1]; y = Gemm(a, b, c, transA=1)",
           "a: f32[1,4]; b: f32[5,4]; y = Gemm(a, b, transB=1)",
       }) {
    const absl::StatusOr<int> checked = CheckSignature(graph);
    ASSERT_TRUE(checked.ok()) << graph << ": " << checked.status();
    EXPECT_GT(*checked, 0) << graph;
  }
}

TEST(ComputeSignature, KeepsNormalizedAxesLast) {
  for (const char* graph : {
           "opset 11; x: f32[2,3,4,5]; y = LogSoftmax(x, axis=2)",
           "x: f32[2,3,4,5]; s: f32[4,5]; b: f32[4,5]; y = LayerNormalization(x, s, b, axis=2)",
           "opset 23; x: f32[2,3,4]; s: f32[4]; y = RMSNormalization(x, s)",
       }) {
    EXPECT_EQ(CheckSignature(graph).status(), absl::OkStatus()) << graph;
  }
}

TEST(ComputeSignature, DeclinesWhatItCannotSpell) {
  for (const char* graph : {
           "x: f32[2,1]; y = ReduceL2(x, axes=[1])",
           "x: f32[2,1]; y = Softmax(x)",
           "opset 11; x: f32[2,3,4]; y = Hardmax(x)",
           "x: f32[2,3]; y, mask = Dropout(x)",
           "x: f32[2,3]; s: f32[3]; y, mean = LayerNormalization(x, s)",
           "a: f32[3,1]; b: f32[1,5]; y = MatMul(a, b)",
           "a: f32[3,4]; b: f32[4]; y = MatMul(a, b)",
           "a: f32[4,3]; b: f32[5,4]; y = Gemm(a, b, transA=1, transB=1)",
       }) {
    EXPECT_THAT(std::string(CheckSignature(graph).status().message()), testing::HasSubstr("no signature")) << graph;
  }
}

TEST(ComputeSignature, KeepsAnAxisWholeWhereEitherOperandMayBroadcast) {
  const Node node{.op = "Add", .inputs = {"a", "b"}, .outputs = {"y"}};
  const Value a{DataType::kFloat32, Shape{Dim::Symbol(0, "N", true), 3}};
  const Value b{DataType::kFloat32, Shape{4, 1}};
  const std::vector<const Value*> inputs = {&a, &b};
  const Call call{node, 17, inputs};
  const Op& op = *FindOp(node, 17);
  const Axes axes = op.describe(call, *op.infer(call))->axes;
  EXPECT_EQ(axes[0].kind, Axis::Kind::kWhole);
  EXPECT_EQ(axes[1].kind, Axis::Kind::kFree);
}

TEST(ComputeSignature, NeverSpellsAMatMulAsDotProducts) {
  const Node node{.op = "MatMul", .inputs = {"a", "b"}, .outputs = {"y"}};
  const Value a{DataType::kFloat32, Shape{3, 4}};
  const Value b{DataType::kFloat32, Shape{4, 5}};
  const std::vector<const Value*> inputs = {&a, &b};
  const Call call{node, 17, inputs};
  const Op& op = *FindOp(node, 17);
  Signature signature = *op.describe(call, *op.infer(call));
  std::swap(signature.axes[1], signature.axes[2]);
  EXPECT_THAT(op.spell(signature, 17), IsEmpty());
}

TEST(ComputeSignature, RedrawsInAnyShapeUnlessSeeded) {
  Node node{.op = "RandomNormal", .outputs = {"y"}};
  node.Set("shape", Ints{2, 3});
  const Call call{node, 17};
  const Op& op = *FindOp(node, 17);
  Signature signature = *op.describe(call, *op.infer(call));
  signature.axes = Normalize(signature.axes);
  EXPECT_THAT(*op.spell(signature, 17).at(0).node.Get<Ints>("shape"), ElementsAre(6));
  node.Set("seed", 1.0F);
  EXPECT_FALSE(op.describe(call, *op.infer(call)).has_value());
}

}  // namespace
}  // namespace untwist::internal
