#include "ir/tensor.h"

#include <gtest/gtest.h>

#include <cmath>

#include "ir/small_float.h"

namespace untwist::internal {
namespace {

TEST(SmallFloat, EveryNumberSurvivesARoundTrip) {
  using enum DataType;
  const std::pair<DataType, double> largest[] = {
      {kFloat16, 65504},    {kBfloat16, 0x1.fep127},  {kFloat8E4M3FN, 448}, {kFloat8E4M3FNUZ, 240},
      {kFloat8E5M2, 57344}, {kFloat8E5M2FNUZ, 57344}, {kFloat4E2M1, 6},     {kFloat8E8M0, 0x1p127}};
  for (const auto& [type, value] : largest) {
    EXPECT_EQ(LargestFloat(type), value) << NameOf(type);
    for (uint32_t bits = 0; bits < 1U << BitsOf(type); ++bits) {
      const double number = DecodeSmallFloat(type, bits);
      const uint32_t again = EncodeSmallFloat(type, number);
      ASSERT_TRUE(std::isnan(number) ? std::isnan(DecodeSmallFloat(type, again)) : again == bits)
          << NameOf(type) << bits;
    }
  }
}

TEST(SmallFloat, TiesGoToEven) {
  EXPECT_EQ(Tensor::From<double>(DataType::kFloat16, {4}, {2049, 2051, 65519, 65520}).To<double>(),
            (std::vector<double>{2048, 2052, 65504, INFINITY}));
}

TEST(Tensor, PacksTheFirstElementInTheLowestBits) {
  const Tensor tensor = Tensor::From<int64_t>(DataType::kInt4, {3}, {1, -2, 7});
  EXPECT_EQ(tensor.bytes(), "\xe1\x07");
  EXPECT_EQ(tensor.Strided({3}, {-1}, 2).To<int64_t>(), (Ints{7, -2, 1}));
}

TEST(Tensor, StridesTransposeAndBroadcast) {
  const Tensor tensor = Tensor::FromInts({0, 1, 2, 3, 4, 5});
  EXPECT_EQ(tensor.Strided({3, 2}, {1, 3}).To<int64_t>(), (Ints{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(tensor.Strided({2, 2}, {2, 0}, 1).To<int64_t>(), (Ints{1, 1, 3, 3}));
  EXPECT_EQ(tensor.Strided({2, 0}, {1, 1}).size(), 0);
}

}  // namespace
}  // namespace untwist::internal
