// Element types and arithmetic, for the operators that compute.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// Whether Tensor::To reads this type.
inline bool IsReal(DataType type) { return IsFloat(type) || IsInteger(type) || type == DataType::kBool; }

// The type that `values` share, skipping those that are null or of unknown type.
absl::StatusOr<DataType> CommonType(absl::Span<const Value* const> values);

// The type that `attribute` names, or `fallback` without one. Unimplemented for a type that we do not know.
absl::StatusOr<DataType> TypeAttribute(const Node& node, absl::string_view attribute, DataType fallback);

// The shape of input `index`, which must have `rank`. Unknown sizes if it is left out or its rank is unknown.
absl::StatusOr<Shape> ShapeOfRank(const Call& call, int index, size_t rank);

// Whether the node names any output but its first.
bool WantsMoreOutputs(const Node& node);

// The first of `outputs`, and as many more as the node lists.
template <typename T>
std::vector<T> Listed(const Node& node, std::vector<T> outputs) {
  outputs.resize(node.outputs.empty() ? 1 : node.outputs.size());
  return outputs;
}

// The tensor of input `index`, in `evaluate`.
inline const Tensor& TensorAt(const Call& call, int index) { return *call.inputs[index]->tensor; }

// What `evaluate` says of an element type that it does not compute in.
absl::Status UnsupportedType(DataType type);

// Unimplemented unless every input that is given is of a floating-point type.
absl::Status RequireFloats(const Call& call);

// What `evaluate` says where the result is undefined, or runtimes disagree on it.
absl::Status UndefinedResult();

bool HasNan(absl::Span<const double> values);
bool AllFinite(absl::Span<const double> values);

// The weight that cubic interpolation with the coefficient `a` gives to an element at a distance `d` of at most 2.
double CubicWeight(double d, double a);

// Holds a value of any integer type.
using Wide = absl::int128;

// The elements of an integer or bool tensor, and back, wrapping.
std::vector<Wide> ToWide(const Tensor& tensor);
Tensor FromWide(DataType type, Ints dims, const std::vector<Wide>& values);

// The product, correct in its low 64 bits.
inline Wide WrappingProduct(Wide a, Wide b) { return absl::Int128Low64(a) * absl::Int128Low64(b); }

// The range of an integer type.
Wide LowestOf(DataType type);
Wide HighestOf(DataType type);

// Whether the whole number `value` is in the range of an integer type. NaN is not.
bool InRange(double value, DataType type);

// `tensor` as a matrix with one row, a *lane*, for each index along the axes that are not in `axes`.
Tensor ToLanes(const Tensor& tensor, const Ints& axes);

// Lets `change` rewrite each lane of the real `tensor`. The result has the same dimensions, and is of `type`.
Tensor MapLanes(const Tensor& tensor, const Ints& axes, DataType type,
                absl::FunctionRef<void(absl::Span<double>)> change);

// first, first + 1, ..., rank - 1
Ints AxesFrom(int64_t first, int64_t rank);

}  // namespace untwist::internal
