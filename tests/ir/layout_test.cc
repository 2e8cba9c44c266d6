#include "ir/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace untwist::internal {
namespace {

// A Transpose of some shape of 2*2*2*3*3*5 elements.
struct RandomTranspose {
  explicit RandomTranspose(std::mt19937& random) : dims(1 + random() % 5, 1), perm(Iota(std::ssize(dims))) {
    for (const int prime : {2, 2, 2, 3, 3, 5}) dims[random() % dims.size()] *= prime;
    std::shuffle(perm.begin(), perm.end(), random);
  }

  Layout layout() const { return Layout::Transposing(ToShape(dims), perm); }

  // By the definition of Transpose, element by element.
  Ints Apply(const Ints& values) const {
    const Ints strides = StridesOf(dims);
    Ints result;
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      int64_t rest = i;
      int64_t source = 0;
      for (auto axis = perm.rbegin(); axis != perm.rend(); rest /= dims[*axis], ++axis) {
        source += rest % dims[*axis] * strides[*axis];
      }
      result.push_back(values[source]);
    }
    return result;
  }

  Ints dims;
  Ints perm;
};

Ints Apply(const Layout& layout, const Ints& values) { return layout.Apply(Tensor::FromInts(values)).To<int64_t>(); }

TEST(Layout, DropsOnesAndMergesNeighbours) {
  EXPECT_EQ(Layout::Transposing({2, 3, 5, 7}, {0, 2, 3, 1}).ToString(), "[2,3,35]->[0,2,1]");
  EXPECT_TRUE(Layout::Transposing({2, 6, 1, 1}, {0, 2, 3, 1}).is_identity());
}

TEST(Layout, ComposesAsThePermutationsDo) {
  std::mt19937 random(1);
  const Ints values = Iota(360);
  int composed = 0;
  for (int round = 0; round < 3000; ++round) {
    const RandomTranspose first(random);
    const RandomTranspose second(random);
    ASSERT_EQ(Apply(first.layout(), values), first.Apply(values));
    ASSERT_EQ(Apply(first.layout().Inverse(), first.Apply(values)), values);
    ASSERT_EQ(first.layout().Then(first.layout().Inverse()), Layout());
    ASSERT_EQ(first.layout() == second.layout(), first.Apply(values) == second.Apply(values));
    if (const std::optional<Layout> both = first.layout().Then(second.layout())) {
      ASSERT_EQ(Apply(*both, values), second.Apply(first.Apply(values)));
      composed += !first.layout().is_identity() && !second.layout().is_identity();
    }
  }
  EXPECT_GT(composed, 100);
}

TEST(Layout, ComposesSymbolicSizesOnlyByExactDivision) {
  const Dim n = Dim::Symbol(0, "N", true);
  const Dim m = Dim::Symbol(1, "M", true);
  const Layout swap = Layout::Transposing({n, m * 4}, {1, 0});
  EXPECT_EQ(swap.Then(Layout::Transposing({m, n * 4}, {1, 0}))->ToString(), "[N*M,4]->[1,0]");
  EXPECT_EQ(swap.Then(swap), std::nullopt);
}

}  // namespace
}  // namespace untwist::internal
