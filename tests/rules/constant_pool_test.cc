#include "rules/language/constant_pool.h"

#include <gtest/gtest.h>

#include <vector>

namespace untwist::internal {
namespace {

constexpr int64_t kLarge = 1 << 16;

Tensor Filled(int64_t size, float value) { return Tensor::From(DataType::kFloat32, {size}, std::vector(size, value)); }

// `size` elements that are each one more than the first of `operand`.
ConstantId Next(ConstantPool& pool, ConstantId operand, int64_t size) {
  const auto compute = [size](const Tensors& operands) {
    return Tensors{Filled(size, operands[0].To<float>()[0] + 1)};
  };
  return pool.Defer({operand}, 4 * size, compute).value();
}

TEST(ConstantPool, DropsALargeStepAndComputesItAgainForALaterReader) {
  ConstantPool pool;
  const ConstantId step = Next(pool, pool.Store(Filled(kLarge, 1)), kLarge);
  EXPECT_EQ(pool.Read(Next(pool, step, kLarge)).value(), Filled(kLarge, 3));
  EXPECT_FALSE(pool.IsComputed(step));
  EXPECT_EQ(pool.Read(step).value(), Filled(kLarge, 2));
  EXPECT_EQ(pool.Read(Next(pool, step, kLarge)).value(), Filled(kLarge, 3));
  EXPECT_TRUE(pool.IsComputed(step));
}

TEST(ConstantPool, KeepsAStepOfWhichMorePiecesMayBeRead) {
  ConstantPool pool;
  const ConstantId whole = Next(pool, pool.Store(Filled(kLarge, 1)), kLarge);
  EXPECT_EQ(pool.Read(Next(pool, whole, kLarge / 2)).value(), Filled(kLarge / 2, 3));
  EXPECT_TRUE(pool.IsComputed(whole));
}

}  // namespace
}  // namespace untwist::internal
