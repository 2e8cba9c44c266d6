#include "extract/choose/rearrange.h"

#include <gtest/gtest.h>

#include <variant>

namespace untwist::internal {
namespace {

TEST(SpellReshape, DoesNotWriteASizeOfZeroAsACopy) {
  const auto spell = [](const Shape& to, int64_t opset) { return SpellReshape({2, 0, 1, 3}, to, {}, opset, {}); };
  EXPECT_EQ(std::get<Shape>(spell({0, 3}, 13).value().operands[1]), (Shape{-1, 3}));
  EXPECT_EQ(std::get<Shape>(spell({6, 0}, 13).value().operands[1]), (Shape{6, 0}));
  EXPECT_FALSE(spell({0, 0, 5}, 13).has_value());
  EXPECT_EQ(spell({0, 0, 5}, 14).value().node.GetOr<int64_t>("allowzero", 0), 1);
}

}  // namespace
}  // namespace untwist::internal
