#include "frontend/formats/json/schema.h"

#include <limits>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr absl::string_view kKindNames[] = {"undefined",      "float", "int",     "string",  "tensor", "graph",
                                            "floats",         "ints",  "strings", "tensors", "graphs", "sparse_tensor",
                                            "sparse_tensors", "type",  "types"};

struct Row {
  const char* ops;
  const char* attributes;  // Each is name:kind, and then :first:last if only some opsets have it.
};

// As onnx.defs of ONNX 1.21 has them.
constexpr Row kRows[] = {
    {"Abs Ceil Exp Floor Log Max Mean Min Neg PRelu Reciprocal Relu Sigmoid Sqrt Sum Tanh", "consumed_inputs:ints::5"},
    {"Acos Acosh Asin Asinh Atan Atanh BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cos Cosh Det "
     "DynamicQuantizeLinear Erf Expand GlobalAveragePool GlobalMaxPool GreaterOrEqual HardSwish Identity IsNaN "
     "LessOrEqual MatMul MatMulInteger Mish NonZero Not OptionalGetElement OptionalHasElement QLinearMatMul Range "
     "Round SequenceAt SequenceConstruct SequenceErase SequenceInsert SequenceLength Sign Sin Sinh Size Softplus "
     "Softsign StringConcat Tan Tile Where",
     ""},
    {"Add Div Mul Sub", "axis:int::6 broadcast:int::6 consumed_inputs:ints::5"},
    {"AffineGrid", "align_corners:int"},
    {"And Equal Greater Less Or Pow Xor", "axis:int::6 broadcast:int::6"},
    {"ArgMax ArgMin", "axis:int keepdims:int select_last_index:int:12"},
    {"Attention",
     "is_causal:int kv_num_heads:int q_num_heads:int qk_matmul_output_mode:int scale:float softcap:float "
     "softmax_precision:int"},
    {"AveragePool",
     "auto_pad:string ceil_mode:int:10 count_include_pad:int:7 dilations:ints:19 kernel_shape:ints pads:ints "
     "strides:ints"},
    {"BatchNormalization",
     "consumed_inputs:ints::5 epsilon:float is_test:int::6 momentum:float spatial:int::8 training_mode:int:14"},
    {"Bernoulli", "dtype:int seed:float"},
    {"BitCast", "to:int"},
    {"BitShift", "direction:string"},
    {"BlackmanWindow HammingWindow HannWindow", "output_datatype:int periodic:int"},
    {"Cast", "round_mode:string:24 saturate:int:19 to:string::5 to:int:6"},
    {"CastLike", "round_mode:string:24 saturate:int:19"},
    {"Celu Swish ThresholdedRelu", "alpha:float"},
    {"CenterCropPad MeanVarianceNormalization", "axes:ints"},
    {"Clip", "consumed_inputs:ints::5 max:float::10 min:float::10"},
    {"Col2Im", "dilations:ints pads:ints strides:ints"},
    {"Compress Concat Flatten Gather GatherElements Hardmax LogSoftmax OneHot Scatter Softmax", "axis:int"},
    {"ConcatFromSequence", "axis:int new_axis:int"},
    {"Constant",
     "sparse_value:sparse_tensor:11 value:tensor value_float:float:12 value_floats:floats:12 value_int:int:12 "
     "value_ints:ints:12 value_string:string:12 value_strings:strings:12"},
    {"ConstantOfShape", "value:tensor"},
    {"Conv ConvInteger QLinearConv",
     "auto_pad:string dilations:ints group:int kernel_shape:ints pads:ints strides:ints"},
    {"ConvTranspose",
     "auto_pad:string dilations:ints group:int kernel_shape:ints output_padding:ints output_shape:ints pads:ints "
     "strides:ints"},
    {"CumProd CumSum", "exclusive:int reverse:int"},
    {"DFT", "axis:int::19 inverse:int onesided:int"},
    {"DeformConv", "dilations:ints group:int kernel_shape:ints offset_group:int pads:ints strides:ints"},
    {"DepthToSpace", "blocksize:int mode:string:11"},
    {"DequantizeLinear", "axis:int:13 block_size:int:21 output_dtype:int:23"},
    {"Dropout", "consumed_inputs:ints::5 is_test:int::6 ratio:float::11 seed:int:12"},
    {"Einsum", "equation:string"},
    {"Elu LeakyRelu", "alpha:float consumed_inputs:ints::5"},
    {"EyeLike", "dtype:int k:int"},
    {"GRU",
     "activation_alpha:floats activation_beta:floats activations:strings clip:float direction:string "
     "hidden_size:int layout:int:14 linear_before_reset:int:3 output_sequence:int::6"},
    {"GatherND", "batch_dims:int:12"},
    {"Gelu", "approximate:string"},
    {"Gemm", "alpha:float beta:float broadcast:int::6 transA:int transB:int"},
    {"GlobalLpPool", "p:float::1 p:int:2"},
    {"GridSample", "align_corners:int mode:string padding_mode:string"},
    {"GroupNormalization", "epsilon:float num_groups:int stash_type:int:21"},
    {"HardSigmoid", "alpha:float beta:float consumed_inputs:ints::5"},
    {"If", "else_branch:graph then_branch:graph"},
    {"ImageDecoder", "pixel_format:string"},
    {"InstanceNormalization", "consumed_inputs:ints::5 epsilon:float"},
    {"IsInf", "detect_negative:int detect_positive:int"},
    {"LRN", "alpha:float beta:float bias:float size:int"},
    {"LSTM",
     "activation_alpha:floats activation_beta:floats activations:strings clip:float direction:string "
     "hidden_size:int input_forget:int layout:int:14 output_sequence:int::6"},
    {"LayerNormalization RMSNormalization", "axis:int epsilon:float stash_type:int"},
    {"Loop SequenceMap", "body:graph"},
    {"LpNormalization", "axis:int p:int"},
    {"LpPool",
     "auto_pad:string ceil_mode:int:18 dilations:ints:18 kernel_shape:ints p:float::1 p:int:2 pads:ints "
     "strides:ints"},
    {"MaxPool",
     "auto_pad:string ceil_mode:int:10 dilations:ints:10 kernel_shape:ints pads:ints storage_order:int:8 "
     "strides:ints"},
    {"MaxRoiPool", "pooled_shape:ints spatial_scale:float"},
    {"MaxUnpool", "kernel_shape:ints pads:ints strides:ints"},
    {"MelWeightMatrix", "output_datatype:int"},
    {"Mod", "fmod:int"},
    {"Multinomial", "dtype:int sample_size:int seed:float"},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", "ignore_index:int reduction:string"},
    {"NonMaxSuppression", "center_point_box:int"},
    {"Optional", "type:type"},
    {"Pad", "mode:string paddings:ints::1 pads:ints:2:10 value:float::10"},
    {"QuantizeLinear", "axis:int:13 block_size:int:21 output_dtype:int:21 precision:int:23 saturate:int:19"},
    {"RNN",
     "activation_alpha:floats activation_beta:floats activations:strings clip:float direction:string "
     "hidden_size:int layout:int:14 output_sequence:int::6"},
    {"RandomNormal", "dtype:int mean:float scale:float seed:float shape:ints"},
    {"RandomNormalLike", "dtype:int mean:float scale:float seed:float"},
    {"RandomUniform", "dtype:int high:float low:float seed:float shape:ints"},
    {"RandomUniformLike", "dtype:int high:float low:float seed:float"},
    {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare",
     "axes:ints::17 keepdims:int noop_with_empty_axes:int:18"},
    {"ReduceSum", "axes:ints::12 keepdims:int noop_with_empty_axes:int:13"},
    {"RegexFullMatch", "pattern:string"},
    {"Reshape", "allowzero:int:14 consumed_inputs:ints::4 shape:ints::4"},
    {"Resize",
     "antialias:int:18 axes:ints:18 coordinate_transformation_mode:string:11 cubic_coeff_a:float:11 "
     "exclude_outside:int:11 extrapolation_value:float:11 keep_aspect_ratio_policy:string:18 mode:string "
     "nearest_mode:string:11"},
    {"ReverseSequence", "batch_axis:int time_axis:int"},
    {"RoiAlign",
     "coordinate_transformation_mode:string:16 mode:string output_height:int output_width:int sampling_ratio:int "
     "spatial_scale:float"},
    {"RotaryEmbedding", "interleaved:int num_heads:int rotary_embedding_dim:int"},
    {"STFT", "onesided:int"},
    {"Scan",
     "body:graph directions:ints::8 num_scan_inputs:int scan_input_axes:ints:9 scan_input_directions:ints:9 "
     "scan_output_axes:ints:9 scan_output_directions:ints:9"},
    {"ScatterElements", "axis:int reduction:string:16"},
    {"ScatterND", "reduction:string:16"},
    {"Selu", "alpha:float consumed_inputs:ints::5 gamma:float"},
    {"SequenceEmpty", "dtype:int"},
    {"Shape", "end:int:15 start:int:15"},
    {"Shrink", "bias:float lambd:float"},
    {"Slice", "axes:ints::9 ends:ints::9 starts:ints::9"},
    {"SpaceToDepth", "blocksize:int"},
    {"Split", "axis:int num_outputs:int:18 split:ints::12"},
    {"SplitToSequence", "axis:int keepdims:int"},
    {"Squeeze Unsqueeze", "axes:ints::12"},
    {"StringNormalizer", "case_change_action:string is_case_sensitive:int locale:string stopwords:strings"},
    {"StringSplit", "delimiter:string maxsplit:int"},
    {"TensorScatter", "axis:int mode:string"},
    {"TfIdfVectorizer",
     "max_gram_length:int max_skip_count:int min_gram_length:int mode:string ngram_counts:ints ngram_indexes:ints "
     "pool_int64s:ints pool_strings:strings weights:floats"},
    {"TopK", "axis:int k:int::9 largest:int:11 sorted:int:11"},
    {"Transpose", "perm:ints"},
    {"Trilu", "upper:int"},
    {"Unique", "axis:int sorted:int"},
    {"Upsample", "height_scale:float::6 mode:string scales:floats:7:8 width_scale:float::6"},
};

struct Entry {
  AttributeSchema schema;
  int64_t first = 0;
  int64_t last = std::numeric_limits<int64_t>::max();
};

using Table = absl::flat_hash_map<absl::string_view, std::vector<Entry>>;

Entry ParseEntry(absl::string_view text) {
  std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
  parts.resize(4);
  Entry entry{{parts[0], AttributeKindNamed(parts[1]).value()}};
  UNTWIST_CHECK(parts[2].empty() || absl::SimpleAtoi(parts[2], &entry.first));
  UNTWIST_CHECK(parts[3].empty() || absl::SimpleAtoi(parts[3], &entry.last));
  return entry;
}

Table ParseRows() {
  Table table;
  for (const Row& row : kRows) {
    std::vector<Entry> entries;
    for (const absl::string_view text : absl::StrSplit(row.attributes, ' ', absl::SkipEmpty())) {
      entries.push_back(ParseEntry(text));
    }
    for (const absl::string_view op : absl::StrSplit(row.ops, ' ')) table[op] = entries;
  }
  return table;
}

const Table& Operators() {
  static const Table& table = *new Table(ParseRows());
  return table;
}

}  // namespace

absl::string_view NameOf(AttributeKind kind) { return kKindNames[static_cast<int>(kind)]; }

std::optional<AttributeKind> AttributeKindNamed(absl::string_view name) {
  for (size_t i = 0; i < std::size(kKindNames); ++i) {
    if (kKindNames[i] == name) return static_cast<AttributeKind>(i);
  }
  return std::nullopt;
}

std::optional<std::vector<AttributeSchema>> AttributesOf(absl::string_view op, int64_t opset) {
  const auto found = Operators().find(op);
  if (found == Operators().end()) return std::nullopt;
  std::vector<AttributeSchema> schemas;
  for (const Entry& entry : found->second) {
    if (entry.first <= opset && opset <= entry.last) schemas.push_back(entry.schema);
  }
  return schemas;
}

std::optional<absl::string_view> OperatorMisspeltAs(absl::string_view op) {
  if (Operators().contains(op)) return std::nullopt;
  std::string letters(op);
  std::erase_if(letters, [](char c) { return absl::ascii_isspace(c) || absl::ascii_ispunct(c); });
  // No two operators differ only in case, so the order of the search does not show.
  for (const auto& [name, entries] : Operators()) {
    if (absl::EqualsIgnoreCase(name, letters)) return name;
  }
  return std::nullopt;
}

}  // namespace untwist::internal
