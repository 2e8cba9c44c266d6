// What the optimizer does around ONNX Runtime's operators.
#include "bench/graphs/text_graph.h"
#include "gtest/gtest.h"
#include "ir/infer.h"
#include "ir/operation.h"
#include "ir/ops/table.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

TEST(Vendor, ItsShapesAreKnown) {
  EXPECT_EQ(OptimizedText("x: f32[N,3]; g = com.microsoft.Gelu(x); s = Shape(g); y = Reshape(g, s)"),
            "y = com.microsoft.Gelu(x)");
}

TEST(Vendor, EqualNodesMergeAndUnusedOnesGo) {
  EXPECT_EQ(
      OptimizedText("x: f32[3]; u = com.microsoft.FastGelu(x); a = com.microsoft.Gelu(x); b = com.microsoft.Gelu(x); "
                    "y = Mul(a, b)"),
      "a = com.microsoft.Gelu(x); y = Mul(a, a)");
}

TEST(Vendor, IsNeverFolded) {
  EXPECT_EQ(OptimizedText("y = com.microsoft.Gelu([1.0, 2.0])"), "y = com.microsoft.Gelu([1,2])");
}

TEST(Vendor, IsNotItsStandardNamesake) {
  const Model model = ParseModel("opset 16; x: f32[3]; a = com.microsoft.Gelu(x); y = LayerNormalization(a, x)");
  const Inference inference = *Infer(model);
  const auto name = [&](int node) { return NodeUse(model.graph.nodes[node], inference, 16).Fixed().operation.name(); };
  EXPECT_EQ(name(0), "com.microsoft.Gelu");
  EXPECT_EQ(name(1), "onnxruntime.LayerNormalization");
  EXPECT_EQ(FindOp({"LayerNormalization"}, 16), nullptr);
}

TEST(Vendor, AFormThatMayBeNewerIsNoError) {
  const Model model = ParseModel("a: f32[2,3]; b: f32[4,5]; y = com.microsoft.FusedMatMul(a, b)");
  const absl::StatusOr<Inference> inference = Infer(model);
  ASSERT_TRUE(inference.ok()) << inference.status();
  EXPECT_FALSE(inference->values.at("y").shape);
}

TEST(Vendor, ALocalFunctionOrAnotherVersionIsUnknown) {
  const auto is_known = [](int64_t version, const char* function) {
    Model model = ParseModel("x: f32[3]; y = com.microsoft.Gelu(x)");
    model.opsets = {{"", 17}, {"com.microsoft", version}};
    model.functions.push_back({function, "com.microsoft"});
    MarkRedefined(model);
    return FindOp(model.graph.nodes[0], 17) != nullptr;
  };
  EXPECT_TRUE(is_known(1, "FastGelu"));
  EXPECT_FALSE(is_known(1, "Gelu"));
  EXPECT_FALSE(is_known(2, "FastGelu"));
}

}  // namespace
}  // namespace untwist::internal
