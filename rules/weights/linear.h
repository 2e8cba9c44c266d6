// Operators that are linear in a constant weight, seen alike: each channel of the result has its own part of the
// weight, and its own bias.
#pragma once

#include <optional>
#include <vector>

#include "rules/algebra/affine.h"
#include "rules/language/build.h"

namespace untwist::internal {

inline constexpr OperatorNames kLinear = "Conv|ConvTranspose|MatMul|Gemm|LayerNormalization";

// Its inputs are two factors, and a bias that may be left out.
struct Linear : Application {
  int weight = 1;  // Which of the factors it is.
  Channels in_weight;
  Channels in_result;
  std::optional<Channels> in_data;  // Those that a Conv or a product sums over.

  const Shaped& data() const { return inputs[1 - weight]; }
  int64_t groups() const { return node.GetOr<int64_t>("group", 1); }

  // Whether the weight is [inputs, outputs].
  bool IsTransposed() const { return node.op != "Conv" && in_weight.inner == 1; }
};

// `node` as such an operator, if it is one on floats, with a constant weight and at most one bias for each channel.
std::optional<Linear> LinearOf(const TensorEGraph& egraph, const ENode& node);

// The bias of each channel, which is 0 if `linear` has none.
std::optional<std::vector<double>> BiasOf(const TensorEGraph& egraph, const Linear& linear);

// Whether it has a form with a bias. A stack of products with one weight is one Gemm only if the weight is on the
// right.
bool TakesBias(const Linear& linear);

// False if it takes none, or a value is not finite in the operator's type.
bool SetBias(TensorEGraph& egraph, Linear& linear, const std::vector<double>& bias);

// Adds to `bias` what the weight makes of an input that is `shift` everywhere. False unless that is tame: what cancels
// it in the result would leave only its rounding error.
bool AddResponse(const TensorEGraph& egraph, Id weight, int64_t groups, bool is_transposed,
                 const std::vector<double>& shift, std::vector<double>& bias);

// Whether the weights of one channel are finite in `type`, and not all so small that they lose their digits.
bool KeepsDigits(DataType type, absl::Span<const double> weights);

// Which channel each element of a weight belongs to. Runs of `length` elements go through the `in_group` channels of
// one group, `repeats` times, then through those of the next group, and after the last start again. The input channels
// of a Conv's weight [6,2,3,3] with two groups are {9, 2, 3}, and its output channels are {18, 6, 1}.
struct Runs {
  int64_t length;
  int64_t in_group;
  int64_t repeats;
};

// Multiplies each weight by the scale of its channel. The product is computed only if it is chosen, and declined if a
// channel leaves the range of its type.
void ScaleWeight(TensorEGraph& egraph, Linear& linear, const Runs& runs, std::vector<double> scales);

}  // namespace untwist::internal
