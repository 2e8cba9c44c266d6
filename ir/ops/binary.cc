// Elementwise operators that combine two broadcast operands, or any number from left to right.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>

#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int64_t kLargestExactDouble = int64_t{1} << 53;

// What a function of elements may ask about its use.
struct Use {
  DataType type;
  bool fmod;
  bool shifts_left;
};

Use UseOf(const Call& call) {
  return {call.inputs[0]->type, call.node.GetOr<int64_t>("fmod", 0) != 0,
          call.node.GetOr<std::string>("direction", "") == "LEFT"};
}

// Nothing where the result is not defined.
template <typename T>
using BinaryFunction = std::optional<T> (*)(T a, T b, const Use& use);

enum class Sort { kArithmetic, kComparison, kVariadic };

// An operator, as a function of two elements of each kind that it takes.
struct Binary {
  const char* name;
  Sort sort;
  BinaryFunction<double> real;
  BinaryFunction<Wide> integer;
  Dim (*symbolic)(const Dim& a, const Dim& b, const Use& use) = nullptr;
};

template <typename Functor, typename T>
std::optional<T> ApplyFunctor(T a, T b, const Use& /*use*/) {
  return static_cast<T>(Functor()(a, b));
}

template <typename Functor>
Dim ApplyToDims(const Dim& a, const Dim& b, const Use& /*use*/) {
  return Functor()(a, b);
}

// The operand that comes first by `Order`. NaN wins.
template <typename Order, typename T>
std::optional<T> Extreme(T a, T b, const Use& /*use*/) {
  return std::isnan(static_cast<double>(b)) || Order()(b, a) ? b : a;
}

std::optional<Wide> Multiply(Wide a, Wide b, const Use& /*use*/) { return WrappingProduct(a, b); }

std::optional<Wide> IntegerQuotient(Wide a, Wide b, const Use& use) {
  if (b == 0 || (b == -1 && a == LowestOf(use.type))) return std::nullopt;
  return a / b;
}

std::optional<Wide> Remainder(Wide a, Wide b, const Use& use) {
  if (!IntegerQuotient(a, b, use)) return std::nullopt;
  const Wide rest = a % b;
  if (!use.fmod) return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  // ONNX Runtime computes this one in doubles.
  if (std::max({a, -a, b, -b}) > kLargestExactDouble) return std::nullopt;
  return rest;
}

std::optional<double> RealRemainder(double a, double b, const Use& use) {
  return use.fmod ? std::optional(std::fmod(a, b)) : std::nullopt;
}

std::optional<Wide> Shift(Wide a, Wide b, const Use& use) {
  if (CategoryOf(use.type) != Category::kUnsigned || b >= BitsOf(use.type)) return std::nullopt;
  return use.shifts_left ? a << static_cast<int>(b) : a >> static_cast<int>(b);
}

Dim DivideDims(const Dim& a, const Dim& b, const Use& /*use*/) {
  if (a.is_unknown() || b.is_unknown() || b == 0) return Dim::Unknown();
  if (const std::optional<Dim> exact = ExactDiv(a, b)) return *exact;
  if (a.Lowest() >= 0) return FloorDiv(a, b);
  return a.Highest() <= 0 ? 0 - FloorDiv(0 - a, b) : Dim::Unknown();
}

Dim RemainderOfDims(const Dim& a, const Dim& b, const Use& use) {
  if (b == 0 || (use.fmod && (a.Lowest() < 0 || a.Highest() > kLargestExactDouble))) return Dim::Unknown();
  return a - b * FloorDiv(a, b);
}

Dim DimsEqual(const Dim& a, const Dim& b, const Use& /*use*/) { return Verdict(Same(a, b), Differ(a, b)); }

Dim DimsAtMost(const Dim& a, const Dim& b, const Use& /*use*/) {
  if (a.is_unknown() || b.is_unknown()) return Dim::Unknown();
  return Verdict(AtMost(a, b), AtMost(b, a) && Differ(a, b));
}

Dim DimsAtLeast(const Dim& a, const Dim& b, const Use& use) { return DimsAtMost(b, a, use); }
Dim DimsLess(const Dim& a, const Dim& b, const Use& use) { return 1 - DimsAtMost(b, a, use); }
Dim DimsGreater(const Dim& a, const Dim& b, const Use& use) { return 1 - DimsAtMost(a, b, use); }
Dim BothDims(const Dim& a, const Dim& b, const Use& /*use*/) { return Verdict(a == 1 && b == 1, a == 0 || b == 0); }
Dim EitherDim(const Dim& a, const Dim& b, const Use& /*use*/) { return Verdict(a == 1 || b == 1, a == 0 && b == 0); }
Dim LesserDim(const Dim& a, const Dim& b, const Use& /*use*/) { return Min(a, b); }
Dim GreaterDim(const Dim& a, const Dim& b, const Use& /*use*/) { return Max(a, b); }

constexpr Binary kBinaries[] = {
    {"Add", Sort::kArithmetic, ApplyFunctor<std::plus<>>, ApplyFunctor<std::plus<>>, ApplyToDims<std::plus<>>},
    {"Sub", Sort::kArithmetic, ApplyFunctor<std::minus<>>, ApplyFunctor<std::minus<>>, ApplyToDims<std::minus<>>},
    {"Mul", Sort::kArithmetic, ApplyFunctor<std::multiplies<>>, Multiply, ApplyToDims<std::multiplies<>>},
    {"Div", Sort::kArithmetic, ApplyFunctor<std::divides<>>, IntegerQuotient, DivideDims},
    {"Mod", Sort::kArithmetic, RealRemainder, Remainder, RemainderOfDims},
    {"And", Sort::kArithmetic, nullptr, ApplyFunctor<std::bit_and<>>, BothDims},
    {"Or", Sort::kArithmetic, nullptr, ApplyFunctor<std::bit_or<>>, EitherDim},
    {"Xor", Sort::kArithmetic, nullptr, ApplyFunctor<std::bit_xor<>>},
    {"BitwiseAnd", Sort::kArithmetic, nullptr, ApplyFunctor<std::bit_and<>>},
    {"BitwiseOr", Sort::kArithmetic, nullptr, ApplyFunctor<std::bit_or<>>},
    {"BitwiseXor", Sort::kArithmetic, nullptr, ApplyFunctor<std::bit_xor<>>},
    {"BitShift", Sort::kArithmetic, nullptr, Shift},
    {"Equal", Sort::kComparison, ApplyFunctor<std::equal_to<>>, ApplyFunctor<std::equal_to<>>, DimsEqual},
    {"Less", Sort::kComparison, ApplyFunctor<std::less<>>, ApplyFunctor<std::less<>>, DimsLess},
    {"Greater", Sort::kComparison, ApplyFunctor<std::greater<>>, ApplyFunctor<std::greater<>>, DimsGreater},
    {"LessOrEqual", Sort::kComparison, ApplyFunctor<std::less_equal<>>, ApplyFunctor<std::less_equal<>>, DimsAtMost},
    {"GreaterOrEqual", Sort::kComparison, ApplyFunctor<std::greater_equal<>>, ApplyFunctor<std::greater_equal<>>,
     DimsAtLeast},
    {"Min", Sort::kVariadic, Extreme<std::less<>>, Extreme<std::less<>>, LesserDim},
    {"Max", Sort::kVariadic, Extreme<std::greater<>>, Extreme<std::greater<>>, GreaterDim},
    {"Sum", Sort::kVariadic, ApplyFunctor<std::plus<>>, nullptr},
    {"Mean", Sort::kVariadic, ApplyFunctor<std::plus<>>, nullptr},
};

const Binary& BinaryRowOf(const Node& node) {
  return *std::find_if(std::begin(kBinaries), std::end(kBinaries),
                       [&](const Binary& row) { return node.op == row.name; });
}

absl::StatusOr<Values> InferBinary(const Call& call) {
  const Binary& row = BinaryRowOf(call.node);
  const Use use = UseOf(call);
  if (call.node.op == "BitShift" && !use.shifts_left && call.node.GetOr<std::string>("direction", "") != "RIGHT") {
    return Invalid("direction must be LEFT or RIGHT");
  }
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  ASSIGN_OR_RETURN(Value output, BroadcastInputs(call, row.sort == Sort::kComparison ? DataType::kBool : type));
  const auto fold = [&](absl::Span<const Dim> operands) {
    return std::accumulate(operands.begin() + 1, operands.end(), operands[0],
                           [&](const Dim& a, const Dim& b) { return row.symbolic(a, b, use); });
  };
  if (row.symbolic != nullptr) CombineContents(call, fold, output);
  return Values{std::move(output)};
}

// Combines all inputs, broadcast to `dims` and converted by `read`.
template <typename T, typename Read>
absl::StatusOr<std::vector<T>> Fold(const Call& call, const Ints& dims, BinaryFunction<T> function, Read read) {
  const Use use = UseOf(call);
  if (function == nullptr || !IsReal(use.type)) return UnsupportedType(use.type);
  std::vector<T> values = read(BroadcastTo(TensorAt(call, 0), dims));
  for (const Value* input : call.inputs.subspan(1)) {
    const std::vector<T> operand = read(BroadcastTo(*input->tensor, dims));
    for (size_t i = 0; i < values.size(); ++i) {
      const std::optional<T> result = function(values[i], operand[i], use);
      if (!result) return UndefinedResult();
      values[i] = *result;
    }
  }
  return values;
}

absl::StatusOr<Tensors> EvaluateBinary(const Call& call, const Values& outputs) {
  const Binary& row = BinaryRowOf(call.node);
  const Ints dims = StaticDims(outputs[0]);
  if (!IsFloat(call.inputs[0]->type)) {
    ASSIGN_OR_RETURN(const std::vector<Wide> values, Fold(call, dims, row.integer, ToWide));
    return Tensors{FromWide(outputs[0].type, dims, values)};
  }
  ASSIGN_OR_RETURN(std::vector<double> values, Fold(call, dims, row.real, std::mem_fn(&Tensor::To<double>)));
  if (call.node.op == "Mean") {
    for (double& value : values) value /= static_cast<double>(call.inputs.size());
  }
  return Tensors{Tensor::From(outputs[0].type, dims, values)};
}

std::vector<Spelling> SpellBinary(const Signature& signature, int64_t opset) {
  if (opset < 8 && BinaryRowOf(signature.node).sort == Sort::kVariadic) return Only(SpellPorts(signature));
  return SpellPointwise(signature, opset);
}

}  // namespace

absl::Span<const Op> BinaryOps() {
  static constexpr auto kOps = [] {
    std::array<Op, std::size(kBinaries)> ops{};
    for (size_t i = 0; i < ops.size(); ++i) {
      ops[i] = {kBinaries[i].name, InferBinary, EvaluateBinary, DescribePointwise, SpellBinary};
    }
    return ops;
  }();
  return kOps;
}

}  // namespace untwist::internal
