// MatMul, its quantized forms, and Gemm.
#include <algorithm>
#include <utility>

#include "ir/ops/integer_products.h"
#include "ir/ops/matrix.h"
#include "ir/ops/numeric.h"
#include "ir/ops/pointwise.h"
#include "ir/ops/rows.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

constexpr int kContracted = 1;  // The role of the axis that is summed over.

// The sizes of a product of stacks of matrices. A vector counts as one row on the left, and one column on the right.
struct Factors {
  Shape left_batch, right_batch;
  Dim rows, left_inner, right_inner, columns;
};

// Neither shape may be that of a scalar.
Factors FactorsOf(Shape a, Shape b) {
  if (a.size() == 1) a.insert(a.begin(), 1);
  if (b.size() == 1) b.emplace_back(1);
  return {Shape(a.begin(), a.end() - 2), Shape(b.begin(), b.end() - 2), a.end()[-2], a.back(), b.end()[-2], b.back()};
}

absl::StatusOr<Values> InferProduct(const Value& a, const Value& b, DataType type) {
  if (!a.shape || !b.shape) return Values{{type}};
  const auto mismatch = [&] {
    return Invalid("cannot multiply shapes ", ToString(*a.shape), " and ", ToString(*b.shape));
  };
  if (a.shape->empty() || b.shape->empty()) return mismatch();
  const Factors factors = FactorsOf(*a.shape, *b.shape);
  absl::StatusOr<Shape> shape = BroadcastShapes(factors.left_batch, factors.right_batch);
  if (!shape.ok() || Differ(factors.left_inner, factors.right_inner)) return mismatch();
  if (a.shape->size() > 1) shape->push_back(factors.rows);
  if (b.shape->size() > 1) shape->push_back(factors.columns);
  return Values{{type, *std::move(shape)}};
}

absl::StatusOr<Values> InferMatMul(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  return InferProduct(*call.inputs[0], *call.inputs[1], type);
}

absl::StatusOr<Values> InferMatMulInteger(const Call& call) {
  return InferProduct(*call.inputs[0], *call.inputs[1], DataType::kInt32);
}

absl::StatusOr<Values> InferQLinearMatMul(const Call& call) {
  return InferProduct(*call.inputs[0], *call.inputs[3], call.inputs[7]->type);
}

// For each matrix of `batch`, which one of a stack of `own` is broadcast there.
Ints StackIndices(const Shape& own, const Shape& batch) {
  const Ints dims = *ToInts(own);
  return BroadcastTo(Tensor::From(DataType::kInt64, dims, Iota(*CountElements(dims))), *ToInts(batch)).To<int64_t>();
}

// The product of `a` and `b`, which has `dims`, computed in T.
template <typename T>
Tensor MultiplyIn(const Tensor& a, const Tensor& b, const Ints& dims, DataType type) {
  std::vector<T> result(*CountElements(dims));
  if (result.empty()) return Tensor::From(type, dims, result);
  const Factors factors = FactorsOf(ToShape(a.dims()), ToShape(b.dims()));
  const int64_t rows = factors.rows.constant();
  const int64_t inner = factors.left_inner.constant();
  const int64_t columns = factors.columns.constant();
  const Shape batch = *BroadcastShapes(factors.left_batch, factors.right_batch);
  const Ints lefts = StackIndices(factors.left_batch, batch);
  const Ints rights = StackIndices(factors.right_batch, batch);
  const std::vector<T> left = a.To<T>();
  const std::vector<T> right = b.To<T>();
  for (size_t i = 0; i < lefts.size(); ++i) {
    MultiplyMatrices(left.data() + lefts[i] * rows * inner, right.data() + rights[i] * inner * columns, rows, inner,
                     columns, result.data() + i * rows * columns);
  }
  return Tensor::From(type, dims, result);
}

absl::StatusOr<Tensors> EvaluateMatMul(const Call& call, const Values& outputs) {
  const DataType type = outputs[0].type;
  if (!IsFloat(type) && !IsInteger(type)) return UnsupportedType(type);
  const auto multiply = IsInteger(type)              ? MultiplyIn<uint64_t>
                        : type == DataType::kFloat64 ? MultiplyIn<double>
                                                     : MultiplyIn<float>;
  return Tensors{multiply(TensorAt(call, 0), TensorAt(call, 1), StaticDims(outputs[0]), type)};
}

// Whether, of the two factors, only `port` has the axis.
bool IsOnlyOn(const Axis& axis, int port) { return axis.sizes[port] != 1 && axis.sizes[1 - port] == 1; }

// The contracted axis, over `ports` ports. Nothing if its size is 1, when the normal form would lose it.
std::optional<Axis> ContractedAxis(const Dim& left, const Dim& right, int ports) {
  if (left == 1 || right == 1) return std::nullopt;
  Axis axis{Same(left, right) ? Axis::Kind::kFree : Axis::Kind::kWhole, kContracted, {left, right}};
  axis.sizes.resize(ports, 1);
  return axis;
}

// Whether the axes that only one factor has, if any, supply its rows or columns. Any order could be spelled as a stack
// of products with single rows or columns, which is many times slower than transposing.
bool FillsMatrices(Axes axes, int left) {
  std::erase_if(axes, IsUnit);
  const int64_t inner = AxesWithRole(axes, kContracted)[0];
  const auto has_own = [&](int port) {
    return std::any_of(axes.begin(), axes.end(), [&](const Axis& axis) { return IsOnlyOn(axis, port); });
  };
  return (!has_own(left) || (inner > 0 && IsOnlyOn(axes[inner - 1], left))) &&
         (!has_own(1 - left) || inner + 1 < std::ssize(axes));
}

// ONNX Runtime cannot broadcast a batch of 1 to a batch of 0, unless the right operand is one matrix.
bool MayBroadcastToNothing(absl::Span<const Axis> batch, int right) {
  const auto may_fail = [](const Axis& axis) {
    return (axis.sizes[0] == 1 || axis.sizes[1] == 1) && axis.sizes[2].Lowest() < 1;
  };
  return std::ranges::any_of(batch, may_fail) &&
         std::ranges::any_of(batch, [&](const Axis& axis) { return axis.sizes[right] != 1; });
}

// Nor does it broadcast the left operand where the sums are empty.
bool MayBroadcastEmptySums(absl::Span<const Axis> batch, const Axis& inner, int left) {
  return inner.sizes[left].Lowest() < 1 &&
         std::ranges::any_of(batch, [&](const Axis& axis) { return axis.sizes[left] == 1 && axis.sizes[2] != 1; });
}

// The MatMul whose first operand is the port `left`, for axes in the order batch..., rows, contracted, columns.
std::optional<Spelling> SpellMatMulFrom(Signature signature, int left) {
  Axes& axes = signature.axes;
  const int right = 1 - left;
  const Ints contracted = AxesWithRole(axes, kContracted);
  if (contracted.size() != 1 || !FillsMatrices(axes, left)) return std::nullopt;
  const int64_t inner = contracted[0];
  const Axis unit{.sizes = {1, 1, 1}};
  if (inner + 1 == std::ssize(axes)) axes.push_back(unit);
  if (inner + 2 != std::ssize(axes) || axes.back().sizes[left] != 1) return std::nullopt;
  if (inner == 0 || axes[inner - 1].sizes[right] != 1) axes.insert(axes.begin() + inner, unit);
  const absl::Span<const Axis> batch = absl::MakeSpan(axes).first(axes.size() - 3);
  if (MayBroadcastToNothing(batch, right) || MayBroadcastEmptySums(batch, axes.end()[-2], left)) return std::nullopt;

  Spelling spelling = SpellPorts(signature);
  spelling.operands = {Spelling::Port{left}, Spelling::Port{right}};
  spelling.shapes[left].pop_back();
  spelling.shapes[right].erase(spelling.shapes[right].end() - 3);
  spelling.shapes[2].erase(spelling.shapes[2].end() - 2);
  // A single row must not be taken for a leading 1.
  spelling.broadcasting = spelling.shapes[left].end()[-2] != 1 ? std::vector{0, 1} : std::vector{right};
  return spelling;
}

// The spellings with the operands as they are, and swapped.
template <std::optional<Spelling> (*kSpellFrom)(Signature, int)>
std::vector<Spelling> SpellBothWays(const Signature& signature, int64_t /*opset*/) {
  std::vector<Spelling> spellings;
  for (const int left : {0, 1}) {
    if (std::optional<Spelling> spelling = kSpellFrom(signature, left)) spellings.push_back(*std::move(spelling));
  }
  return spellings;
}

std::optional<Signature> DescribeMatMul(const Call& call, const Values& outputs) {
  if (call.inputs[0]->shape->size() < 2 || call.inputs[1]->shape->size() < 2) return std::nullopt;
  const Factors factors = FactorsOf(*call.inputs[0]->shape, *call.inputs[1]->shape);
  const std::optional<Axis> inner = ContractedAxis(factors.left_inner, factors.right_inner, 3);
  if (!inner) return std::nullopt;
  const Shape batch(outputs[0].shape->begin(), outputs[0].shape->end() - 2);
  Axes axes = BroadcastAxes({factors.left_batch, factors.right_batch, batch});
  axes.push_back({.sizes = {factors.rows, 1, factors.rows}});
  axes.push_back(*inner);
  axes.push_back({.sizes = {1, factors.columns, factors.columns}});
  if (!FillsMatrices(axes, 0)) return std::nullopt;
  return Signature{.node = Stripped(call.node), .operands = {0, 1}, .axes = std::move(axes)};
}

bool IsTransposed(const Node& node, int input) { return node.GetOr<int64_t>(input == 0 ? "transA" : "transB", 0) != 0; }

// The sizes of a Gemm's product, with its flags applied. From opset 29 the left factor may have any rank, which must be
// known.
absl::StatusOr<Factors> GemmFactors(const Call& call) {
  const size_t rank = call.opset >= 29 ? std::max<size_t>(call.inputs[0]->shape->size(), 1) : 2;
  ASSIGN_OR_RETURN(Shape a, ShapeOfRank(call, 0, rank));
  ASSIGN_OR_RETURN(Shape b, ShapeOfRank(call, 1, 2));
  if (IsTransposed(call.node, 0) && rank > 1) std::swap(a.end()[-2], a.back());
  if (IsTransposed(call.node, 1)) std::swap(b[0], b[1]);
  if (Differ(a.back(), b[0])) return Invalid("cannot multiply shapes ", ToString(a), " and ", ToString(b));
  return FactorsOf(std::move(a), std::move(b));
}

absl::StatusOr<Values> InferGemm(const Call& call) {
  ASSIGN_OR_RETURN(const DataType type, CommonType(call.inputs));
  if (call.opset >= 29 && !call.inputs[0]->shape) return Values{{type}};
  ASSIGN_OR_RETURN(const Factors factors, GemmFactors(call));
  Shape shape = factors.left_batch;
  if (!call.inputs[0]->shape || call.inputs[0]->shape->size() > 1) shape.push_back(factors.rows);
  shape.push_back(factors.columns);
  const Value* addend = call.input(2);
  if (addend != nullptr && addend->shape) RETURN_IF_ERROR(BroadcastShapes(*addend->shape, shape).status());
  return Values{{type, shape}};
}

bool AddendFits(const Call& call, const Value& output) {
  return call.input(2) == nullptr || BroadcastsTo(*call.inputs[2]->shape, *output.shape);
}

absl::StatusOr<Tensors> EvaluateGemm(const Call& call, const Values& outputs) {
  RETURN_IF_ERROR(RequireFloats(call));
  if (!AddendFits(call, outputs[0])) return Unsupported("input 2 does not broadcast to the product");
  // ONNX Runtime forgets beta when there is nothing to multiply.
  if (TensorAt(call, 0).size() + TensorAt(call, 1).size() == 0 && call.node.GetOr("beta", 1.0F) != 1)
    return UndefinedResult();
  const auto factor = [&](int index) {
    const Tensor& tensor = TensorAt(call, index);
    return ToLanes(tensor, {std::max(tensor.rank() - (IsTransposed(call.node, index) ? 2 : 1), 0)});
  };
  const Ints dims = StaticDims(outputs[0]);
  const auto multiply = outputs[0].type == DataType::kFloat64 ? MultiplyIn<double> : MultiplyIn<float>;
  std::vector<double> values = multiply(factor(0), factor(1), dims, DataType::kFloat64).To<double>();
  const double alpha = call.node.GetOr("alpha", 1.0F);
  const double beta = call.node.GetOr("beta", 1.0F);
  for (double& value : values) value *= alpha;
  // As in BLAS, the addend is not read if beta is 0.
  if (call.input(2) != nullptr && beta != 0) {
    const std::vector<double> addend = BroadcastTo(TensorAt(call, 2), dims).To<double>();
    for (size_t i = 0; i < values.size(); ++i) values[i] += beta * addend[i];
  }
  return Tensors{Tensor::From(outputs[0].type, dims, values)};
}

std::optional<Signature> DescribeGemm(const Call& call, const Values& outputs) {
  if (call.inputs[0]->shape->size() != 2) return std::nullopt;
  const bool first_transposed = IsTransposed(call.node, 0);
  const bool second_transposed = IsTransposed(call.node, 1);
  // No one order of axes has rows before columns, the contracted axis before rows, and columns before that.
  if ((first_transposed && second_transposed) || !AddendFits(call, outputs[0])) return std::nullopt;
  Signature signature{.node = Stripped(call.node, {"transA", "transB"}), .operands = GivenInputs(call)};
  const Factors factors = *GemmFactors(call);
  const std::optional<Axis> inner = ContractedAxis(factors.left_inner, factors.right_inner, signature.ports());
  if (!inner) return std::nullopt;
  std::vector<Shape> shapes = {{factors.rows, 1}, {1, factors.columns}};
  if (call.input(2) != nullptr) shapes.push_back(*call.inputs[2]->shape);
  shapes.push_back(*outputs[0].shape);
  signature.axes = BroadcastAxes(shapes);
  signature.axes.insert(signature.axes.begin() + (first_transposed ? 0 : second_transposed ? 2 : 1), *inner);
  return signature;
}

// The Gemm whose first operand is the port `left`.
std::optional<Spelling> SpellGemmFrom(Signature signature, int left) {
  enum { kRows, kInner, kColumns };
  Ints places(3, -1);
  for (int64_t i = 0; i < std::ssize(signature.axes); ++i) {
    const Axis& axis = signature.axes[i];
    if (IsUnit(axis)) continue;
    int64_t& place = places[axis.role == kContracted ? kInner : IsOnlyOn(axis, left) ? kRows : kColumns];
    if (place >= 0) return std::nullopt;
    place = i;
  }
  const bool has_columns = places[kColumns] >= 0;
  if (places[kInner] < 0 || (has_columns && places[kColumns] < places[kRows])) return std::nullopt;

  Spelling spelling = SpellPorts(signature);
  std::swap(spelling.operands[0], spelling.operands[left]);
  const auto set_shape = [&](int port, int outer, int inner, const char* flag) {
    const bool transposed = places[inner] >= 0 && places[inner] < places[outer];
    if (transposed) spelling.node.Set(flag, int64_t{1});
    spelling.shapes[port].clear();
    for (const int64_t place : {places[transposed ? inner : outer], places[transposed ? outer : inner]}) {
      spelling.shapes[port].push_back(place >= 0 ? signature.axes[place].sizes[port] : Dim(1));
    }
  };
  set_shape(left, kRows, kInner, "transA");
  set_shape(1 - left, kInner, kColumns, "transB");
  for (int port = 2; port < signature.ports(); ++port) set_shape(port, kRows, kColumns, "");
  if (signature.operands.size() == 3) spelling.broadcasting = {2};
  return spelling;
}

std::vector<Spelling> SpellGemm(const Signature& signature, int64_t opset) {
  if (opset < 11 && signature.operands.size() < 3) return {};
  return SpellBothWays<SpellGemmFrom>(signature, opset);
}

constexpr Op kMatMulOps[] = {
    {"MatMul", InferMatMul, EvaluateMatMul, DescribeMatMul, SpellBothWays<SpellMatMulFrom>},
    {"Gemm", InferGemm, EvaluateGemm, DescribeGemm, SpellGemm},
    {"MatMulInteger", InferMatMulInteger, EvaluateIntegerProduct},
    {"QLinearMatMul", InferQLinearMatMul, EvaluateQLinearProduct},
};

}  // namespace

absl::Span<const Op> MatMulOps() { return kMatMulOps; }

}  // namespace untwist::internal
