#include "rules/algebra/quantized.h"

#include <cmath>
#include <limits>

namespace untwist::internal {
namespace {

// With such a scale, multiplying and dividing is off by far less than the half step that rounding forgives.
bool IsSafeScale(const TensorEGraph& egraph, Id id) {
  constexpr float kLargest = std::numeric_limits<float>::max() / 256;
  if (egraph.data(id).type != DataType::kFloat32 || egraph.data(id).size != 1) return false;
  const std::optional<Tensor> value = egraph.ValueOf(id);
  return value && std::isnormal(value->To<float>()[0]) && std::abs(value->To<float>()[0]) <= kLargest;
}

}  // namespace

bool Requantizes(const TensorEGraph& egraph, const Applied& quantize, const Applied& dequantize) {
  const Operation& outer = quantize.operation;
  if (outer.name() != "QuantizeLinear" || dequantize.operation.name() != "DequantizeLinear") return false;
  const DataType type = outer.types.back();
  if ((type != DataType::kInt8 && type != DataType::kUint8) || dequantize.operation.types.front() != type ||
      outer.types.front() != DataType::kFloat32 || outer.spelling.node.GetOr<int64_t>("precision", 0) != 0 ||
      outer.operands != dequantize.operation.operands) {
    return false;
  }
  for (int port = 1; port < outer.operands; ++port) {
    if (egraph.Find(quantize.operands[port]) != egraph.Find(dequantize.operands[port])) return false;
  }
  return IsSafeScale(egraph, quantize.operands[1]);
}

}  // namespace untwist::internal
