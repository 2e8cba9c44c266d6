#include <gtest/gtest.h>

#include "bench/graphs/text_graph.h"
#include "extract/target/graph_cost.h"

namespace untwist::internal {
namespace {

TEST(TypicalSizes, FollowATargetThatMayHoldAZero) {
  const Model model = ParseModel(R"(
      opset 11; x: f32[M,S,12]; z: f32[N]
      n = Shape(z); t = Concat(n, [-1,3,4], axis=0); y = Reshape(x, t))");
  const Inference inference = Infer(model).value();
  CostModel costs;
  costs.sizes = {{"M", 6}, {"S", 5}, {"N", 2}};
  costs = WithReshapedSizes(costs, model, inference);
  const Shape& shape = *inference.values.at("y").shape;
  EXPECT_EQ(costs.Typical(shape[0]), 2);
  EXPECT_EQ(costs.Typical(shape[1]), 15);
}

}  // namespace
}  // namespace untwist::internal
