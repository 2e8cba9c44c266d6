#include "ir/size_names.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace untwist::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::optional<int64_t> SizeNamed(absl::string_view name) {
  return EvaluateSizeName(name, [](const std::string& part) -> std::optional<int64_t> {
    if (part == "past") return 7;
    return part == "s0" ? std::optional<int64_t>(4) : std::nullopt;
  });
}

TEST(SizeNames, HaveTheirPartsInOrder) {
  EXPECT_THAT(PartsOfSizeName("past + 2*s0 - past"), ElementsAre("past", "s0"));
  for (const char* name : {"batch", "batch size", "a +", "(a", "f(a)", "3", "", "*", "a:0"}) {
    EXPECT_THAT(PartsOfSizeName(name), IsEmpty()) << name;
  }
}

TEST(SizeNames, AreEvaluatedAsPythonWould) {
  EXPECT_EQ(SizeNamed("past + s0"), 11);
  EXPECT_EQ(SizeNamed("past - s0 - 1"), 2);
  EXPECT_EQ(SizeNamed("2*(past + 1) + s0/2"), 18);
  EXPECT_EQ(SizeNamed("((past - 2)//2) + -past%s0"), 3);
  EXPECT_EQ(SizeNamed("floor(past/2 - 1/2) + ceiling(past/2)"), 7);
  EXPECT_EQ(SizeNamed("Max(1, Min(past, s0, 5))"), 4);
}

TEST(SizeNames, HaveNoValueUnlessItIsASize) {
  for (const char* name :
       {"past", "past + other", "Min(past, other)", "s0 - past", "past / 2", "s0 // 0", "past * 1000000000"}) {
    EXPECT_EQ(SizeNamed(name), std::nullopt) << name;
  }
}

}  // namespace
}  // namespace untwist::internal
