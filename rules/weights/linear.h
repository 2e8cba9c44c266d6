// Operators that are linear in a constant weight, seen alike: each channel of the result has its own part of the
// weight, and its own bias.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "rules/algebra/affine.h"
#include "rules/language/build.h"

namespace untwist::internal {

// A rule makes no constant with a value for each of more channels than this.
inline constexpr int64_t kMostChannels = 1 << 20;
// The first opset in which a Gemm needs no bias.
inline constexpr int kOptionalBiasSince = 11;

// A buffer as [outer, channels, inner].
struct Channels {
  Dim outer;
  int64_t count;
  Dim inner;
};

// A Conv, ConvTranspose, MatMul, Gemm or LayerNormalization.
struct Linear {
  Node node;
  std::vector<Shaped> inputs;  // Two factors, and a bias that may be left out.
  int weight = 1;              // Which of the factors it is.
  Channels in_weight;
  Channels in_result;

  const Shaped& data() const { return inputs[1 - weight]; }
};

// `node` as such an operator, if it is one on floats, with a constant weight and at most one bias for each channel.
std::optional<Linear> LinearOf(const TensorEGraph& egraph, const ENode& node);

// The value of `constant`, the scale or the shift of `affine`, for each channel. Nothing if it varies in another way.
std::optional<std::vector<double>> PerChannel(const Affine& affine, const Tensor& constant, const Channels& channels);

// The bias of each channel, which is 0 if `linear` has none.
std::optional<std::vector<double>> BiasOf(const TensorEGraph& egraph, const Linear& linear);

// Whether it has a form with a bias. A stack of products with one weight is one Gemm only if the weight is on the
// right.
bool TakesBias(const Linear& linear);

// False if it takes none, or a value is not finite in the operator's type.
bool SetBias(TensorEGraph& egraph, Linear& linear, const std::vector<double>& bias);

// Multiplies each run of `inner` weights by the scale of its channel. `channels` lists those of the first runs, and
// then they repeat. The product is computed only if it is chosen, and declined if a channel leaves the range of its
// type.
void ScaleWeight(TensorEGraph& egraph, Linear& linear, int64_t inner, std::function<Ints()> channels,
                 std::vector<double> scales);

}  // namespace untwist::internal
