// Conversion to another opset, alone and as a limit of the search.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "ir/opsets/convert.h"
#include "tests/support/optimized.h"

namespace untwist::internal {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// The nodes of `text`, of opset `from`, in opset `to`, whose values are checked. Otherwise, why there are none.
std::string InOpset(int from, int to, absl::string_view text) {
  const Model model = ParseModel(absl::StrCat("opset ", from, ";", text));
  const absl::StatusOr<Model> result = ConvertOpset(model, *Infer(model), to);
  if (!result.ok()) return absl::StrCat("refused: ", result.status().message());
  EXPECT_EQ(result->opset(), to);
  ExpectSameValues(model, *result);
  return PrintNodes(result->graph);
}

auto Converts() { return Not(HasSubstr("refused")); }
auto IsRefused(const std::string& cause) { return AllOf(HasSubstr("refused"), HasSubstr(cause)); }

TEST(Opsets, OldFormsGoToEveryOpset) {
  for (const char* nodes : {
           "y = Softmax(x)",
           "y = LogSoftmax(x, axis=2)",
           "y = Clip(x, max=0.5)",
           "y = Pad(x, pads=[0,0,1,0,0,1,0,2], value=1.5)",
           "y = Slice(x, starts=[1], ends=[-1], axes=[3])",
           "y, z = Split(x, axis=1)",
           "y, z = Split(x, axis=0)",
           "y = ReduceMean(x, axes=[1,3], keepdims=0)",
           "y = Unsqueeze(x, axes=[0,5])",
           "y, i = TopK(x, k=2)",
           "y = Upsample(x, scales=[1.0,1.0,2.0,3.0])",
           "y = Dropout(x, ratio=0.25)",
           "y = AveragePool(x, kernel_shape=[2,2], pads=[0,1,1,0], count_include_pad=1)",
       }) {
    for (int to = 8; to <= kNewestOpset; ++to) {
      EXPECT_THAT(InOpset(7, to, absl::StrCat("x: f32[N,4,3,5];", nodes)), Converts()) << nodes << " to " << to;
    }
  }
}

TEST(Opsets, NewFormsGoDownAsFarAsTheyCan) {
  const std::pair<const char*, int> cases[] = {
      {"y = Softmax(x, axis=1)", 7},
      {"y = Pad(x, [1,2], 0.5, [-2])", 7},
      {"y = Slice(x, [-1,0], [-9,2], [-1,1], [-2,1])", 7},
      {"y, z = Split(x, axis=-1, num_outputs=2)", 7},
      {"y, z = Split(x, axis=0, num_outputs=2)", 13},
      {"y = ReduceMax(x, [-1,1])", 7},
      {"y = ReduceSum(x, noop_with_empty_axes=1)", 7},
      {"y = Shape(x, start=1, end=-1)", 7},
      {"y = Resize(x, _, [2.0,3.0], axes=[3,2])", 7},
      {"y = Resize(x, _, _, [6,10], axes=[2,3])", 11},
      {"y = DepthToSpace(x, blocksize=2, mode=\"CRD\")", 7},
      {"y = MaxPool(x, kernel_shape=[2,2], strides=[2,2], ceil_mode=1)", 7},
      {"y = Gather(x, [-1,0], axis=-2)", 7},
      {"y = Expand(x, [2,1,1,1,1])", 7},
      {"w: f32[2,5] = random; y = Gemm(x, w, [1.0,2.0], transB=1, alpha=0.5)", 7},
      {"b: f32[]; y = Clip(x, b)", 8},
      {"y = GreaterOrEqual(x, 0.5)", 9},
      {"i: i64[N]; r = Relu(i); y = Clip(r, -3, 0)", 9},
      {"y = Pow(x, 2)", 7},
      {"i: i32[2]; y = CastLike(i, x)", 7},
  };
  for (const auto& [nodes, lowest] : cases) {
    for (int to = lowest; to < kNewestOpset; ++to) {
      EXPECT_THAT(InOpset(kNewestOpset, to, absl::StrCat("x: f32[N,8,3,5];", nodes)), Converts())
          << nodes << " to " << to;
    }
  }
}

TEST(Opsets, KeepsWhatADefaultMeant) {
  EXPECT_EQ(InOpset(11, 13, "x: f32[2,3,1]; y = Softmax(x)"), "y = Softmax(x, axis=1)");
  EXPECT_EQ(InOpset(13, 11, "x: f32[2,3,4]; y = Softmax(x)"), "y = Softmax(x, axis=-1)");
  EXPECT_EQ(InOpset(20, 17, "x: f32[2,3,4,1]; y = DFT(x)"), "y = DFT(x, axis=-2)");
  EXPECT_EQ(InOpset(17, 20, "x: f32[2,3,4,1]; y = DFT(x)"), "y = DFT(x, _, 1)");
  EXPECT_THAT(InOpset(18, 21, "x: f32[2,4,3]; y = GroupNormalization(x, [1.0,2.0], [3.0,4.0], num_groups=2)"),
              Converts());
}

TEST(Opsets, AClipWithCrossedBoundsGivesTheMaximum) {
  EXPECT_THAT(InOpset(13, 10, "x: f32[9]; y = Clip(x, 0.5, -0.5)"), AllOf(Converts(), Not(HasSubstr("Clip"))));
  EXPECT_THAT(InOpset(13, 10, "x: f32[9]; y = Clip(x, -0.5, 0.5)"), HasSubstr("Clip"));
}

TEST(Opsets, AZeroInAReshapeStaysAZero) {
  constexpr absl::string_view kReshape = "s = Shape(like); y = Reshape(x, s, allowzero=1)";
  EXPECT_EQ(InOpset(14, 13, "x: f32[N,6]; y = Reshape(x, [-1,2], allowzero=1)"), "y = Reshape(x, [-1,2])");
  EXPECT_THAT(InOpset(14, 13, absl::StrCat("x: f32[6,N]; like: f32[N,2,3];", kReshape)),
              AllOf(Converts(), Not(HasSubstr("Tile"))));
  EXPECT_THAT(InOpset(14, 13, absl::StrCat("x: f32[0,N]; like: f32[N,4,0];", kReshape)), HasSubstr("Expand"));
  for (const int to : {9, 13}) {
    EXPECT_THAT(InOpset(14, to, absl::StrCat("x: f32[N,M,2]; like: f32[2,N,M];", kReshape)), HasSubstr("Tile"));
  }
}

TEST(Opsets, NamesEachNodeInTheWay) {
  EXPECT_THAT(
      InOpset(19, 9, "x: f32[3]; a = Round(x); y = Pad(a, [1,1], mode=\"wrap\")"),
      AllOf(IsRefused("node 0 (Round): opset 9 has no Round"), IsRefused("node 1 (Pad): Pad has no mode \"wrap\"")));
  EXPECT_THAT(InOpset(14, 13, "x: i8[3]; y = Add(x, x)"), IsRefused("Add takes no int8 in opset 13"));
  EXPECT_THAT(InOpset(13, 9, "x: f32[3]; e: i64[1]; y = Slice(x, [0], e)"), IsRefused("takes attributes"));
  EXPECT_THAT(InOpset(13, 11, "x: f32[3]; y = ArgMax(x, select_last_index=1)"), IsRefused("select_last_index"));
  EXPECT_THAT(InOpset(13, 10, "x: f32[2,2]; y = QuantizeLinear(x, [1.0,2.0])"), IsRefused("each channel"));
  EXPECT_THAT(InOpset(13, 10, "x: f32[1,1,2,2]; y = Resize(x, _, [1.0,1.0,2.0,2.0], mode=\"linear\")"),
              IsRefused("asymmetric"));
  EXPECT_THAT(InOpset(10, 11, "x: f32[1,1,4,4]; y = Resize(x, [1.0,1.0,0.5,0.5])"), IsRefused("below 1"));
  EXPECT_THAT(InOpset(13, 17, "x: f32[3]; y = Blur(x)"), IsRefused("no such operator"));
}

// The operator of another domain may have effects, so the dead node that it reads is converted too.
TEST(Opsets, RefusesADeadNodeThatCannotRun) {
  const auto dead = [](absl::string_view node) {
    return InOpset(13, 10, absl::StrCat("x: f32[1,4,2,2]; d = ", node, "; z = custom.Op(d); y = Relu(x); return y"));
  };
  EXPECT_THAT(dead("DepthToSpace(x, blocksize=0, mode=\"CRD\")"), IsRefused("blocksize must be positive"));
  EXPECT_THAT(dead("ConvTranspose(x, [1.0], auto_pad=\"SAME_UPPER\")"), IsRefused("needs rank 4"));
}

TEST(Opsets, TakesTheLowestIrVersion) {
  Model model = ParseModel("opset 21; x: f32[3]; y = Relu(x)");
  model.ir_version = 10;
  EXPECT_EQ(ConvertOpset(model, *Infer(model), 13)->ir_version, 7);
  EXPECT_EQ(ConvertOpset(model, *Infer(model), 23)->ir_version, 11);
}

}  // namespace
}  // namespace untwist::internal
