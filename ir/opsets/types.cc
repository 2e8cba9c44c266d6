// tests/package/test_schemas.py checks these tables against onnx.defs.
#include "ir/opsets/types.h"

#include <algorithm>
#include <initializer_list>

#include "ir/opsets/changes.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using enum DataType;

constexpr uint32_t Types(std::initializer_list<DataType> types) {
  uint32_t bits = 0;
  for (const DataType type : types) bits |= 1U << static_cast<int>(type);
  return bits;
}

bool Contains(uint32_t types, DataType type) {
  return type >= kUndefined && type <= kFloat6E3M2 && (types & Types({type})) != 0;
}

constexpr uint32_t kShort = Types({kInt8, kInt16, kUint8, kUint16});
constexpr uint32_t kLong = Types({kInt32, kInt64, kUint32, kUint64});
constexpr uint32_t kComplex = Types({kComplex64, kComplex128});
constexpr uint32_t kBf16 = Types({kBfloat16});
constexpr uint32_t kFloat8 = Types({kFloat8E4M3FN, kFloat8E4M3FNUZ, kFloat8E5M2, kFloat8E5M2FNUZ});

struct TypeChange {
  const char* ops;
  int64_t opset;
  absl::string_view ports;  // A digit is an operand, and "y" is the first result.
  uint32_t types;
};

// What operators gained, other than a type that was new in that opset.
constexpr TypeChange kGainedTypes[] = {
    {"Flatten", 9, "0", kComplex | kLong | kShort | Types({kBool, kString})},
    {"Constant", 9, "y", kComplex | kLong | kShort | Types({kBool, kString})},
    {"Gemm MatMul PRelu", 9, "0", kLong},
    {"Greater Less", 9, "0", kLong | kShort},
    {"Cast", 9, "0y", Types({kString})},
    {"Equal", 11, "0", kShort | Types({kFloat16, kFloat32, kFloat64, kUint32, kUint64})},
    {"Pad TopK", 11, "0", kLong | kShort},
    {"Pow", 12, "0", Types({kInt32, kInt64})},
    {"MaxPool ReduceMax ReduceMin", 12, "0", Types({kInt8, kUint8})},
    {"Clip Max Min", 12, "0", kLong | kShort},
    {"Pow", 12, "1", kLong | kShort},
    {"Pad", 13, "0", kComplex | Types({kBool, kString})},
    {"BatchNormalization", 14, "03", kBf16},
    {"CumSum", 14, "0", kBf16 | Types({kFloat16})},
    {"Relu", 14, "0", Types({kInt16, kInt32, kInt64, kInt8})},
    {"Add Div Mul Sub", 14, "0", kShort},
    {"Pow", 15, "1", kBf16},
    {"GreaterOrEqual LeakyRelu LessOrEqual PRelu Scan", 16, "0", kBf16},
    {"Where", 16, "1", kBf16},
    {"Loop", 16, "2", kBf16},
    {"If", 16, "y", kBf16},
    {"QuantizeLinear", 19, "0", kBf16 | Types({kFloat16})},
    {"DequantizeLinear", 19, "1", kBf16 | Types({kFloat16})},
    {"QuantizeLinear", 19, "1", kBf16 | Types({kFloat16, kInt32})},
    {"Equal", 19, "0", Types({kString})},
    {"IsInf", 20, "0", kBf16 | kFloat8 | Types({kFloat16})},
    {"ConstantOfShape", 20, "y", kBf16 | kFloat8},
    {"ReduceMax ReduceMin", 20, "0", Types({kBool})},
    {"IsNaN", 20, "0", kFloat8},
    {"QLinearMatMul", 21, "1", kBf16 | Types({kFloat16})},
    {"Flatten Pad Squeeze Transpose Unsqueeze", 21, "0", kFloat8},
    {"QLinearMatMul", 21, "037", kFloat8},
    {"DequantizeLinear", 21, "0", Types({kInt16, kUint16})},
    {"QuantizeLinear", 21, "2", Types({kInt16, kUint16})},
    {"Acos Acosh Asin Asinh Atan Atanh AveragePool Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Elu GRU "
     "GlobalAveragePool GlobalLpPool GlobalMaxPool HardSigmoid HardSwish InstanceNormalization LSTM LpNormalization "
     "LpPool MaxPool MaxRoiPool MaxUnpool Mish Multinomial NegativeLogLikelihoodLoss RNN RoiAlign Round Selu Sin Sinh "
     "Softplus Softsign Tan ThresholdedRelu",
     22, "0", kBf16},
    {"GridSample", 22, "01", kBf16},
    {"EyeLike RandomNormalLike RandomUniformLike", 22, "0y", kBf16},
    {"RandomNormal RandomUniform", 22, "y", kBf16},
    {"Dropout", 22, "1", kBf16 | kFloat8},
    {"Dropout", 22, "0", kFloat8},
    {"SplitToSequence TopK", 24, "0", kBf16},
    {"Range", 27, "0", kBf16 | Types({kFloat16})},
    {"Compress Einsum ReverseSequence Unique", 28, "0", kBf16},
    {"OneHot", 28, "2", kBf16},
    {"Celu", 28, "0", kBf16 | Types({kFloat16, kFloat64})},
    {"BitShift", 28, "0", Types({kInt16, kInt32, kInt64, kInt8})},
    {"GatherND ScatterND", 29, "1", Types({kInt32})},
};

constexpr TypeChange kLostTypes[] = {
    {"Erf", 13, "0", kLong | kShort},
    {"ReduceLogSum ReduceLogSumExp", 28, "0", kLong},
};

}  // namespace

int64_t FirstOpsetOf(DataType type) {
  constexpr std::pair<DataType, int64_t> kLatestFirst[] = {
      {kFloat6E2M3, 28}, {kUint2, 25},        {kFloat8E8M0, 24}, {kFloat4E2M1, 23},
      {kUint4, 21},      {kFloat8E4M3FN, 19}, {kBfloat16, 13},
  };
  for (const auto& [first, opset] : kLatestFirst) {
    if (type >= first) return opset;
  }
  return 1;
}

absl::Status CheckTypes(absl::string_view op, absl::Span<const DataType> operands, absl::Span<const DataType> results,
                        int64_t from, int64_t to) {
  for (const absl::Span<const DataType> types : {operands, results}) {
    for (const DataType type : types) {
      if (to < FirstOpsetOf(type) && FirstOpsetOf(type) <= from)
        return Unsupported("opset ", to, " has no ", NameOf(type));
    }
  }
  for (const TypeChange& change : to < from ? absl::Span<const TypeChange>(kGainedTypes) : kLostTypes) {
    if (change.opset <= std::min(from, to) || change.opset > std::max(from, to) || !IsListedIn(change.ops, op))
      continue;
    for (const char port : change.ports) {
      const absl::Span<const DataType> types =
          port == 'y' ? results : operands.subspan(std::min<size_t>(port - '0', operands.size()));
      if (!types.empty() && Contains(change.types, types[0])) {
        return Unsupported(op, " takes no ", NameOf(types[0]), " in opset ", to);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace untwist::internal
