#include "ir/dim.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace untwist::internal {
namespace {

Dim N() { return Dim::Symbol(0, "N", true); }
Dim M() { return Dim::Symbol(1, "M", true); }

TEST(Dim, HasANormalForm) {
  EXPECT_EQ((N() + M()) * (N() - M()), N() * N() - M() * M());
  EXPECT_EQ(FloorDiv(FloorDiv(N() + 1, 2) + 1, 2), FloorDiv(N() + 3, 4));
  EXPECT_EQ(ExactDiv(N() * 4 + M() * 4, N() + M()), Dim(4));
  EXPECT_EQ(ExactDiv(N() * 4 + 2, 4), std::nullopt);
}

TEST(Dim, BroadcastingProvesNoEquality) {
  EXPECT_NE(Broadcast(N(), M()), N());
  EXPECT_NE(Broadcast(N(), M()), M());
  EXPECT_EQ(Broadcast(*Broadcast(N(), M()), N()), Broadcast(M(), N()));
  EXPECT_EQ(Broadcast(2, 3), std::nullopt);
}

TEST(Dim, GuessedSizesThatDoNotBroadcastGiveTheLarger) {
  const auto at = [](double n, double m) {
    return Broadcast(N(), M())->Evaluate([&](const Dim::Atom& symbol) { return symbol.id == 0 ? n : m; });
  };
  EXPECT_EQ(at(13, 900), 900);
  EXPECT_EQ(at(900, 13), 900);
  EXPECT_EQ(at(0, 1), 0);
  EXPECT_EQ(at(1, 0), 0);
}

TEST(Dim, OverflowIsUnknown) { EXPECT_TRUE((Dim(int64_t{1} << 40) * (int64_t{1} << 40)).is_unknown()); }

TEST(Dim, AgreesWithIntegersAndStaysInItsBounds) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::array<double, 2> sizes = {static_cast<double>(random() % 6), static_cast<double>(random() % 40)};
    std::vector<std::pair<Dim, double>> pool = {{N(), sizes[0]}, {M(), sizes[1]}, {1, 1}, {2, 2}, {7, 7}};
    for (int step = 0; step < 5; ++step) {
      const auto [a, x] = pool[random() % pool.size()];
      const auto [b, y] = pool[random() % pool.size()];
      const std::pair<Dim, double> results[] = {{a + b, x + y},
                                                {a - b, x - y},
                                                {a * b, x * y},
                                                {Min(a, b), std::min(x, y)},
                                                {Max(a, b), std::max(x, y)},
                                                {y != 0 ? FloorDiv(a, b) : Dim::Unknown(), std::floor(x / y)}};
      const auto& [dim, value] = results[random() % std::size(results)];
      if (dim.is_unknown() || std::abs(value) > 1e6) continue;
      ASSERT_EQ(dim.Evaluate([&](const Dim::Atom& symbol) { return sizes[symbol.id]; }), value) << dim.ToString();
      ASSERT_TRUE(dim.Lowest() <= value && value <= dim.Highest()) << dim.ToString();
      ASSERT_TRUE(b == 0 || (a * b).is_unknown() || ExactDiv(a * b, b) == a);
      ASSERT_TRUE(!AtMost(a, b) || x <= y);
      pool.emplace_back(dim, value);
    }
  }
}

}  // namespace
}  // namespace untwist::internal
