#include <gtest/gtest.h>

#include "frontend/formats/files.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

std::string OpsOfExample(const std::string& name) {
  const absl::StatusOr<Model> model = ReadModel(UNTWIST_EXAMPLES "/" + name + ".json");
  return model.ok() ? OptimizedOps(*model) : model.status().ToString();
}

TEST(Examples, NoPassSpoilsTheNext) { EXPECT_EQ(OpsOfExample("pass-order"), "Add Clip"); }

TEST(Examples, DistantTransposesCancel) { EXPECT_EQ(OpsOfExample("distant-transposes"), "Mul Sigmoid Tanh"); }

TEST(Examples, PackedLayoutsMerge) { EXPECT_EQ(OpsOfExample("packed-layouts"), "Relu Reshape Transpose"); }

TEST(Examples, CostDecidesWhereOperandsDisagree) {
  EXPECT_EQ(OpsOfExample("elementwise-operands"), "Cast Sum Transpose Where");
}

TEST(Examples, ConstantsFoldAndFuse) { EXPECT_EQ(OpsOfExample("constant-chains"), "Add Mul Relu"); }

}  // namespace
}  // namespace untwist::internal
