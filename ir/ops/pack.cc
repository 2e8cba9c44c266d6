// Operators that read the same bits as other elements, of which we know only the shapes.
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
    {"BitCast", InferBitCast},
    {"DequantizePacked", InferDequantizePacked},
    {"Pack", InferPack},
    {"Unpack", InferUnpack},
};

}  // namespace

absl::Span<const Op> PackOps() { return kPackOps; }

}  // namespace untwist::internal
