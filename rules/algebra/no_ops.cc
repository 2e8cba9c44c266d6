// Operators that leave an operand as it is, or undo the one before.
#include <algorithm>
#include <cmath>
#include <limits>

#include "rules/algebra/quantized.h"
#include "rules/equations.h"

namespace untwist::internal {
namespace {

// These copy along every axis that is free and that the operand has. A Dropout has a signature only outside training.
std::optional<Rule::Action> TheOperand(Match& match) {
  const Operation& copy = match.operation();
  const auto is_copied = [](const Axis& axis) {
    return axis.kind == Axis::Kind::kFree && axis.sizes.front() == axis.sizes.back();
  };
  const bool is_whole =
      copy.signature && (IsAmong(copy.name(), "Concat|Split") ? copy.operands == 1
                                                              : std::ranges::all_of(copy.signature->axes, is_copied));
  return is_whole && match["x"].id != match.id ? std::optional(Equate(match.id, match["x"].id)) : std::nullopt;
}

std::optional<Rule::Action> WithoutEmptyParts(Match& match) {
  if (match.operation().signature || !CanRearrange(match.type(), match.egraph.opset())) return std::nullopt;
  Application concat = match.application();
  const size_t dropped = std::erase_if(concat.inputs, [](const Shaped& part) { return Product(part.shape) == 0; });
  return dropped > 0 && !concat.inputs.empty() ? std::optional(Equate(match.id, concat)) : std::nullopt;
}

bool KeepsType(const TensorEGraph& /*egraph*/, const Operation& cast, absl::Span<const Id> /*operands*/) {
  return cast.types.front() == cast.types.back();
}

// A Cast within a float8 type saturates infinity.
bool IsNoFloat8(Match& match) { return !IsFloat(match.type()) || BitsOf(match.type()) > 8; }

}  // namespace

// With a normal scale, multiplying and dividing is off by far less than the half step that rounding forgives.
bool Requantizes(const Match& match, int quantize, int dequantize) {
  const Operation& outer = match.operation(quantize);
  const Operation& inner = match.operation(dequantize);
  const DataType type = outer.types.back();
  const double scale = std::abs(match.Number("s").value_or(0));
  return (type == DataType::kInt8 || type == DataType::kUint8) && inner.types[0] == type && outer.signature &&
         inner.signature && outer.types[0] == DataType::kFloat32 && outer.types[1] == DataType::kFloat32 &&
         inner.types.back() == DataType::kFloat32 && outer.spelling.node.GetOr<int64_t>("precision", 0) == 0 &&
         scale >= std::numeric_limits<float>::min() && scale <= std::numeric_limits<float>::max() / 256;
}

bool IsQuantized(const TensorEGraph& egraph, const Operation& operation, absl::Span<const Id> operands) {
  return IsAmong(operation.name(), "QuantizeLinear|DequantizeLinear") ||
         std::ranges::any_of(operands, [&](Id id) { return egraph.Has(egraph.data(id).root, "DequantizeLinear"); });
}

Equations NoOps() {
  return {
      Equation("drop-identities", "Cast(x, ...) = x").At(KeepsType).If(IsNoFloat8),
      Equation("drop-identities", "Identity|Dropout|Expand|Tile|Slice|Pad|Concat|Split(x)").Then(TheOperand),
      Equation("drop-empty-parts", "Concat(x)").Then(WithoutEmptyParts),

      Equation("drop-neutrals", "Mul|Div|And(x, Full(1)) = x"),
      Equation("drop-neutrals", "Sub|Or(x, Full(0)) = x"),
      Equation("drop-neutrals", "Add(x, Full(-0)) = x"),  // Adding 0 would turn -0 into 0.
      Equation("drop-zeros", "Add(x, Full(0)) = x").Rounds(),
      Equation("drop-zeros", "Sub(x, Full(-0)) = x").Rounds(),
      Equation("drop-neutrals", "Where(Full(1), x, y) = x"),
      Equation("drop-neutrals", "Where(Full(0), y, x) = x"),

      Equation("drop-round-trips", "Not(Not(x)) = x"),
      Equation("drop-round-trips", "Neg(Neg(x)) = x"),
      Equation("drop-round-trips", "Abs(Abs(x)) = Abs(x)"),
      Equation("drop-round-trips", "Relu(Relu(x)) = Relu(x)"),
      Equation("drop-round-trips", "QuantizeLinear(DequantizeLinear(x, s, z?, ...), s, z?, ...) = x")
          .If([](Match& match) { return Requantizes(match, 0, 1); }),
  };
}

}  // namespace untwist::internal
