// What the operators that only move elements share.
#pragma once

#include <optional>
#include <vector>

#include "ir/ops/pointwise.h"
#include "ir/ops/support.h"

namespace untwist::internal {

// No size is larger, so bounds and steps can be clamped to this before any arithmetic.
inline constexpr int64_t kHugeSize = int64_t{1} << 56;

// Gives `outputs` their symbolic contents, by letting `evaluate` move the positions of the elements of the first
// `data_inputs` inputs. The other inputs must be constant.
void MoveContents(const Call& call, decltype(Op::evaluate) evaluate, size_t data_inputs, Values& outputs);

// An `infer` that adds symbolic contents to what `kInfer` says.
template <auto kInfer, auto kEvaluate, size_t kDataInputs = 1>
absl::StatusOr<Values> WithContents(const Call& call) {
  absl::StatusOr<Values> outputs = kInfer(call);
  if (outputs.ok()) MoveContents(call, kEvaluate, kDataInputs, *outputs);
  return outputs;
}

// One result with the type of input 0.
Values Moved(const Call& call, std::optional<Shape> shape);

// Whether `dim` is above 0 wherever `call` runs.
bool IsPositive(const Call& call, const Dim& dim);

bool AnyUnknown(absl::Span<const Dim> dims);

// The constant integer that `value` holds, if it holds exactly one.
std::optional<int64_t> ScalarOf(const Value& value);

// The elements of `indices`, each in [0, size), where a negative one counts from the end.
absl::StatusOr<Ints> ReadIndices(const Tensor& indices, int64_t size);

// The product of `dims` from `first` up to `last`.
int64_t CountBetween(const Ints& dims, size_t first, size_t last);

// Index i along each axis of the result is index `maps[axis][i]` of `tensor`. Where any is -1, the element is `fill`.
Tensor TakeAlongAxes(const Tensor& tensor, const std::vector<Ints>& maps, const Tensor* fill = nullptr);

// The maps under which TakeAlongAxes changes nothing.
std::vector<Ints> IdentityMaps(const Ints& dims);

// One element whose bits are all 0, or an empty string.
Tensor ZeroOf(DataType type);

// A free axis that all `ports` have.
Axis FreeAxis(const Dim& size, size_t ports);

// The positions of the axes that are not free.
Ints BoundAxes(const Axes& axes);

// An Identity from the first port of `signature` to the other.
Spelling SpellIdentity(const Signature& signature);

}  // namespace untwist::internal
