// A Conv and a product with a constant matrix as one thing, a linear map, and the algebra of such maps.
#pragma once

#include <optional>
#include <vector>

#include "ir/ops/window.h"
#include "rules/weights/linear.h"

namespace untwist::internal {

// What the elements of a weight mean. They are in the order [outputs, inputs / groups, taps].
struct Kernel {
  int64_t inputs;
  int64_t outputs;
  int64_t groups;
  Window window;               // With its pads spelled out.
  bool is_transposed = false;  // If so, they are [inputs, outputs].

  int64_t taps() const;
  int64_t size() const { return outputs * (inputs / groups) * taps(); }

  // Whether each position of the result depends on that position alone.
  bool IsPointwise() const;

  // Whether each result reads all that it reads under `other`, so that the two add up with no zero among the weights.
  bool Covers(const Kernel& other) const;
};

// x @ w on [B,S,K] has the shape [B*S,K,1], and w @ x on [B,K,S] has [B,K,S].
struct LinearMap {
  Id x;
  Shape shape;  // Of x: a batch, the channels, and the positions.
  Shape result;
  bool is_conv;
  Kernel kernel;
  Id weight;
  std::vector<double> bias;  // By channel. Empty if all are 0.
};

// The operand that is not constant, if `node` is a Conv, MatMul or Gemm with a constant weight. It reads no constant.
std::optional<Id> DataOfMap(const TensorEGraph& egraph, const ENode& node);

// Whether the class has such an e-node on the family of `x`.
bool IsMapOf(const TensorEGraph& egraph, Id id, Id x);

std::optional<LinearMap> MapOf(const TensorEGraph& egraph, const ENode& node);

// The pointwise `map` on an x of `shape`, whose channels are on `axis`.
std::optional<LinearMap> Placed(LinearMap map, Id x, const Shape& shape, size_t axis);

// The next three make a new weight, which is computed only if it is chosen, and declined if it leaves its type's range.

// The sum of `terms`, which have one x and one result, each with its sign. The first covers the others.
LinearMap Summed(TensorEGraph& egraph, const std::vector<LinearMap>& terms, const std::vector<double>& signs);

// The kernel of outer(inner(x)), if that is one map. One of the two must be pointwise.
std::optional<Kernel> KernelOfBoth(const LinearMap& inner, const LinearMap& outer);
std::optional<LinearMap> Composed(TensorEGraph& egraph, const LinearMap& inner, const LinearMap& outer);

// What `count` input channels from `first` add to `map`, which has one group, if they are the class `x`.
LinearMap OnChannels(TensorEGraph& egraph, LinearMap map, Id x, int64_t first, int64_t count);

// Adds a Conv, or a MatMul and an Add. The result is not given if that cannot be done.
Shaped AddMap(TensorEGraph& egraph, Builder& add, const LinearMap& map);

}  // namespace untwist::internal
