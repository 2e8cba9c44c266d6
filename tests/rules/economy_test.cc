// Guards that change no result: they keep a rule from offering what the e-graph has, or what could never be cheapest.
#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/rules/equalities.h"
#include "tests/rules/examples.h"

namespace untwist::internal {
namespace {

// `length` links, each of which makes $1 of $0.
std::string Chain(absl::string_view link, int length) {
  std::string text = "v0: f32[4,64]";
  for (int i = 0; i < length; ++i) {
    absl::StrAppend(&text, "; ", absl::Substitute(link, absl::StrCat("v", i), absl::StrCat("v", i + 1), i + 2));
  }
  return text;
}

// The others look again at what they have changed, and then find their own work.
constexpr absl::string_view kRemembering[] = {
    "drop-identities",  "merge-clips",       "fold-constants",   "fold-pads",
    "matmul-as-gemm",   "drop-round-trips",  "merge-selections", "fuse-arithmetic",
    "fuse-across-relu", "fold-into-weights", "fold-before-conv", "fuse-gelu",
    "fuse-hard-swish",  "fuse-layer-norm",   "fuse-batch-norm",  "pointwise-conv-as-gemm"};

TEST(Economy, NoMatchRepeatsWhenALayoutArrivesLater) {
  for (const auto& [rule, is_exact, text] : kExamples) {
    if (std::ranges::count(kRemembering, rule) == 0) continue;
    const std::string late = absl::StrCat(text, "; y1 = Exp(y); y2 = Sin(y1); y3 = Transpose(y2)");
    EXPECT_EQ(Matches(rule, late), 1) << rule;
  }
  EXPECT_EQ(Matches("split-weights", R"(
      x: f32[2,3]; w: f32[3,6] = random; m = MatMul(x, w); p, q = Split(m, axis=1); e = Exp(p); y = Transpose(e))"),
            2);
}

TEST(Economy, NothingMatchesInAPlainGraph) {
  constexpr absl::string_view kPlain = R"(
      x: f32[2,3]; c: f32[] = 2; a = Add(x, c); j = Concat(a, x, axis=0); s = Exp(j); y = Transpose(s))";
  for (const std::string& rule : RuleNames()) {
    EXPECT_EQ(Matches(rule, kPlain) > 0, rule == "move-views") << rule;
  }
}

TEST(Economy, MatchesInAChainGrowAsItsLength) {
  // A rule, its most matches for each link, and the link.
  const std::tuple<const char*, int, const char*> chains[] = {
      {"fuse-arithmetic", 8, "m$1 = Mul($0, 1.0$2); $1 = Add(m$1, 0.$2)"},
      {"fuse-across-relu", 110, "m$1 = Mul($0, 1.0$2); $1 = Relu(m$1)"},
      {"merge-clips", 4, "$1 = Clip($0, -1.$2, 1.$2)"},
      {"merge-selections", 3, "$1 = Slice($0, [1], [64], [1])"},
      {"merge-concats", 2, "$1 = Concat($0, v0, axis=0)"},
  };
  for (const auto& [rule, most, link] : chains) {
    const int more = Matches(rule, Chain(link, 20)) - Matches(rule, Chain(link, 10));
    EXPECT_GT(more, 0) << rule;
    EXPECT_LE(more, 10 * most) << rule;
  }
}

TEST(Economy, WeightsFoldFromTheHeadOfAChainAlone) {
  constexpr absl::string_view kSteps = "b = Add(a, 1.0); c = Mul(b, 2.0); d = Add(c, 3.0)";
  constexpr absl::string_view kGiven = "x: f32[1,2,4]; w: f32[3,2,2] = random; ";
  EXPECT_EQ(Matches("fold-into-weights", absl::StrCat(kGiven, "a = Conv(x, w); ", kSteps)), 4);
  EXPECT_EQ(Matches("fold-before-conv", absl::StrCat(kGiven, "a = Exp(x); ", kSteps, "; y = Conv(d, w)")), 1);
  EXPECT_EQ(Matches("fuse-batch-norm", absl::StrCat("x: f32[3,2]; a = Exp(x); ", kSteps, "; y = Mul(d, [1.0,2.0])")),
            1);
}

TEST(Economy, NoLargeConstantIsReadOnTheChanceOfAMatch) {
  EXPECT_EQ(Matches("drop-neutrals", "x: f32[70000]; r = Range(0.0, 7e4, 1.0); zeros = Sub(r, r); y = Sub(x, zeros)"),
            0);
}

}  // namespace
}  // namespace untwist::internal
