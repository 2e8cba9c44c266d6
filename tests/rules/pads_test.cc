#include <gtest/gtest.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "bench/graphs/text_graph.h"
#include "tests/rules/equalities.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kRule = "fold-pads";
constexpr absl::string_view kImage = "; x: f32[N,2,5,6]; r = Relu(x); w: f32[3,2,3,3] = random; p = ";

bool Folds(absl::string_view pad, absl::string_view window, int opset = 17) {
  return Fires(kRule, absl::StrCat("opset ", opset, kImage, pad, "; y = ", window));
}

bool FoldsUnchecked(absl::string_view pad, absl::string_view window, int opset = 17) {
  return FiresUnchecked(kRule, absl::StrCat("opset ", opset, kImage, pad, "; y = ", window));
}

TEST(Pads, AddToThoseOfAConv) {
  EXPECT_EQ(OptimizedText(absl::StrCat(kImage, "Pad(x, [0,0,1,2,0,0,3,4]); y = Conv(p, w, pads=[1,0,0,1])")),
            "y = Conv(x, w, pads=[2,2,3,5])");
  EXPECT_TRUE(Folds("Pad(x, [0,0,0,2,0,0,0,2], 0.0)", R"(Conv(p, w, auto_pad="VALID", strides=[2,1]))"));
  EXPECT_TRUE(Folds("Pad(x, pads=[0,0,1,0,0,0,1,0])", "Conv(p, w)", 9));
}

TEST(Pads, OnlyZerosAroundTheImageFoldIntoAConv) {
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,1,0,0,1,1], 1.0)", "Conv(p, w)"));
  EXPECT_FALSE(Folds("Pad(x, pads=[0,0,1,0,0,0,1,0], value=1.0)", "Conv(p, w)", 9));
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,1,0,0,1,1], mode=\"edge\")", "Conv(p, w)"));
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,-1,0,0,1,1])", "Conv(p, w)"));
  EXPECT_FALSE(Folds("Pad(x, [1,0,1,1,0,0,1,1])", "Conv(p, w)"));
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,1,0,0,1,1], v); v: f32[]", "Conv(p, w)"));
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,1,0,0,1,1])", R"(Conv(p, w, auto_pad="SAME_UPPER"))"));
}

TEST(Pads, NotIfTheImageIsCutOtherwiseOrMayBeEmpty) {
  constexpr absl::string_view kConv = "; w: f32[1,1,2] = random; y = Conv(p, w)";
  EXPECT_FALSE(Fires(kRule, absl::StrCat("x: f32[2,1,3]; a = Pad(x, [0,0,1,0,0,0]); p = Reshape(a, [1,1,8])", kConv)));
  EXPECT_FALSE(Fires(kRule, absl::StrCat("x: f32[1,1,L]; p = Pad(x, [0,0,1,0,0,1])", kConv)));
  EXPECT_FALSE(Fires(kRule, absl::StrCat("x: f32[N,1,4]; s = Shape(x, end=1); m = Concat([0,0,1,0,0], s, axis=0); "
                                         "p = Pad(x, m)",
                                         kConv)));
}

TEST(Pads, FoldAtAnySizeIfTheKernelIsLongerThanThePadding) {
  EXPECT_TRUE(Fires(kRule, "x: f32[1,1,L]; w: f32[1,1,3] = random; p = Pad(x, [0,0,1,0,0,1]); y = Conv(p, w)"));
  EXPECT_FALSE(
      Fires(kRule, "x: f32[1,1,L]; w: f32[1,1,3] = random; p = Pad(x, [0,0,1,0,0,1]); y = Conv(p, w, pads=[1,0])"));
}

TEST(Pads, FoldIntoAMaxPoolIfTheyCannotWin) {
  constexpr absl::string_view kPool = "MaxPool(p, kernel_shape=[3,3])";
  EXPECT_TRUE(Folds("Pad(x, [0,0,1,2,0,0,0,1], -inf)", kPool));
  EXPECT_TRUE(Folds("Pad(r, [0,0,1,2,0,0,0,1])", kPool));
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,2,0,0,0,1])", kPool));
  EXPECT_FALSE(Folds("Pad(r, [0,0,1,2,0,0,0,1], 0.5)", kPool));
}

TEST(Pads, FoldIntoAnAveragePoolThatCountsThem) {
  constexpr absl::string_view kPad = "Pad(x, [0,0,1,1,0,0,1,0])";
  EXPECT_TRUE(Folds(kPad, "AveragePool(p, kernel_shape=[3,3])"));
  EXPECT_TRUE(Folds(kPad, "AveragePool(p, kernel_shape=[3,3], pads=[1,0,0,1], count_include_pad=1)"));
  EXPECT_FALSE(Folds(kPad, "AveragePool(p, kernel_shape=[3,3], pads=[1,0,0,1])"));
  EXPECT_FALSE(Folds("Pad(x, [0,0,1,1,0,0,1,0], 1.0)", "AveragePool(p, kernel_shape=[3,3])"));
}

TEST(Pads, NotIntoAPoolWhoseWindowsCouldMissTheInput) {
  constexpr absl::string_view kPad = "Pad(r, [0,0,0,0,0,0,2,2])";
  EXPECT_FALSE(Folds(kPad, "MaxPool(p, kernel_shape=[2,3])"));
  EXPECT_FALSE(Folds(kPad, "MaxPool(p, kernel_shape=[3,3], strides=[3,3], ceil_mode=1)"));
  EXPECT_FALSE(Folds(kPad, "MaxPool(p, kernel_shape=[3,3], dilations=[2,1])"));
}

TEST(Pads, NotIntoOtherPoolsOrOneThatGivesIndices) {
  constexpr absl::string_view kPad = "Pad(r, [0,0,1,1,0,0,1,1])";
  EXPECT_FALSE(Folds(kPad, "GlobalAveragePool(p)"));
  EXPECT_FALSE(Folds(kPad, "ConvTranspose(p, v); v: f32[2,3,2,2] = random"));
  const Model with_indices = ParseModel(absl::StrCat(kImage, kPad, "; m, i = MaxPool(p, kernel_shape=[3,3])"));
  EXPECT_EQ(Optimize(with_indices).value().report.after.operators.count("Pad"), 1);
  EXPECT_FALSE(FoldsUnchecked(kPad, "custom.Conv(p, w)"));
}

// The scale and zero point before the Pad, its value, and those of the Quantize and the Dequantize after it.
constexpr absl::string_view kQuantized = R"(
    opset 23; x: f32[1,2,4]; z: i8[] = 3; other: i8[] = -100; w: f32[3,2,3] = random
    q = QuantizeLinear(x, 0.02, z); d = DequantizeLinear(q, $0); p = Pad(d, [0,0,1,0,0,1], $1)
    r = QuantizeLinear(p, $2); e = DequantizeLinear(r, $3); y = Conv(e, w))";

TEST(Pads, FoldAsAQuantizedUnitIfItsParametersAgree) {
  constexpr absl::string_view kSame = "0.02, z";
  EXPECT_TRUE(Fires(kRule, absl::Substitute(kQuantized, kSame, "0.0", kSame, kSame)));
  EXPECT_FALSE(Fires(kRule, absl::Substitute(kQuantized, kSame, "1.0", kSame, kSame)));
  EXPECT_FALSE(Fires(kRule, absl::Substitute(kQuantized, "0.03, z", "0.0", kSame, kSame)));
  EXPECT_FALSE(Fires(kRule, absl::Substitute(kQuantized, kSame, "0.0", kSame, "0.02, other")));
}

TEST(Pads, NotAsAQuantizedUnitThatChangesTheTypeOrTheValue) {
  constexpr absl::string_view kUnit = R"(
    opset 23; q: i8[1,2,4]; z: i8[] = 3; w: f16[3,2,3] = random
    d = DequantizeLinear(q, 0.02, z); r = Relu(d); p = Pad(d, [0,0,1,0,0,1], $0); s = QuantizeLinear(p, 0.02, z); )";
  EXPECT_FALSE(Fires(kRule, absl::StrCat(absl::Substitute(kUnit, "0.0"),
                                         "e = DequantizeLinear(s, 0.02, z, output_dtype=10); y = Conv(e, w)")));
  EXPECT_FALSE(Fires(kRule, absl::StrCat(absl::Substitute(kUnit, "-inf"),
                                         "e = DequantizeLinear(s, 0.02, z); y = MaxPool(e, kernel_shape=[2])")));
}

}  // namespace
}  // namespace untwist::internal
