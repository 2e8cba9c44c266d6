// The operators that move data: their shapes, values and signatures.
#include <string>

#include "absl/strings/str_join.h"
#include "bench/graphs/text_graph.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/infer.h"
#include "ir/ops/op.h"
#include "ir/run.h"
#include "tests/support/signature_check.h"

namespace untwist::internal {
namespace {

using ::testing::HasSubstr;

struct MovingCase {
  const char* graph;
  const char* expected;
};

// The shape of y and its symbolic contents, or the error. A size that is born at y reads "y.0".
std::string InferredOutputs(absl::string_view text) {
  const absl::StatusOr<Inference> inference = Infer(ParseModel(text));
  if (!inference.ok()) return std::string(inference.status().message());
  const Value& y = inference->values.at("y");
  return (y.shape ? ToString(*y.shape) : "unranked") + (y.symbolic ? "=" + ToString(*y.symbolic) : "");
}

// The shape and elements of the last output, given m = [[1,2,3],[4,5,6]] and v = [1,2,3,4].
std::string Computed(absl::string_view text) {
  const Model model = ParseModel("m: f32[2,3] = [1,2,3,4,5,6]; v: f32[4] = [1,2,3,4]; " + std::string(text));
  const absl::StatusOr<Tensors> outputs = RunModel(model, {});
  if (!outputs.ok()) return absl::IsUnimplemented(outputs.status()) ? "unsupported" : "invalid";
  const Tensor& y = outputs->back();
  return ToString(ToShape(y.dims())) + " " +
         (y.type() == DataType::kString ? absl::StrJoin(y.strings(), ",") : absl::StrJoin(y.To<double>(), ","));
}

TEST(MovingOps, InferSymbolicShapes) {
  const MovingCase cases[] = {
      {"x: f32[N,6]; y = Reshape(x, [0,2,-1])", "[N,2,3]"},
      {"x: f32[N,3]; y = Reshape(x, [-1,2])", "[div(N,2)+N,2]"},
      {"x: f32; y = Reshape(x, [0,2,-1])", "[y.0,2,y.2]"},
      {"x: f32[6]; t: i64[2]; y = Reshape(x, t)", "[y.0,y.1]"},
      {"x: f32[N,3,M]; y = Flatten(x, axis=-1)", "[3*N,M]"},
      {"x: f32[1,3,1]; y = Squeeze(x)", "[3]"},
      {"x: f32[1,N]; y = Squeeze(x)", "unranked"},
      {"opset 11; x: f32[N,3]; y = Unsqueeze(x, axes=[-1,0])", "[1,N,3,1]"},
      {"x: f32; y = Transpose(x, perm=[1,0])", "[y.0,y.1]"},
      {"x: f32[N,8,H,3]; y = DepthToSpace(x, blocksize=2)", "[N,2,2*H,6]"},
      {"a: f32[N,M]; b: f32[4,2]; y = Concat(a, b, axis=1)", "[4,M+2]"},
      {"opset 18; x: f32[7]; a, b, y = Split(x, num_outputs=3)", "[1]"},
      {"opset 18; x: f32[6]; a, b, c, y = Split(x, num_outputs=4)", "[y.0]"},
      {"x: f32[N]; y = Slice(x, [0], [9223372036854775807])", "[N]"},
      {"x: f32[N]; y = Slice(x, [0], [4])", "[min(N,4)]"},
      {"x: f32[5]; y = Slice(x, [3], [9223372036854775807], [0], [-1])", "[y.0]"},
      {"x: f32[N,3]; y = Pad(x, [1,0,2,-1])", "[N+3,2]"},
      {"x: f32[2,5,3]; i: i64[N,4]; y = Gather(x, i, axis=1)", "[2,N,4,3]"},
      {"x: f32[N,3]; y = Tile(x, [2,1])", "[2*N,3]"},
      {"x: f32[N,1]; y = Expand(x, [2,1,3])", "[2,N,3]"},
      {"x: f32[N,M,K]; y = Resize(x, _, [2.0,0.5,0.3])", "[2*N,div(M,2),y.2]"},
      {"x: f32[N]; n = Size(x); y = Range(0, n, 1)", "[N]"},
      {"x: f32[N,3]; y = NonZero(x)", "[2,y.1]"},
      {"x: f32[N,3,M]; y = Shape(x, start=-2)", "[2]=[3,M]"},
      {"x: f32[N,M]; s = Shape(x); m = Gather(s, 1); u = Unsqueeze(m, [0]); y = Concat([7], u, axis=0)", "[2]=[7,M]"},
      {"x: f32[N,M]; s = Shape(x); t = Tile(s, [2]); y = Slice(t, [1], [3])", "[2]=[M,N]"},
  };
  for (const MovingCase& test : cases) EXPECT_EQ(InferredOutputs(test.graph), test.expected) << test.graph;
}

// A target of 0 copies the input's size, so a symbol stands for itself only where that makes no difference.
TEST(MovingOps, ReshapeTrustsASymbolOnlyIfZeroIsHarmless) {
  const std::string sizes = "s = Shape(x, end=2); n = Gather(s, [0]); m = Gather(s, [1]); ";
  const MovingCase cases[] = {
      {"x: f32[N,M,6]; t = Concat(s, [2,3], axis=0); y = Reshape(x, t)", "[N,M,2,3]"},
      {"x: f32[N,M]; t = Concat(m, n, axis=0); y = Reshape(x, t)", "[y.0,y.1]"},
      {"x: f32[N,M]; t = Concat(m, n, axis=0); y = Reshape(x, t, allowzero=1)", "[M,N]"},
      {"x: f32[6,N]; t = Concat(m, [6], axis=0); y = Reshape(x, t)", "[N,6]"},
      {"x: f32[6,N]; t = Concat(m, [-1], axis=0); y = Reshape(x, t)", "[y.0,y.1]"},
      {"x: f32[N,M]; t = Concat(m, n, axis=0); y = Reshape(x, t); w = Reshape(x, [0,0,-1]); return y, w", "[M,N]"},
      {"x: f32[N,M]; t = Concat(m, n, axis=0); y = Reshape(x, t); w = Reshape(x, [0,0,-1]); return y", "[y.0,y.1]"},
  };
  for (const MovingCase& test : cases) EXPECT_EQ(InferredOutputs(sizes + test.graph), test.expected) << test.graph;
}

TEST(MovingOps, ExplainWhyANodeCannotRun) {
  const MovingCase cases[] = {
      {"x: f32[2,3,5]; y = Transpose(x, perm=[0,2,2])", "node 0 (Transpose): perm [0,2,2] repeats axis 2"},
      {"x: f32[2,3]; y = Reshape(x, [4,-1])", "cannot reshape [2,3] to [4,-1]"},
      {"x: f32[2,3]; y = Reshape(x, [-1,-1])", "more than one -1"},
      {"x: f32[2,3]; y = Reshape(x)", "input 1 is missing"},
      {"x: f32[2,3]; y = Squeeze(x, [1])", "axis 1 of [2,3] is not of size 1"},
      {"a: f32[2,3]; b: f32[3,3]; y = Concat(a, b, axis=1)", "cannot join [2,3] and [3,3] along axis 1"},
      {"x: f32[5]; a, y = Split(x, [2,2])", "does not add up to 5"},
      {"x: f32[5]; y = Slice(x, [0], [1], [0], [0])", "has a 0"},
      {"x: f32[5]; y = Gather(x, 0, axis=1)", "axis 1 is out of range for rank 1"},
      {"y = ConstantOfShape([4000000000,4000000000])", "too many elements"},
  };
  for (const MovingCase& test : cases) EXPECT_THAT(InferredOutputs(test.graph), HasSubstr(test.expected));
}

TEST(MovingOps, Evaluate) {
  const MovingCase cases[] = {
      {"y = Transpose(m)", "[3,2] 1,4,2,5,3,6"},
      {"q: i4[2,3] = [1,-2,3,-4,5,-6]; y = Transpose(q)", "[3,2] 1,-4,-2,5,3,-6"},
      {"q: u2[3] = [1,2,3]; y = Concat(q, q, axis=0)", "[6] 1,2,3,1,2,3"},
      {"s: string[2] = [a,b]; y = Tile(s, [2])", "[4] a,b,a,b"},
      {"s: string[2] = [a,b]; y = Pad(s, [0,1])", "[3] a,b,"},
      {"x: f32[1,8,1,1] = [0,1,2,3,4,5,6,7]; y = DepthToSpace(x, blocksize=2)", "[1,2,2,2] 0,2,4,6,1,3,5,7"},
      {"x: f32[1,2,2,2] = [0,2,4,6,1,3,5,7]; y = SpaceToDepth(x, blocksize=2)", "[1,8,1,1] 0,1,2,3,4,5,6,7"},
      {"y = Concat(m, m, axis=1)", "[2,6] 1,2,3,1,2,3,4,5,6,4,5,6"},
      {"a, y = Split(m, [1,2], axis=1)", "[2,2] 2,3,5,6"},
      {"y = Slice(m, [-1], [-9223372036854775808], [1], [-2])", "[2,2] 3,1,6,4"},
      {"y = Slice(m, [2], [1], [1])", "[2,0] "},
      {"y = Pad(v, [1,-1], 9.0)", "[4] 9,1,2,3"},
      {"y = Pad(v, [2,1], mode=\"reflect\")", "[7] 3,2,1,2,3,4,3"},
      {"y = Pad(v, [2,1], mode=\"edge\")", "[7] 1,1,1,2,3,4,4"},
      {"opset 19; y = Pad(v, [2,1], mode=\"wrap\")", "[7] 3,4,1,2,3,4,1"},
      {"y = Pad(v, [4,0], mode=\"reflect\")", "unsupported"},
      {"y = Gather(m, [-1,0], axis=1)", "[2,2] 3,1,6,4"},
      {"y = Gather(m, [2])", "invalid"},
      {"y = Expand(v, [2,1])", "[2,4] 1,2,3,4,1,2,3,4"},
      {"y = ConstantOfShape([2])", "[2] 0,0"},
      {"y = Constant(value_floats=[0.5,2.0])", "[2] 0.5,2"},
      {"y = Range(10, 3, -3)", "[3] 10,7,4"},
      {"y = Range(1.0, 2.0, 0.25)", "[4] 1,1.25,1.5,1.75"},
      {"y = Resize(v, _, [2.0])", "[8] 1,1,2,2,3,3,4,4"},
      {"y = Resize(v, _, _, [2], mode=\"linear\")", "[2] 1.5,3.5"},
      {"opset 7; y = Upsample(m, scales=[2.0,1.0])", "[4,3] 1,2,3,1,2,3,4,5,6,4,5,6"},
      {"y = CumSum(m, 1, exclusive=1, reverse=1)", "[2,3] 5,3,0,11,6,0"},
      {"y = Trilu(m, 1)", "[2,3] 0,2,3,0,0,6"},
      {"i: i64[2,1] = [2,0]; y = GatherElements(m, i, axis=1)", "[2,1] 3,4"},
      {"i: i64[2,1] = [2,-2]; y = GatherND(m, i, batch_dims=1)", "[2] 3,5"},
      {"i: i64[2,1] = [3,0]; y = ScatterND(v, i, [8.0,9.0])", "[4] 9,2,3,8"},
      {"y = ScatterElements(v, [1,1], [8.0,9.0], reduction=\"add\")", "[4] 1,19,3,4"},
      {"y = ScatterElements(v, [1,1], [8.0,9.0])", "unsupported"},
      {"y = OneHot([1,-1,5], 3, [0.0,7.0])", "[3,3] 0,7,0,0,0,7,0,0,0"},
      {"y = EyeLike(m, k=1)", "[2,3] 0,1,0,0,0,1"},
      {"x: i32[2,2] = [0,1,1,0]; y = NonZero(x)", "[2,2] 0,1,1,0"},
      {"c: bool[3] = [1,0,1]; y = Compress(m, c, axis=1)", "[2,2] 1,3,4,6"},
      {"a, y = TopK([3,9,3,1], [3])", "[3] 1,0,2"},
      {"y = ReverseSequence(m, [2,3], batch_axis=0, time_axis=1)", "[2,3] 2,1,3,6,5,4"},
      {"opset 18; x: f32[1,1,1] = [1]; e: i64[0] = []; y = Col2Im(x, e, e)", "invalid"},
      {"y = Transpose(m, novel=1)", "unsupported"},
      {"y = Identity(m, m)", "unsupported"},
      {"opset 13; y = Squeeze(m, axes=[0])", "unsupported"},
  };
  for (const MovingCase& test : cases) EXPECT_EQ(Computed(test.graph), test.expected) << test.graph;
}

std::optional<Layout> Rearrangement(absl::string_view text) {
  const Model model = ParseModel(text);
  const Inference inference = *Infer(model);
  const Node& node = model.graph.nodes.back();
  std::vector<const Value*> inputs;
  for (const std::string& name : node.inputs) inputs.push_back(&inference.values.at(name));
  return FindOp(node, model.opset())->rearrange({node, model.opset(), inputs}, inference.values.at("y"));
}

TEST(MovingOps, RearrangeOnlyWhereTheCountIsProved) {
  EXPECT_EQ(Rearrangement("x: f32[N,6]; y = Reshape(x, [-1,3])"), Layout());
  EXPECT_EQ(Rearrangement("x: f32[2,3,5]; y = Transpose(x, perm=[1,2,0])"), Layout::Transposing({2, 15}, {1, 0}));
  EXPECT_EQ(Rearrangement("x: f32[1,12,1,5]; y = DepthToSpace(x, blocksize=2, mode=\"CRD\")"),
            Layout::Transposing({6, 2, 5}, {0, 2, 1}));
  EXPECT_EQ(Rearrangement("x: f32[N,3]; y = Reshape(x, [-1,2])"), std::nullopt);
  EXPECT_EQ(Rearrangement("x: f32[N,3]; y = Squeeze(x, [0])"), std::nullopt);
  EXPECT_EQ(Rearrangement("x: f32[1,1,H,2]; y = SpaceToDepth(x, blocksize=2)"), std::nullopt);
}

TEST(MovingOps, SignaturesHoldInEveryLayout) {
  for (const char* graph : {
           "a: f32[2,4,3]; b: f32[2,6,3]; y = Concat(a, b, a, axis=1)",
           "a: f32[N,M,3]; b: f32[N,1,3]; y = Concat(a, b, axis=-2)",
           "x: f32[2,12,3]; a, y = Split(x, [4,8], axis=1)",
           "opset 11; x: f32[N,6,2]; a, b, y = Split(x, axis=1)",
           "opset 18; x: f32[3,7,2]; a, y = Split(x, axis=1, num_outputs=2)",
           "x: f32[6,3,8]; y = Slice(x, [2,-4], [6,100], [0,2])",
           "opset 9; x: f32[6,3,8]; y = Slice(x, starts=[2], ends=[4])",
           "x: f32[N,3,8]; y = Slice(x, [1,7], [100,0], [0,2], [1,-2])",
           "x: f32[4,6]; y = Slice(x, [0], [4])",
           "z: f32[N]; n = Shape(z); x: f32[2,8,3]; y = Slice(x, [0], n, [1])",
           "x: f32[2,4,6]; y = Pad(x, [0,2,0,0,4,3], 1.5)",
           "opset 10; x: f32[N,4,6]; y = Pad(x, pads=[0,2,-1,0,2,0], value=1.5)",
           "opset 18; x: f32[2,4,6]; y = Pad(x, [2,2], _, [1], mode=\"reflect\")",
           "x: f32[4,6]; y = Pad(x, [0,0,0,0], 1.5)",
           "x: f32[4,5,6]; i: i64[2,3] = [0,4,-1,2,2,1]; y = Gather(x, i, axis=1)",
           "x: f32[4,5,N]; y = Gather(x, 3, axis=1)",
           "x: f32[4,5,6]; y = Gather(x, [3], axis=-1)",
           "x: f32[4,3,1,N]; y = Tile(x, [1,2,3,1])",
           "x: f32[N,1,6]; y = Expand(x, [2,1,4,6])",
           "z: f32[N]; n = Shape(z); x: f32[2,3,1]; y = Expand(x, n)",
           "y = ConstantOfShape([4,3,2])",
           "x: f32[N,3,2,4]; y = Resize(x, _, [1.0,1.0,2.0,0.5])",
           "opset 11; e: f32[0] = []; x: f32[1,3,2,4]; y = Resize(x, e, e, [1,3,4,8])",
           "opset 18; x: f32[1,3,2,4]; y = Resize(x, _, _, [8,6], axes=[3,2], mode=\"linear\")",
           "x: f32[2,4,6]; y = CumSum(x, -2, reverse=1)",
           "x: f32[6,3,4]; y = Trilu(x, 1)",
       }) {
    const absl::StatusOr<int> checked = CheckSignature(graph);
    EXPECT_GT(checked.value_or(0), 0) << graph << "\n" << checked.status();
  }
}

TEST(MovingOps, DeclineSignaturesThatAreNotProved) {
  for (const char* graph : {
           "a: f32[N,2]; b: f32[M,3]; y = Concat(a, b, axis=1)",
           "x: f32[4,6]; e: i64[1]; y = Slice(x, [0], e)",
           "x: f32[1,6]; t: i64[2]; y = Expand(x, t)",
           "t: i64[2]; y = ConstantOfShape(t)",
           "x: f32[1,3,4,4]; y = Resize(x, _, [1.0,1.0,2.0,2.0], mode=\"cubic\")",
       }) {
    EXPECT_EQ(CheckSignature(graph).status().message(), "the node has no signature") << graph;
  }
}

}  // namespace
}  // namespace untwist::internal
