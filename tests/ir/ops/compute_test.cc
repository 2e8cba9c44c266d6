// The shapes and values of the operators that compute.
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/graphs/text_graph.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/infer.h"
#include "ir/ops/op.h"
#include "ir/run.h"

namespace untwist::internal {
namespace {

using ::testing::HasSubstr;
using ::testing::NanSensitiveDoubleNear;
using ::testing::Pointwise;

struct Case {
  const char* graph;
  const char* expected;
};

// Each graph's first output is the tensor `expected`, written as a constant.
void ExpectValues(const std::vector<Case>& cases) {
  for (const Case& test : cases) {
    SCOPED_TRACE(test.graph);
    const absl::StatusOr<Tensors> outputs = RunModel(ParseModel(test.graph), {});
    ASSERT_TRUE(outputs.ok()) << outputs.status();
    const Tensor& actual = outputs->front();
    const Tensor expected = ParseModel(absl::StrCat("c: ", test.expected, "; return c")).graph.constants[0].tensor;
    EXPECT_EQ(actual.type(), expected.type());
    EXPECT_EQ(actual.dims(), expected.dims());
    if (IsFloat(actual.type())) {
      EXPECT_THAT(actual.To<double>(), Pointwise(NanSensitiveDoubleNear(1e-4), expected.To<double>()));
    } else {
      EXPECT_EQ(actual.To<int64_t>(), expected.To<int64_t>());
    }
  }
}

// What the row of the last node says of its first output: "float32[N,3]", and " = [N,?]" if it has contents. Sizes that
// it cannot tell show as "?".
std::string Inferred(absl::string_view text) {
  Model model = ParseModel(text);
  const Node node = model.graph.nodes.back();
  const absl::StatusOr<Inference> inference = Infer(model);
  if (!inference.ok()) return std::string(inference.status().message());
  const Op* op = FindOp(node, model.opset());
  if (op == nullptr) return "unknown";
  std::vector<const Value*> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(name.empty() ? nullptr : &inference->values.at(name));
  const Value value = op->infer({node, model.opset(), inputs})->front();
  const std::optional<Shape> contents = value.tensor ? ToShape(value.tensor->To<int64_t>()) : value.symbolic;
  return absl::StrCat(NameOf(value.type), value.shape ? ToString(*value.shape) : "",
                      contents ? " = " + ToString(*contents) : "");
}

TEST(Compute, EvaluatesElementwise) {
  ExpectValues({
      {"y = Relu([-1.0, 2.0])", "f32[2] = [0, 2]"},
      {"y = Round([0.5, 1.5, -2.5])", "f32[3] = [0, 2, -2]"},
      {"y = LeakyRelu([-2.0, 3.0], alpha=0.25)", "f32[2] = [-0.5, 3]"},
      {"y = Softplus([1000.0, 0.0])", "f32[2] = [1000, 0.693147]"},
      {"opset 20; y = Gelu([1.0])", "f32[1] = [0.841345]"},
      {"opset 20; y = Gelu([1.0], approximate=\"tanh\")", "f32[1] = [0.841192]"},
      {"x: f32[3] = [inf, -inf, 1]; y = IsInf(x, detect_negative=0)", "bool[3] = [1, 0, 0]"},
      {"a: f32[2,1] = [1, 2]; y = Sub(a, [10.0, 20.0])", "f32[2,2] = [-9, -19, -8, -18]"},
      {"y = Mean([1.0, 2.0], 2.0, [6.0, 8.0])", "f32[2] = [3, 4]"},
      {"a: f32[2] = [nan, 1]; b: f32[2] = [1, nan]; y = Max(a, b)", "f32[2] = [nan, nan]"},
      {"y = PRelu([-2.0, 2.0], 0.25)", "f32[2] = [-0.5, 2]"},
      {"y = Pow([2.0, 3.0], 2)", "f32[2] = [4, 9]"},
      {"c: bool[2,1] = [1, 0]; y = Where(c, [1.0, 2.0], 7.0)", "f32[2,2] = [1, 2, 7, 7]"},
      {"y = Clip([-5.0, 5.0], _, 1.0)", "f32[2] = [-5, 1]"},
      {"y = Clip([-5.0, 5.0], 2.0, 1.0)", "f32[2] = [1, 1]"},
      {"opset 9; y = Clip([-5.0, 5.0], min=0.0)", "f32[2] = [0, 5]"},
      {"y = Dropout([1.0, 2.0], 0.5)", "f32[2] = [1, 2]"},
  });
}

TEST(Compute, IsExactInIntegers) {
  ExpectValues({
      {"a: i8[2] = [100, -128]; y = Add(a, a)", "i8[2] = [-56, 0]"},
      {"y = Mul([4294967297], [4294967297])", "i64[1] = [8589934593]"},
      {"y = Div([-7, 7], [2, -2])", "i64[2] = [-3, -3]"},
      {"y = Mod([-7, 7], [3, -3])", "i64[2] = [2, -2]"},
      {"y = Mod([-7, 7], [3, -3], fmod=1)", "i64[2] = [-1, 1]"},
      {"a = Cast([-1], to=13); b: u64[1] = [1]; y = Greater(a, b)", "bool[1] = [1]"},
      {"a: u8[1] = [129]; b: u8[1] = [1]; y = BitShift(a, b, direction=\"LEFT\")", "u8[1] = [2]"},
      {"y = Cast([200, -129], to=3)", "i8[2] = [-56, 127]"},
      {"y = Cast([-1.9, 1.9], to=6)", "i32[2] = [-1, 1]"},
      {"y = CastLike([1, 2], 0.5)", "f32[2] = [1, 2]"},
      {"opset 19; a = Cast([1000.0], to=17); y = Cast(a, to=1)", "f32[1] = [448]"},
      {"y = MatMul([4294967297, 1], [3, 2])", "i64[] = [12884901893]"},
  });
}

TEST(Compute, Quantizes) {
  ExpectValues({
      {"z: i8[] = [1]; y = QuantizeLinear([1.0, 3.0, 999.0, -999.0], 2.0, z)", "i8[4] = [1, 3, 127, -128]"},
      {"q: u8[2,2] = [1, 2, 3, 4]; z: u8[2] = [1, 0]; y = DequantizeLinear(q, [2.0, 10.0], z, axis=0)",
       "f32[2,2] = [0, 2, 30, 40]"},
      {"opset 21; q: i8[2,3] = [1, 1, 1, 1, 1, 1]; s: f32[2,2] = [1, 2, 3, 4]; y = DequantizeLinear(q, s, "
       "block_size=2)",
       "f32[2,3] = [1, 1, 2, 3, 3, 4]"},
      {"y, s, z = DynamicQuantizeLinear([-10.0, 0.0, 500.0])", "u8[3] = [0, 5, 255]"},
  });
}

TEST(Compute, EvaluatesAlongAxes) {
  ExpectValues({
      {"x: f32[2,3] = [1, 2, 3, 4, 5, 6]; y = ReduceSum(x, [0], keepdims=0)", "f32[3] = [5, 7, 9]"},
      {"x: f32[2,3] = [1, 2, 3, 4, 5, 6]; y = ReduceMean(x, axes=[-1])", "f32[2,1] = [2, 5]"},
      {"y = ReduceSum([1.0, 2.0], noop_with_empty_axes=1)", "f32[2] = [1, 2]"},
      {"y = ReduceLogSumExp([1000.0, 1000.0])", "f32[1] = [1000.693147]"},
      {"y = ReduceMax([-3, -2])", "i64[1] = [-2]"},
      {"y = ArgMax([1, 5, 5], select_last_index=1)", "i64[1] = [2]"},
      {"y = ArgMin([2.0, 1.0, 1.0], keepdims=0)", "i64[] = [1]"},
      {"x: f32[1,2,2] = [0, 0, 0, 0]; y = Softmax(x, axis=1)", "f32[1,2,2] = [0.5, 0.5, 0.5, 0.5]"},
      {"opset 11; x: f32[1,2,2] = [0, 0, 0, 0]; y = Softmax(x)", "f32[1,2,2] = [0.25, 0.25, 0.25, 0.25]"},
      {"y = Hardmax([1.0, 3.0, 3.0])", "f32[3] = [0, 1, 0]"},
      {"y = LayerNormalization([1.0, 5.0], [2.0, 3.0], [10.0, 20.0])", "f32[2] = [8, 23]"},
      {"opset 23; y = RMSNormalization([1.0, 7.0], [5.0, 10.0])", "f32[2] = [1, 14]"},
      {"x: f32[1,1,2] = [3, 7]; y = BatchNormalization(x, [4.0], [1.0], [3.0], [4.0])", "f32[1,1,2] = [1, 9]"},
      {"x: f32[1,2,2] = [0, 4, 9, 1]; y = InstanceNormalization(x, [1.0, 2.0], [0.0, 1.0])",
       "f32[1,2,2] = [-1, 1, 3, -1]"},
      {"y = LpNormalization([3.0, 4.0])", "f32[2] = [0.6, 0.8]"},
  });
}

TEST(Compute, EvaluatesProductsAndWindows) {
  ExpectValues({
      {"a: f32[2,1,2] = [1, 2, 3, 4]; b: f32[2,2] = [1, 10, 100, 1000]; y = MatMul(a, b)",
       "f32[2,1,2] = [201, 2010, 403, 4030]"},
      {"a: f32[2,1] = [1, 2]; b: f32[2,2] = [1, 10, 100, 1000]; y = Gemm(a, b, [1.0, 2.0], transA=1, transB=1, "
       "alpha=2.0, beta=3.0)",
       "f32[1,2] = [45, 4206]"},
      {"a: f32[2,2] = [1, 2, 3, 4]; y = Einsum(a, equation=\"i...->...\")", "f32[2] = [4, 6]"},
      {"x: f32[1,2,3] = [1, 2, 3, 4, 5, 6]; w: f32[2,1,2] = [1, 10, 1, -1]; y = Conv(x, w, [0.0, 100.0], group=2, "
       "pads=[1,0], strides=[2])",
       "f32[1,2,2] = [10, 32, 96, 99]"},
      {"x: f32[1,1,2] = [1, 2]; w: f32[1,1,3] = [1, 10, 100]; y = ConvTranspose(x, w, strides=[2])",
       "f32[1,1,5] = [1, 10, 102, 20, 200]"},
      {"x: f32[1,1,3] = [1, 5, 2]; y = MaxPool(x, kernel_shape=[2], strides=[2], ceil_mode=1)", "f32[1,1,2] = [5, 2]"},
      {"x: f32[1,1,2] = [2, 4]; y = AveragePool(x, kernel_shape=[2], auto_pad=\"SAME_LOWER\")", "f32[1,1,2] = [2, 3]"},
      {"x: f32[1,1,2] = [2, 4]; y = AveragePool(x, kernel_shape=[2], pads=[1,0], count_include_pad=1)",
       "f32[1,1,2] = [1, 3]"},
      {"x: f32[1,2,1,2] = [1, 3, 5, 9]; y = GlobalAveragePool(x)", "f32[1,2,1,1] = [2, 7]"},
  });
}

// In this test and the next four, the values are those of ONNX Runtime.
TEST(Compute, EvaluatesRecurrences) {
  ExpectValues({
      {"x: f32[2,1,1] = [1, -2]; w: f32[2,1,1] = [0.5, -0.3]; r: f32[2,1,1] = [0.7, 0.2]; y = RNN(x, w, r, "
       "hidden_size=1, direction=\"bidirectional\")",
       "f32[2,2,1,1] = [0.46212, -0.19024, -0.58925, 0.53705]"},
      {"x: f32[2,1,1] = [1, -2]; w: f32[1,3,1] = [0.5, -0.3, 0.8]; r: f32[1,3,1] = [0.7, 0.2, -0.6]; b: f32[1,6] = "
       "[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]; y = GRU(x, w, r, b, hidden_size=1)",
       "f32[2,1,1,1] = [0.25157, -0.2861]"},
      {"x: f32[2,1,1] = [1, -2]; w: f32[1,3,1] = [0.5, -0.3, 0.8]; r: f32[1,3,1] = [0.7, 0.2, -0.6]; b: f32[1,6] = "
       "[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]; y = GRU(x, w, r, b, hidden_size=1, linear_before_reset=1, "
       "direction=\"reverse\")",
       "f32[2,1,1,1] = [0.021669, -0.42307]"},
      {"x: f32[2,1,1] = [1, -2]; w: f32[1,4,1] = [0.5, -0.3, 0.8, 0.9]; r: f32[1,4,1] = [0.7, 0.2, -0.6, 0.4]; p: "
       "f32[1,3] = [0.3, -0.5, 0.9]; c: f32[1,1,1] = [2]; y = LSTM(x, w, r, _, _, _, c, p, hidden_size=1)",
       "f32[2,1,1,1] = [0.17951, 0.41063]"},
      {"x: f32[2,2,1] = [1, -2, 3, 4]; w: f32[1,1,1] = [0.5]; n: i32[2] = [1, 2]; y = RNN(x, w, w, _, n, "
       "hidden_size=1, direction=\"reverse\")",
       "f32[2,1,2,1] = [0.46212, -0.47614, 0, 0.96403]"},
  });
}

TEST(Compute, EvaluatesAttention) {
  ExpectValues({
      {"opset 23; q: f32[1,2,4] = [1, 0, 0, 1, 2, 1, -1, 0]; k: f32[1,2,2] = [1, 2, -1, 0.5]; y = Attention(q, k, k, "
       "q_num_heads=2, kv_num_heads=1, is_causal=1)",
       "f32[1,2,4] = [1, 2, 1, 2, 0.95989, 1.9699, -0.60886, 0.79336]"},
      {"opset 23; q: f32[1,1,2,1] = [1, -2]; m: bool[2,2] = [0, 1, 1, 1]; y = Attention(q, q, q, m, scale=0.25)",
       "f32[1,1,2,1] = [-2, -1.4527]"},
      {"opset 23; x: f32[1,1,1,4] = [1, 2, 3, 4]; c: f32[1,1,2] = [0.6, 0]; s: f32[1,1,2] = [0.8, 1]; y = "
       "RotaryEmbedding(x, c, s)",
       "f32[1,1,1,4] = [-1.8, -4, 2.6, 2]"},
      {"opset 23; x: f32[1,1,1,4] = [1, 2, 3, 4]; c: f32[1,1,2] = [0.6, 0]; s: f32[1,1,2] = [0.8, 1]; y = "
       "RotaryEmbedding(x, c, s, interleaved=1)",
       "f32[1,1,1,4] = [-1, 2, -4, 3]"},
  });
}

TEST(Compute, EvaluatesFourierTransforms) {
  ExpectValues({
      {"x: f32[1,3,1] = [1, 2, 4]; y = DFT(x)", "f32[1,3,2] = [7, -1.4603e-06, -2, 1.7321, -2, -1.7321]"},
      {"x: f32[1,2,2] = [1, 2, 4, -1]; y = DFT(x, 4, inverse=1)",
       "f32[1,4,2] = [1.25, 0.25, 0.5, 1.5, -0.75, 0.75, 1.4901e-08, -0.5]"},
      {"x: f32[1,6,1] = [1, 2, 4, -1, 0, 3]; y = STFT(x, 2, [0.5, 1.0, 1.0, 0.25])",
       "f32[1,2,3,2] = [6.25, 0, -3.5, -2.25, 2.75, 1.5299e-07, 1.75, 0, 2, 1.75, 2.25, -2.1856e-08]"},
  });
}

TEST(Compute, EvaluatesIntegerProducts) {
  ExpectValues({
      {"a: u8[1,2] = [3, 200]; b: u8[2,2] = [1, 2, 30, 4]; z: u8[] = [5]; c: u8[2] = [1, 7]; y = MatMulInteger(a, b, "
       "z, c)",
       "i32[1,2] = [5655, -575]"},
      {"x: u8[1,1,1,3] = [3, 200, 9]; w: u8[1,1,1,2] = [1, 2]; z: u8[] = [5]; y = ConvInteger(x, w, z, pads=[0,1,0,0])",
       "i32[1,1,1,3] = [-4, 388, 203]"},
      {"x: u8[1,1,1,2] = [3, 200]; w: u8[2,1,1,1] = [7, 90]; z: u8[] = [5]; b: i32[2] = [100, 300]; y = QLinearConv(x, "
       "0.5, z, w, [0.1, 0.3], z, 0.7, z, b)",
       "u8[1,2,1,2] = [12, 40, 33, 255]"},
  });
}

TEST(Compute, EvaluatesCubicsStatisticsAndContractions) {
  ExpectValues({
      {"x: f32[1,1,1,3] = [1, 4, 2]; y = Resize(x, _, [1.0, 1.0, 1.0, 2.0], mode=\"cubic\")",
       "f32[1,1,1,6] = [0.68359, 1.75, 3.5312, 3.8633, 2.5586, 1.7891]"},
      {"x: f32[1,1,1,3] = [1, 4, 2]; y = Resize(x, _, [1.0, 1.0, 1.0, 2.0], mode=\"cubic\", exclude_outside=1, "
       "cubic_coeff_a=-0.5)",
       "f32[1,1,1,6] = [0.73529, 1.6131, 3.4733, 3.7634, 2.4453, 1.8235]"},
      {"x: f32[2,2] = [1, 3, 0, 8]; y, m, d = LayerNormalization(x, [1.0, 1.0]); z = Add(m, d)",
       "f32[2,1] = [3, 4.25]"},
  });
  Model model = ParseModel("a: f32[2,3] = [1, 2, 3, 4, 5, 6]; b: f32[2,2] = [1, -1, 2, 0]; y = Einsum(a, b)");
  model.graph.nodes[0].Set("equation", std::string("bi,jb->ji"));
  EXPECT_EQ(RunModel(model, {})->at(0), Tensor::From(DataType::kFloat32, {2, 3}, Ints{-3, -3, -3, 2, 4, 6}));
}

TEST(Compute, DoesNotFoldWhatIsUndefined) {
  for (const char* graph : {
           "y = Div([1], [0])",
           "a: i32[1] = [-2147483648]; b: i32[1] = [-1]; y = Div(a, b)",
           "y = Pow([3], [39])",
           "a: u8[1] = [8]; y = BitShift(a, a, direction=\"RIGHT\")",
           "y = Cast([256.0], to=2)",
           "x: f32[1] = [nan]; y = Cast(x, to=7)",
           "y = Cast([1.0], to=8)",
           "x: f32[2] = [1, nan]; y = ReduceMax(x)",
           "x: f32[1] = [nan]; y = Erf(x)",
           "x: f32[1,1,1] = [1]; y = AveragePool(x, kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1)",
           "t: bool[] = [1]; y = Dropout([1.0], 0.5, t)",
           "y = RandomUniform(shape=[2])",
       }) {
    EXPECT_TRUE(absl::IsUnimplemented(RunModel(ParseModel(graph), {}).status())) << graph;
  }
}

TEST(Compute, InfersShapes) {
  for (const Case& test : std::vector<Case>{
           {"a: f32[N,1,3]; b: f32[M,1]; y = Less(a, b)", "bool[N,M,3]"},
           {"a = custom.Op(); b: f32[3]; y = Add(a, b)", "float32"},
           {"x: f32[N,3,5]; a: i64[1]; y = ReduceSum(x, a)", "float32[?,?,?]"},
           {"a: f32[B,1,M,4]; b: f32[7,4,5]; y = MatMul(a, b)", "float32[B,7,M,5]"},
           {"a: u8[M,4]; b: i8[4]; y = MatMulInteger(a, b)", "int32[M]"},
           {"a: f32[B,H,S,4]; y = Einsum(a, equation=\"...ji\")", "float32[B,H,4,S]"},
           {"x: f32[N,3,H,2]; w: f32[8,3,3,1]; y = Conv(x, w, pads=[1,0,1,0], strides=[1,2])", "float32[N,8,H,1]"},
           {"x: f32[N,4,H]; w: f32[4,3,4]; y = ConvTranspose(x, w, strides=[2], pads=[1,1], group=2)",
            "float32[N,6,2*H]"},
           {"x: f32[N,3,1]; y = MaxPool(x, kernel_shape=[2], strides=[2])", "float32[N,3,?]"},
           {"x: f32[N,3,2]; y = MaxPool(x, kernel_shape=[1], strides=[2], ceil_mode=1)", "float32[N,3,?]"},
           {"opset 22; x: f32[N,3,2]; y = MaxPool(x, kernel_shape=[1], strides=[2], ceil_mode=1)", "float32[N,3,1]"},
           {"x: f32[S,B,3]; w: f32[2,20,3]; r: f32[2,20,5]; y = LSTM(x, w, r, direction=\"bidirectional\")",
            "float32[S,2,B,5]"},
           {"opset 23; q: f32[B,S,8]; v: f32[B,T,6]; k: f32[B,T,4]; y = Attention(q, k, v, q_num_heads=4, "
            "kv_num_heads=2)",
            "float32[B,S,12]"},
           {"x: f32[N,3,H,W]; g: f32[N,5,7,2]; y = GridSample(x, g)", "float32[N,3,5,7]"},
           {"x: f32[2]; y = Gelu(x)", "unknown"},
           {"x: f32[2]; y = Relu(x, alpha=1.0)", "unknown"},
           {"x: f32[2]; y = ReduceMean(x, [0])", "unknown"},
       }) {
    EXPECT_EQ(Inferred(test.graph), test.expected) << test.graph;
  }
}

TEST(Compute, FollowsSymbolicContents) {
  for (const Case& test : std::vector<Case>{
           {"y = Mul(s, 2)", "int64[2] = [2*N,12]"},
           {"d = Mul(s, 4); y = Div(d, [2, -5])", "int64[2] = [2*N,?]"},
           {"d = Sub(s, 1); y = Div(d, 2)", "int64[2] = [?,2]"},
           {"y = Equal(s, -1)", "bool[2] = [0,0]"},
           {"y = Greater(s, 0)", "bool[2] = [?,1]"},
           {"e = Equal(s, -1); y = Where(e, 1, s)", "int64[2] = [N,6]"},
           {"y = Cast(s, to=6)", "int32[2] = [N,6]"},
           {"d = Mul(s, 2); y = Cast(d, to=6)", "int32[2] = [?,12]"},
           {"y = ReduceProd(s)", "int64[1] = [6*N]"},
       }) {
    EXPECT_EQ(Inferred(absl::StrCat("x: f32[N,6]; s = Shape(x); ", test.graph)), test.expected) << test.graph;
  }
}

TEST(Compute, RejectsWhatCannotRun) {
  for (const Case& test : std::vector<Case>{
           {"a: f32[2]; b: f32[3]; y = Add(a, b)", "do not broadcast"},
           {"a: f32[2]; y = Add(a, 1)", "float32 and int64 do not mix"},
           {"a: f32[2]; y = Add(a, _)", "input 1 is missing"},
           {"a: f32[2,3]; y = MatMul(a, a)", "cannot multiply shapes [2,3] and [2,3]"},
           {"a: f32[2]; y = Softmax(a, axis=1)", "axis 1 is out of range"},
           {"x: f32[1,3,5]; w: f32[8,2,1]; y = Conv(x, w)", "do not fit the channels"},
           {"x: f32[1,3,5]; y = MaxPool(x, kernel_shape=[2], pads=[1])", "pads has 1 values but needs 2"},
       }) {
    EXPECT_THAT(Inferred(test.graph), HasSubstr(test.expected)) << test.graph;
  }
}

TEST(Compute, FollowsTheNewestOpsets) {
  ExpectValues({
      {"opset 29; y = Expm1([0.0, 1.0])", "f32[2] = [0, 1.718282]"},
      {"opset 29; y = Log1p([0.0, 1.0])", "f32[2] = [0, 0.693147]"},
      {"opset 29; b: f32[2,1] = [1, 10]; y = Gemm([1.0, 2.0], b, transA=1)", "f32[1] = [21]"},
      {"opset 29; a: f32[2,2,1] = [1, 2, 3, 4]; b: f32[2,1] = [1, 10]; y = Gemm(a, b, 0.5, transA=1)",
       "f32[2,1,1] = [21.5, 43.5]"},
      {"opset 29; y = MeanVarianceNormalization([0.0, 2.0], axes=[0], epsilon=1.0)", "f32[2] = [-0.5, 0.5]"},
      {"opset 28; x: f32[1,2,2,2] = [0, 1, 2, 3, 4, 5, 6, 7]; y = SpaceToDepth(x, blocksize=2, mode=\"CRD\")",
       "f32[1,8,1,1] = [0, 1, 2, 3, 4, 5, 6, 7]"},
      {"opset 28; x: f32[1,2,2,2] = [0, 1, 2, 3, 4, 5, 6, 7]; y = SpaceToDepth(x, blocksize=2)",
       "f32[1,8,1,1] = [0, 4, 1, 5, 2, 6, 3, 7]"},
  });
  EXPECT_EQ(Inferred("opset 27; x: f32[1,2,2,2]; y = SpaceToDepth(x, blocksize=2, mode=\"CRD\")"), "unknown");
  EXPECT_FALSE(RunModel(ParseModel("opset 29; y = ScatterElements([1.0], [0], [3.0], reduction=\"mean\")"), {}).ok());
}

TEST(Compute, GivesTheShapesOfRareOperators) {
  const Case cases[] = {
      {"t: f32[N,2,3]; y = AffineGrid(t, [5,3,7,9])", "float32[5,7,9,2]"},
      {"x: f32[N,3]; y = BitCast(x, to=6)", "int32[N,3]"},
      {"x: f32[N,3,8]; y = CenterCropPad(x, [5], axes=[-1])", "float32[N,3,5]"},
      {"x: f32[N,12,9]; y = Col2Im(x, [4,4], [2,2])", "float32[N,3,4,4]"},
      {"x: f32[N,3,3]; y = Det(x)", "float32[N]"},
      {"x: f32[M,4]; w: f32[3,5,4]; i: i64[M,2]; y = GroupedMatMul(x, w, i, transB=1)", "float32[M,2,5]"},
      {"y = HannWindow(12, output_datatype=11)", "float64[12]"},
      {"q: f32[B,T,8]; k: f32[B,T,4]; v: f32[B,T,6]; y, s = LinearAttention(q, k, v, q_num_heads=4, kv_num_heads=2)",
       "float32[B,T,12]"},
      {"x: f32[N,1,3]; i: i64[N,1,3]; y = MaxUnpool(x, i, kernel_shape=[2], strides=[2])", "float32[N,1,6]"},
      {"y = MelWeightMatrix(8, 16, 8192, 0.0, 4096.0)", "float32[9,8]"},
      {"x: u8[N,11]; y = Pack(x, radix=3, group_size=5)", "uint8[N,3]"},
      {"x: u8[N,3]; y = Unpack(x, 8, bits=3)", "uint8[N,8]"},
      {"x: f32[N,5]; t: i64[N]; y = SoftmaxCrossEntropyLoss(x, t, reduction=\"none\")", "float32[N]"},
      {"x: i64[N,5]; y = TfIdfVectorizer(x, ngram_indexes=[0,6,2])", "float32[N,7]"},
      {"x: f32[N,5]; y = Unique(x, axis=1)", "float32[N,?]"},
  };
  for (const Case& test : cases)
    EXPECT_EQ(Inferred(absl::StrCat("opset 29; ", test.graph)), test.expected) << test.graph;
}

TEST(Compute, EvaluatesImageOperators) {
  ExpectValues({
      {"x: f32[1,1,2,2] = [1,2,3,4]; g: f32[1,1,2,2] = [0,0,1,-0.5]; y = GridSample(x, g)", "f32[1,1,1,2] = [2.5,1]"},
      {R"(x: f32[1,1,1,3] = [1,2,4]; g: f32[1,1,1,2] = [1.5,0]
          y = GridSample(x, g, padding_mode="reflection", align_corners=1))",
       "f32[1,1,1,1] = [3]"},
      {"opset 20; t: f32[1,2,3] = [2,0,1,0,1,0]; y = AffineGrid(t, [1,1,1,2])", "f32[1,1,2,2] = [0,0,2,0]"},
      {"opset 18; x: f32[4,1] = [1,2,3,4]; y = CenterCropPad(x, [1,4])", "f32[1,4] = [0,2,0,0]"},
      {"opset 18; x: f32[1,2,2] = [1,2,3,4]; y = Col2Im(x, [3], [2])", "f32[1,1,3] = [1,5,4]"},
      {"x: f32[1,1,2] = [5,6]; i: i64[1,1,2] = [1,2]; y = MaxUnpool(x, i, kernel_shape=[2], strides=[2])",
       "f32[1,1,4] = [0,5,6,0]"},
      {"x: f32[1,1,2,2] = [1,2,3,4]; r: f32[1,4] = [0,0,2,1]; y = RoiAlign(x, r, [0])", "f32[1,1,1,1] = [1.5]"},
      {"x: f32[1,1,2,2] = [1,2,3,4]; r: f32[1,5] = [0,0,0,1,1]; y = MaxRoiPool(x, r, pooled_shape=[1,2])",
       "f32[1,1,1,2] = [3,4]"},
      {R"(b: f32[1,3,4] = [0,0,1,1,0,0,1,0.9,5,5,6,6]; s: f32[1,1,3] = [0.5,0.9,0.1]
          y = NonMaxSuppression(b, s, [3], [0.5]))",
       "i64[2,3] = [0,0,1,0,0,2]"},
      {R"(opset 19; x: f32[1,1,1,3] = [1,2,4]; w: f32[1,1,1,2] = [1,10]; o: f32[1,4,1,2] = [0,0,0.5,0,0,0,0,0.5]
          y = DeformConv(x, w, o))",
       "f32[1,1,1,2] = [21.5,22]"},
  });
}

TEST(Compute, EvaluatesWindowFunctionsAndWholeLayers) {
  ExpectValues({
      {"y = HannWindow(4)", "f32[4] = [0,0.5,1,0.5]"},
      {"y = HammingWindow(3, periodic=0)", "f32[3] = [0.08696,1,0.08696]"},
      {"opset 29; y = HammingWindow(3, periodic=0)", "f32[3] = [0.08,1,0.08]"},
      {"y = BlackmanWindow(4)", "f32[4] = [0,0.34,1,0.34]"},
      {"x: f32[2,2] = [1,2,3,4]; d = Det(x); y = Reshape(d, [1])", "f32[1] = [-2]"},
      {"opset 26; y = CumProd([1,2,3], 0, exclusive=1, reverse=1)", "i64[3] = [6,3,1]"},
      {"opset 29; y = LogCumSumExp([0.0,0.0])", "f32[2] = [0,0.69315]"},
      {"opset 29; y = SwiGLU([0.0,1.0], [5.0,2.0])", "f32[2] = [0,1.46212]"},
      {"y = Unique([2,1,1,3], sorted=0)", "i64[3] = [2,1,3]"},
      {R"(x: f32[2,2] = [1,2,3,4]; y = NegativeLogLikelihoodLoss(x, [1,0], reduction="none"))", "f32[2] = [-2,-3]"},
      {"opset 29; x: u8[8] = [0,1,2,3,4,5,6,7]; y = Pack(x, bits=3)", "u8[3] = [136,198,250]"},
      {R"(opset 24; c: f32[1,3,1] = [1,2,3]; u: f32[1,2,1] = [8,9]; y = TensorScatter(c, u, [2], mode="circular"))",
       "f32[1,3,1] = [9,2,8]"},
      {"opset 29; x: f32[1,1,2] = [1,2]; w: f32[1,1,2] = [10,1]; y, s = CausalConvWithState(x, w)",
       "f32[1,1,2] = [1,12]"},
      {R"(opset 29; q: f32[1,2,1] = [1,2]
          y, s = LinearAttention(q, q, q, q_num_heads=1, kv_num_heads=1, update_rule="linear"))",
       "f32[1,2,1] = [1,10]"},
  });
}

}  // namespace
}  // namespace untwist::internal
