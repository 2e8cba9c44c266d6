// Repeats move down, and scalars pass through products.
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

std::string Ops(absl::string_view text, Options options = {}) {
  ExpectEqualClasses(ParseModel(text));
  options.costs = {.node = 2, .reshape = 1, .stored_byte = 0.25, .written_byte = 1, .transposed_byte = 1};
  return OptimizedOps(text, options);
}

TEST(Repeats, PassOperatorsUntilABroadcastAbsorbsThem) {
  EXPECT_EQ(Ops("x: f32[1,4]; z: f32[3,4]; e = Expand(x, [3,4]); s = Softmax(e); t = Tanh(s); y = Mul(t, z)"),
            "Mul Softmax Tanh");
  EXPECT_TRUE(absl::StrContains(OptimizedText("x: f32[1,64]; e = Tile(x, [64,1]); y = Exp(e)"), "Exp(x)"));
}

TEST(Repeats, NotAlongAnAxisThatTheOperatorMixes) {
  for (const char* mixed : {"Softmax(e, axis=0)", "ReduceSum(e, [0])", "CumSum(e, 0)", "Concat(e, z, axis=1)"}) {
    EXPECT_FALSE(Fires("drop-expands", absl::StrCat("x: f32[1,4]; z: f32[3,4]; e = Expand(x, [3,4]); y = ", mixed)))
        << mixed;
  }
}

TEST(Repeats, NoDivisionRunsThatMightNotHave) {
  constexpr absl::string_view kQuotient = "x: $0[1,2]; z: f32[N,2]; s = Shape(z); e = Expand(x, s); y = Div(e, x)";
  EXPECT_TRUE(FiresUnchecked("drop-expands", absl::Substitute(kQuotient, "f32")));
  EXPECT_FALSE(FiresUnchecked("drop-expands", absl::Substitute(kQuotient, "i32")));
}

TEST(Repeats, ATileThatMovesStaysATile) {
  EXPECT_EQ(OptimizedOps("x: f32[8,4,4]; c = Clip(x, 0.0, 0.25); t = Tile(c, [1,1,2]); y = Relu(t)"), "Clip Tile");
}

TEST(Repeats, SharedKeysAreNotCopied) {
  const std::string ops = Ops(R"(
      q: f32[1,6,S,4]; k: f32[1,2,P,4]
      u = Unsqueeze(k, [2]); e = Expand(u, [1,1,3,1,1]); r = Reshape(e, [1,6,-1,4]); t = Transpose(r, perm=[0,1,3,2])
      s = Mul(t, 0.5); y = MatMul(q, s))");
  EXPECT_FALSE(absl::StrContains(ops, "Expand")) << ops;
}

TEST(Repeats, AMaskOfOnesVanishes) {
  constexpr absl::string_view kMasked = R"(
      x: f32[B,S]; s = Shape(x); z = ConstantOfShape(s); m = Add(z, $0); i = Sub(1.0, m); b = Mul(i, 100.0)
      y = Add(x, b))";
  EXPECT_EQ(Ops(absl::Substitute(kMasked, "1.0")), "Identity");
  EXPECT_EQ(Ops(absl::Substitute(kMasked, "1.0"), {.rules = ExactRules}), "Add");
  EXPECT_EQ(Ops(absl::Substitute(kMasked, "0.5")), "Add");
}

TEST(Zeros, KeepTheirSignBeforeAPole) {
  EXPECT_FALSE(Fires("drop-zeros", "x: f32[4]; a = Add(x, 0.0); y = Reciprocal(a)"));
}

TEST(Zeros, AreTheDefaultStateOfARecurrence) {
  constexpr absl::string_view kStates = R"(
      x: f32[3,B,2]; w: f32[1,8,2] = random; c: f32[1,1,2] = [0, $0]
      s = Shape(x, start=1); t = Concat([1], s, axis=0); h = ConstantOfShape(t); e = Expand(c, t)
      y, last = LSTM(x, w, w, _, _, h, e, hidden_size=2))";
  EXPECT_EQ(Ops(absl::Substitute(kStates, 0)), "LSTM");
  const std::string ops = Ops(absl::Substitute(kStates, 1));
  EXPECT_TRUE(absl::StrContains(ops, "Expand") && !absl::StrContains(ops, "ConstantOfShape")) << ops;
}

TEST(Scalars, GoWhereTheyCostLeast) {
  EXPECT_EQ(Ops("x: f32[9,2]; z: f32[2,8]; a = Mul(x, 0.5); b = Div(z, 4.0); m = MatMul(a, b); y = Mul(m, 3.0)"),
            "MatMul Mul");
  EXPECT_EQ(Ops(R"(
      x: f32[9,2]; z: f32[2,8]; w: f32[2,2] = random; q = MatMul(x, w); m = MatMul(q, z); y = Mul(m, 3.0))"),
            "MatMul MatMul");
}

TEST(Scalars, StayWhereTheirPlaceMatters) {
  constexpr absl::string_view kScaled = "x: $0[3,2]; z: $0[2,2]; c: $0$1; m = MatMul(x, z); s = Mul(m, c); y = $2(s)";
  EXPECT_TRUE(Fires("move-scalars", absl::Substitute(kScaled, "f32", "[] = 3", "Neg")));
  EXPECT_FALSE(Fires("move-scalars", absl::Substitute(kScaled, "f16", "[] = 3", "Neg")));
  EXPECT_FALSE(Fires("move-scalars", absl::Substitute(kScaled, "f32", "[] = 0", "Neg")));
  EXPECT_FALSE(Fires("move-scalars", absl::Substitute(kScaled, "f32", "[2] = [2,3]", "Neg")));
  EXPECT_FALSE(Fires("move-scalars", absl::Substitute(kScaled, "f32", "[] = 3", "Floor")));
}

}  // namespace
}  // namespace untwist::internal
