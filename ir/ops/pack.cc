// Operators that read the same bits as other elements. Those that unpack a quantized weight never fold.
#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

absl::StatusOr<Values> InferBitCast(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "to", DataType::kUndefined));
  return Values{{type, call.inputs[0]->shape}};
}

absl::StatusOr<Tensors> EvaluateBitCast(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  const DataType to = outputs[0].type;
  // Not every byte is a bool.
  if (!IsReal(x.type()) || !IsReal(to) || BitsOf(to) != BitsOf(x.type()) || to == DataType::kBool)
    return UnsupportedType(to);
  return Tensors{Tensor::FromBytes(to, x.dims(), std::string(x.bytes()))};
}

// The shape of input 0, with the size along the node's axis changed by `resize`.
template <typename Resize>
absl::StatusOr<Values> ResizedAlongAxis(const Call& call, DataType type, const Resize& resize) {
  std::optional<Shape> shape = call.inputs[0]->shape;
  if (!shape) return Values{{type}};
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", -1), shape->size()));
  (*shape)[axis] = resize((*shape)[axis]);
  return Values{{type, std::move(shape)}};
}

absl::StatusOr<Values> InferPack(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "output_type", DataType::kUint8));
  if (!IsInteger(type)) return UnsupportedType(type);
  const auto group = call.node.GetOr<int64_t>("group_size", 1);
  int64_t bits = call.node.GetOr<int64_t>("bits", 0);  // Of a group.
  if (const auto* radix = call.node.Get<int64_t>("radix")) {
    int64_t codes = 1;
    for (int64_t i = 0; i < group; ++i) {
      if (*radix < 2 || codes > std::numeric_limits<int64_t>::max() / *radix) return Unsupported("radix is ", *radix);
      codes *= *radix;
    }
    bits = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(codes - 1)));
  }
  if (group < 1 || group > 63 || bits < 1 || bits > 63)
    return Unsupported("groups of ", group, " codes in ", bits, " bits");
  const auto parts = [](const Dim& size, int64_t part) { return FloorDiv(size + (part - 1), part); };
  return ResizedAlongAxis(call, type, [&](const Dim& size) { return parts(parts(size, group) * bits, BitsOf(type)); });
}

absl::StatusOr<Tensors> EvaluatePack(const Call& call, const Values& outputs) {
  const Tensor& x = TensorAt(call, 0);
  const auto bits = call.node.GetOr<int64_t>("bits", 0);
  const auto group = call.node.GetOr<int64_t>("group_size", 1);
  if (x.type() != DataType::kUint8 || bits < 0 || bits > 8 || (bits > 0 && call.node.Find("radix") != nullptr) ||
      (bits > 0 && group > 1)) {
    return Invalid("these are no codes");
  }
  const auto radix = call.node.GetOr<int64_t>("radix", int64_t{1} << bits);
  uint64_t largest = 1;
  for (int64_t i = 0; i < group; ++i) largest *= radix;
  const auto width = static_cast<int64_t>(std::bit_width(largest - 1));
  const int64_t word = BitsOf(outputs[0].type);
  const Ints codes = x.To<int64_t>();
  if (std::ranges::max(codes) >= radix) return UndefinedResult();
  const Ints dims = StaticDims(outputs[0]);
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", -1), dims.size()));
  const int64_t size = x.dims()[axis];
  const int64_t inner = StridesOf(dims)[axis];
  std::vector<uint64_t> words(*CountElements(dims));
  for (int64_t row = 0; row < x.size() / size; ++row) {
    for (int64_t first = 0; first < size; first += group) {
      uint64_t code = 0;
      for (int64_t i = std::min(size, first + group) - 1; i >= first; --i)
        code = code * radix + codes[(row / inner * size + i) * inner + row % inner];
      for (int64_t bit = first / group * width; code != 0; ++bit, code >>= 1)
        words[(row / inner * dims[axis] + bit / word) * inner + row % inner] |= (code & 1) << bit % word;
    }
  }
  return Tensors{Tensor::From(outputs[0].type, dims, words)};
}

absl::StatusOr<Values> InferUnpack(const Call& call) {
  return ResizedAlongAxis(call, DataType::kUint8, [&](const Dim& /*size*/) { return SymbolicScalar(*call.inputs[1]); });
}

absl::StatusOr<Values> InferDequantizePacked(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, TypeAttribute(call.node, "output_dtype", DataType::kFloat32));
  const Ints* dims = call.node.Get<Ints>("shape");
  if (dims == nullptr || !CountElements(*dims)) return Invalid("attribute \"shape\" is missing or is no shape");
  return Values{{type, ToShape(*dims)}};
}

constexpr Op kPackOps[] = {
    {"BitCast", InferBitCast, EvaluateBitCast},
    {"DequantizePacked", InferDequantizePacked},
    {"Pack", InferPack, EvaluatePack},
    {"Unpack", InferUnpack},
};

}  // namespace

absl::Span<const Op> PackOps() { return kPackOps; }

}  // namespace untwist::internal
