// A value while a graph runs, and the operators on those that are no tensors.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "ir/graph.h"

namespace untwist::internal {

// An optional value is what it holds, or else nothing, as is an input that is left out.
struct Datum {
  enum class Kind { kNothing, kTensor, kSequence };

  Kind kind = Kind::kNothing;
  std::vector<Tensor> tensors;

  // Whether it depends on the elements of an input, and not only on constants and sizes.
  bool varies = false;

  // The coarsest floats that it was computed in, and whether a quantizer lies on the way. A run only passes these on.
  enum class Precision { kExact, kSingle, kHalf, kLow };
  Precision precision = Precision::kExact;
  bool is_quantized = false;

  // Takes on `varies`, `precision` and `is_quantized` from a value that it is computed from.
  void Inherit(const Datum& source) {
    varies |= source.varies;
    precision = std::max(precision, source.precision);
    is_quantized |= source.is_quantized;
  }

  static Datum Of(Tensor tensor) { return {Kind::kTensor, {std::move(tensor)}}; }

  // Null unless it is a tensor.
  const Tensor* tensor() const { return kind == Kind::kTensor ? tensors.data() : nullptr; }
};

using Data = std::vector<Datum>;

// The one element of `datum`, which must be of `type`. Messages call it `what`.
absl::StatusOr<int64_t> ScalarOf(const Datum& datum, DataType type, absl::string_view what);

// `parts` joined along `axis`, which `is_new` inserts.
absl::StatusOr<Tensor> Concatenate(std::vector<Tensor> parts, int64_t axis, bool is_new);

// `whole` at each index along `axis`, without that axis.
absl::StatusOr<std::vector<Tensor>> Unstack(const Tensor& whole, int64_t axis);

// The one result of `node` if it builds, reads or passes on a sequence or an optional value.
std::optional<absl::StatusOr<Datum>> EvaluateContainer(const Node& node, const Data& inputs);

}  // namespace untwist::internal
