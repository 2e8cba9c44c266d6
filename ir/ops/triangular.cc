// Operators in which an element's position decides what it keeps: cumulative ones, and Trilu.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "ir/ops/moving.h"
#include "ir/ops/rows.h"

namespace untwist::internal {
namespace {

enum TriangularRole { kSummed = 1, kRows, kColumns };

// The signature of an operator that keeps the shape of its one port, with all axes free.
Signature KeepingShape(const Call& call) {
  Signature signature{Stripped(call.node), {0}};
  for (const Dim& size : *call.inputs[0]->shape) signature.axes.push_back(FreeAxis(size, 2));
  return signature;
}

void MakeWhole(Axis& axis, TriangularRole role) {
  axis.kind = Axis::Kind::kWhole;
  axis.role = role;
}

Tensor Int64Scalar(int64_t value) { return Tensor::FromInts({value}).Reshaped({}); }

absl::StatusOr<int> SummedAxis(const Call& call) {
  const std::optional<int64_t> axis = ScalarOf(*call.inputs[1]);
  if (!axis) return Invalid("axis is not one integer");
  return NormalizeAxis(*axis, call.inputs[0]->shape->size());
}

template <typename T, typename Combine>
Tensors Accumulate(const Node& node, const Tensor& input, int axis, T neutral, Combine combine) {
  const bool exclusive = node.GetOr<int64_t>("exclusive", 0) != 0;
  const bool reverse = node.GetOr<int64_t>("reverse", 0) != 0;
  const int64_t size = input.dims()[axis];
  const int64_t inner = CountBetween(input.dims(), axis + 1, input.rank());
  std::vector<T> values = input.To<T>();
  for (int64_t line = 0; line < input.size() / size; ++line) {
    T sum = neutral;
    for (int64_t i = 0; i < size; ++i) {
      T& value = values[(line / inner * size + (reverse ? size - 1 - i : i)) * inner + line % inner];
      const T before = std::exchange(sum, i == 0 ? value : combine(sum, value));
      value = exclusive ? before : sum;
    }
  }
  return {Tensor::From(input.type(), input.dims(), values)};
}

template <typename Combine, int kNeutral>
absl::StatusOr<Tensors> EvaluateCumulative(const Call& call, const Values& /*outputs*/) {
  const Tensor& input = *call.inputs[0]->tensor;
  ASSIGN_OR_RETURN(const int axis, SummedAxis(call));
  if (input.type() == DataType::kFloat64) return Accumulate<double>(call.node, input, axis, kNeutral, Combine());
  if (IsFloat(input.type())) return Accumulate<float>(call.node, input, axis, kNeutral, Combine());
  if (IsInteger(input.type())) return Accumulate<uint64_t>(call.node, input, axis, kNeutral, Combine());
  return Unsupported("a sum or product of ", NameOf(input.type()));
}

absl::StatusOr<Tensors> EvaluateLogCumSumExp(const Call& call, const Values& /*outputs*/) {
  const Tensor& input = *call.inputs[0]->tensor;
  ASSIGN_OR_RETURN(const int axis, NormalizeAxis(call.node.GetOr<int64_t>("axis", 0), input.rank()));
  if (!IsFloat(input.type())) return Unsupported("a logarithm of ", NameOf(input.type()));
  return Accumulate<double>(call.node, input, axis, 0, [](double a, double b) {
    return std::max(a, b) + std::log1p(std::exp(a == b ? 0 : -std::abs(a - b)));
  });
}

std::optional<Signature> DescribeCumSum(const Call& call, const Values& /*outputs*/) {
  const absl::StatusOr<int> axis = SummedAxis(call);
  if (!axis.ok()) return std::nullopt;
  Signature signature = KeepingShape(call);
  MakeWhole(signature.axes[*axis], kSummed);
  return signature;
}

std::vector<Spelling> SpellCumSum(const Signature& signature, int64_t /*opset*/) {
  Spelling spelling = SpellPorts(signature);
  spelling.operands.emplace_back(Int64Scalar(BoundAxes(signature.axes)[0]));
  return Only(std::move(spelling));
}

absl::StatusOr<Values> InferTrilu(const Call& call) {
  const std::optional<Shape>& shape = call.inputs[0]->shape;
  if (shape && shape->size() < 2) return Invalid("the input has rank ", shape->size(), ", not 2 or more");
  return Moved(call, shape);
}

bool IsUpper(const Node& node) { return node.GetOr<int64_t>("upper", 1) != 0; }

std::optional<int64_t> DiagonalOf(const Call& call) {
  const std::optional<int64_t> diagonal = call.input(1) != nullptr ? ScalarOf(*call.input(1)) : 0;
  return diagonal ? std::optional(std::clamp(*diagonal, -kHugeSize, kHugeSize)) : std::nullopt;
}

absl::StatusOr<Tensors> EvaluateTrilu(const Call& call, const Values& /*outputs*/) {
  const Tensor& input = *call.inputs[0]->tensor;
  const std::optional<int64_t> diagonal = DiagonalOf(call);
  if (!diagonal) return Invalid("k is not one integer");
  const bool upper = IsUpper(call.node);
  const int64_t rows = input.dims()[input.rank() - 2];
  const int64_t columns = input.dims().back();
  Ints sources = Iota(input.size());
  for (int64_t& source : sources) {
    const int64_t above = source % columns - source / columns % rows;
    if (upper ? above < *diagonal : above > *diagonal) source = input.size();
  }
  return Tensors{Tensor::Join({input, ZeroOf(input.type())}).Take(input.dims(), sources)};
}

// The columns have the diagonal as their parameter.
std::optional<Signature> DescribeTrilu(const Call& call, const Values& /*outputs*/) {
  const std::optional<int64_t> diagonal = DiagonalOf(call);
  if (!diagonal) return std::nullopt;
  Signature signature = KeepingShape(call);
  MakeWhole(signature.axes[signature.axes.size() - 2], kRows);
  MakeWhole(signature.axes.back(), kColumns);
  signature.axes.back().parameters = {*diagonal};
  return signature;
}

// Swapping rows and columns swaps the triangles.
std::vector<Spelling> SpellTrilu(const Signature& signature, int64_t /*opset*/) {
  const Ints matrix = BoundAxes(signature.axes);
  if (matrix[0] + 2 != std::ssize(signature.axes)) return {};
  const bool swapped = signature.axes.back().role == kRows;
  const int64_t diagonal = signature.axes[matrix[swapped ? 0 : 1]].parameters[0].constant();
  Spelling spelling = SpellPorts(signature);
  if (swapped) spelling.node.Set("upper", int64_t{IsUpper(signature.node) ? 0 : 1});
  if (diagonal != 0) spelling.operands.emplace_back(Int64Scalar(swapped ? -diagonal : diagonal));
  return Only(std::move(spelling));
}

}  // namespace

absl::Span<const Op> TriangularOps() {
  static constexpr Op kOps[] = {
      {"CumSum", InferLikeInput, EvaluateCumulative<std::plus<>, 0>, DescribeCumSum, SpellCumSum},
      {"CumProd", InferLikeInput, EvaluateCumulative<std::multiplies<>, 1>},
      {"LogCumSumExp", InferLikeInput, EvaluateLogCumSumExp},
      {"Trilu", InferTrilu, EvaluateTrilu, DescribeTrilu, SpellTrilu},
  };
  return kOps;
}

}  // namespace untwist::internal
