// x * scale + shift, for constants that broadcast to x: what a chain of Mul, Add, Sub and Div by constants comes to.
#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {

// A rule makes no constant with a value for each of more channels than this.
inline constexpr int64_t kMostChannels = 1 << 20;

// A buffer as [outer, channels, inner].
struct Channels {
  Dim outer;
  int64_t count;
  Dim inner;
};

Channels ChannelsAt(absl::Span<const Dim> shape, size_t axis);

struct Affine {
  Id x;
  DataType type;
  Shape extents;  // A shape of x.

  // Each has one dimension for each extent, of that size or 1, and is float64 or int64 whatever `type` is.
  std::optional<Tensor> scale;
  std::optional<Tensor> shift;

  bool IsPositiveScale() const;

  // The scale and the shift of each channel. Nothing if one varies in another way.
  struct ByChannel {
    std::vector<double> scale;
    std::vector<double> shift;
  };
  std::optional<ByChannel> Over(const Channels& channels) const;
};

// The operand that is not constant, if `operation` on `operands` is arithmetic between it and a constant.
std::optional<int> VariablePort(const TensorEGraph& egraph, const Operation* operation, absl::Span<const Id> operands);

// Whether the class has such an e-node.
bool IsAffine(const TensorEGraph& egraph, Id id);

// `affine`, if no scale is infinite or so small that it could round to 0, which would turn infinity into NaN, and no
// shift is so large that adding it is a way to round or to mask.
std::optional<Affine> IfTame(Affine affine);

// The same test of one shift.
bool IsTameShift(DataType type, double shift);

// That arithmetic, if its constant is tame.
std::optional<Affine> AffineOf(const TensorEGraph& egraph, const Operation* operation, absl::Span<const Id> operands);

// The ways in which the class is one such operation, or a scale and then a shift, of an x that is `wanted`. No constant
// is read for any other.
std::vector<Affine> AffineForms(const TensorEGraph& egraph, Id id, absl::FunctionRef<bool(Id x)> wanted);

// outer(inner(x)), if the constants stay tame.
std::optional<Affine> Compose(const Affine& inner, const Affine& outer);

// Adds the Mul and the Add as sites, and returns the class of the result.
Id AddAffine(TensorEGraph& egraph, const Affine& affine, int span);

}  // namespace untwist::internal
