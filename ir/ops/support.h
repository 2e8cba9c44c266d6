// What the rows of the operator table share.
#pragma once

#include <initializer_list>
#include <limits>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ir/ops/op.h"
#include "ir/status.h"

namespace untwist::internal {

inline constexpr int kMaxRank = 64;
inline constexpr int kMaxSymbolicElements = 64;
inline constexpr int kVariadic = std::numeric_limits<int>::max();

// `axis` in [0, rank), where a negative one counts from the end.
absl::StatusOr<int> NormalizeAxis(int64_t axis, size_t rank);

// Likewise for a list with no repeats, which messages call `what`. The order is kept.
absl::StatusOr<Ints> NormalizeAxes(const Ints& axes, size_t rank, absl::string_view what = "axes");

// `rank` Unknown sizes.
Shape UnknownShape(size_t rank);

// Whether a and b are equal at every size. Unlike `==`, false for Unknown.
inline bool Same(const Dim& a, const Dim& b) { return a == b && !a.is_unknown(); }

// Whether a and b differ at every size.
bool Differ(const Dim& a, const Dim& b);

// The dimensions of `value`, whose shape must be constant, as it is in the `outputs` of `evaluate`.
Ints StaticDims(const Value& value);

// The shape that a and b broadcast to. A size may be Unknown.
absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// `tensor` repeated to `dims`, to which its own must broadcast.
Tensor BroadcastTo(const Tensor& tensor, const Ints& dims);

// The elements of an int64, int32 or bool value with a constant shape of at most kMaxSymbolicElements, from `tensor` or
// `symbolic`. Those that are not known are Unknown. Nothing for any other value.
std::optional<std::vector<Dim>> ContentsOf(const Value& value);

// Records the elements of `value`, whose type and shape are set: as `tensor` if all are constant, else as `symbolic`.
// Does nothing where ContentsOf would give nothing. An element that may not fit the type becomes Unknown.
void SetContents(Value& value, std::vector<Dim> contents);

// A list of integers that may be an attribute in older opsets and an input in newer ones, as the node's schema says.
struct ListOperand {
  absl::string_view name;

  bool IsGiven(const Call& call) const;

  // The elements, of which some may be Unknown. Nothing if the list is not given, or its length is not known.
  std::optional<std::vector<Dim>> Dims(const Call& call) const;

  // The elements, if the list is given and all are constant.
  std::optional<Ints> Constants(const Call& call) const;

  // Adds the list to `spelling` in the form that `opset` wants. False if that is an attribute and a value is symbolic.
  bool Spell(std::vector<Dim> values, int64_t opset, Spelling& spelling) const;
};

// An `infer` for one result with the type and shape of input 0.
absl::StatusOr<Values> InferLikeInput(const Call& call);

// The one integer that `value` holds. Unknown if that cannot be told.
Dim SymbolicScalar(const Value& value);

// The operator and attributes of `node`, less those in `dropped`, for a Signature.
Node Stripped(const Node& node, std::initializer_list<absl::string_view> dropped = {});

}  // namespace untwist::internal
