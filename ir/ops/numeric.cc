#include "ir/ops/numeric.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "ir/ops/apply.h"
#include "ir/ops/support.h"

namespace untwist::internal {
namespace {

// The permutation that moves `axes` to the end.
Ints MovingLast(const Ints& axes, int rank) {
  Ints perm = Iota(rank);
  std::stable_partition(perm.begin(), perm.end(),
                        [&](int64_t axis) { return std::find(axes.begin(), axes.end(), axis) == axes.end(); });
  return perm;
}

}  // namespace

absl::StatusOr<DataType> CommonType(absl::Span<const Value* const> values) {
  DataType common = DataType::kUndefined;
  for (const Value* value : values) {
    if (value == nullptr || value->type == DataType::kUndefined) continue;
    if (common != DataType::kUndefined && common != value->type) {
      return Invalid("operands of types ", NameOf(common), " and ", NameOf(value->type), " do not mix");
    }
    common = value->type;
  }
  return common;
}

absl::StatusOr<DataType> TypeAttribute(const Node& node, absl::string_view attribute, DataType fallback) {
  const auto number = node.GetOr<int64_t>(attribute, 0);
  if (number == 0) return fallback;
  const auto type = static_cast<DataType>(std::clamp<int64_t>(number, 0, std::numeric_limits<int32_t>::max()));
  if (CategoryOf(type) == Category::kOpaque) return Unsupported(attribute, " is the unknown type ", number);
  return type;
}

absl::StatusOr<Shape> ShapeOfRank(const Call& call, int index, size_t rank) {
  const Value* value = call.input(index);
  if (value == nullptr || !value->shape) return UnknownShape(rank);
  if (value->shape->size() == rank) return *value->shape;
  return Invalid("input ", index, " has shape ", ToString(*value->shape), " but needs rank ", rank);
}

bool WantsMoreOutputs(const Node& node) {
  return node.outputs.size() > 1 &&
         std::any_of(node.outputs.begin() + 1, node.outputs.end(), [](const auto& name) { return !name.empty(); });
}

absl::Status UnsupportedType(DataType type) { return Unsupported("cannot compute this in ", NameOf(type)); }

absl::Status RequireFloats(const Call& call) {
  for (const Value* input : call.inputs) {
    if (input != nullptr && !IsFloat(input->type)) return UnsupportedType(input->type);
  }
  return absl::OkStatus();
}

absl::Status UndefinedResult() { return Unsupported("the result for these operands depends on the runtime"); }

bool HasNan(absl::Span<const double> values) {
  return std::any_of(values.begin(), values.end(), [](double x) { return std::isnan(x); });
}

bool AllFinite(absl::Span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); });
}

double CubicWeight(double d, double a) {
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * a;
}

std::vector<Wide> ToWide(const Tensor& tensor) {
  if (tensor.type() == DataType::kUint64) {
    const std::vector<uint64_t> values = tensor.To<uint64_t>();
    return {values.begin(), values.end()};
  }
  const Ints values = tensor.To<int64_t>();
  return {values.begin(), values.end()};
}

Tensor FromWide(DataType type, Ints dims, const std::vector<Wide>& values) {
  std::vector<uint64_t> low(values.size());
  for (size_t i = 0; i < values.size(); ++i) low[i] = absl::Int128Low64(values[i]);
  return Tensor::From(type, std::move(dims), low);
}

Wide LowestOf(DataType type) { return CategoryOf(type) == Category::kSigned ? -(Wide{1} << (BitsOf(type) - 1)) : 0; }

Wide HighestOf(DataType type) { return LowestOf(type) + (Wide{1} << BitsOf(type)) - 1; }

bool InRange(double value, DataType type) {
  return value >= static_cast<double>(LowestOf(type)) && value < static_cast<double>(HighestOf(type) + 1);
}

Tensor ToLanes(const Tensor& tensor, const Ints& axes) {
  const Tensor moved = Transposed(tensor, MovingLast(axes, tensor.rank()));
  const absl::Span<const int64_t> dims = moved.dims();
  return moved.Reshaped(
      {*CountElements(dims.first(dims.size() - axes.size())), *CountElements(dims.last(axes.size()))});
}

Tensor MapLanes(const Tensor& tensor, const Ints& axes, DataType type,
                absl::FunctionRef<void(absl::Span<double>)> change) {
  const Tensor lanes = ToLanes(tensor, axes);
  const int64_t length = lanes.dims()[1];
  std::vector<double> values = lanes.To<double>();
  for (int64_t first = 0; first < lanes.size(); first += length) change(absl::MakeSpan(&values[first], length));
  const Ints perm = MovingLast(axes, tensor.rank());
  return Transposed(Tensor::From(type, Permute(tensor.dims(), perm), values), InversePerm(perm));
}

Ints AxesFrom(int64_t first, int64_t rank) {
  Ints axes;
  for (int64_t axis = first; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

}  // namespace untwist::internal
