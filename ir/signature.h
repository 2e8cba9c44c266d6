// How an operator relates the axes of its operands and results, as in einsum. This is all that the rules know of
// where a layout can go.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "ir/dim.h"
#include "ir/graph.h"
#include "ir/layout.h"

namespace untwist::internal {

// A *port* is an operand that is data, or a result. Operands that only describe axes (`axes`, `pads`, a shape) are no
// ports: they become part of the axes.
struct Axis {
  enum class Kind : uint8_t {
    // May be cut into factors, which move anywhere. Its size is the same on every port that has it.
    kFree,
    // Moves in one piece, and may differ in size from port to port.
    kWhole,
    // As kWhole, but multiplying its sizes and parameters by n is the same as a free axis of size n just inside it.
    kScalable,
  };

  Kind kind = Kind::kFree;

  // What the operator does along the axis, in its own numbering. 0 is "nothing: each index is on its own". Free
  // neighbours merge only if their roles are equal.
  int role = 0;

  // The size on each port; 1 where the port lacks the axis or is broadcast along it.
  absl::InlinedVector<Dim, 3> sizes;

  // Bounds, pads and the like, of an axis that is not free.
  std::vector<Dim> parameters;

  // Of a scalable axis: a port that is a scalar, such as Pad's value, and so does not scale.
  int scalar_port = -1;

  friend bool operator==(const Axis&, const Axis&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Axis& axis) {
    return H::combine(std::move(state), axis.kind, axis.role, axis.sizes, axis.parameters);
  }
};

// The axes of one use of an operator, outermost first. Every port is a row-major buffer over these axes, in this
// order. MatMul of [B,M,K] and [K,N] has the axes B, M, K, N.
using Axes = std::vector<Axis>;

struct Signature {
  // The operator and its attributes, less those that depend on the order or number of axes. It has no names.
  Node node;

  // For each operand port, its position among the node's inputs. The results are the ports after these.
  std::vector<int> operands;
  int results = 1;

  Axes axes;

  int ports() const { return static_cast<int>(operands.size()) + results; }
};

// A node that computes a signature, with one dimension for each of its axes.
struct Spelling {
  struct Port {
    int index;
  };
  // An input that is left out, a port, a one-dimensional int64 tensor, or another constant.
  using Operand = std::variant<std::monostate, Port, std::vector<Dim>, Tensor>;

  Node node;  // It has no names.
  std::vector<Operand> operands;
  std::vector<Shape> shapes;  // Of each port.

  // The ports that broadcast, and so may lose leading 1s as long as one port keeps them.
  std::vector<int> broadcasting;
};

// The sizes of `port` along all `axes`.
Shape SizesOn(const Axes& axes, int port);

// The one form of all the ways to group `axes`: free axes of size 1 are dropped, a scalable axis gives the greatest
// common divisor of its sizes and parameters to a free axis, and free neighbours of one role on the same ports merge.
Axes Normalize(const Axes& axes);

// The same computation in another order of axes.
struct Variant {
  Axes axes;                    // Normalized.
  std::vector<Layout> layouts;  // For each port, from the original's buffer to the variant's.
};

// The orders of normalized `axes` that put `port` in `layout`. There are several where axes that the port lacks can
// go to several places, likeliest first, and none if the layout cuts an axis that is not free. The operator may be
// unable to spell any of them.
std::vector<Variant> Reorder(const Axes& axes, int port, const Layout& layout);

// The ways to cut normalized `axes`, and add free axes of size 1 and role 0, so that `port` can have `shape`.
std::vector<Axes> Regroup(const Axes& axes, int port, const Shape& shape);

}  // namespace untwist::internal
