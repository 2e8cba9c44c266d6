// Shapes, contents and signatures of operators whose ports line up axis by axis, as in broadcasting.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "ir/ops/op.h"

namespace untwist::internal {

// A value of `type`, in the shape that all inputs broadcast to.
absl::StatusOr<Value> BroadcastInputs(const Call& call, DataType type);

// Whether `from` broadcasts to `to` at every size, leaving it as it is.
bool BroadcastsTo(const Shape& from, const Shape& to);

// Sets each element of `output` to `combine` of those of all inputs, if they have contents.
void CombineContents(const Call& call, absl::FunctionRef<Dim(absl::Span<const Dim>)> combine, Value& output);

// The element of a bool value for a claim that may be proved to hold, or proved to fail.
Dim Verdict(bool holds, bool fails);

// The axes of ports that have `shapes`, aligned at their ends. The last is the result's, and none has a higher rank.
Axes BroadcastAxes(absl::Span<const Shape> shapes);

// The positions of the inputs that are given.
std::vector<int> GivenInputs(const Call& call);

// The signature in which every input is a port that broadcasts to the first output.
std::optional<Signature> DescribePointwise(const Call& call, const Values& outputs);

// A list of one. Braces would copy it.
std::vector<Spelling> Only(Spelling spelling);

// The node of `signature` on its ports, each with one dimension for each axis.
Spelling SpellPorts(const Signature& signature);

// That spelling, with every operand broadcasting.
std::vector<Spelling> SpellPointwise(const Signature& signature, int64_t opset);

// The positions of the axes that have `role`.
Ints AxesWithRole(const Axes& axes, int role);

// Whether `axis` is free and of size 1 on every port, so that it says nothing.
bool IsUnit(const Axis& axis);

// The position of the first axis with `role`, if all from there on have it or are units.
std::optional<int64_t> TrailingAxes(const Axes& axes, int role);

}  // namespace untwist::internal
