// Attention as it was found: softmax(scale * queries @ keys + masks) @ values, over indices in any order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/fusions/indices.h"

namespace untwist::internal {

inline constexpr char kMultiHeadAttention[] = "com.microsoft.MultiHeadAttention";

struct Attention {
  // What is added to the scores: `value * factor`, or for a condition 0 where it is `keeps` and else `factor`.
  struct Mask {
    Indexed value;
    double factor;
    std::optional<bool> keeps;
  };

  IndexSpace space;
  Indexed result, values, weights, queries, keys;
  Indices positions;  // Of the keys.
  Indices depth;      // What a query and a key are summed over.
  Indices repeated;   // Along these the keys or values were copied.
  double scale = 1;
  std::vector<Mask> masks;
  std::vector<std::pair<std::string, Indexed>> temperatures;  // Each Mul or Div of the scores that is not by a number.
  bool is_widened = false;                                    // Whether the Softmax is in float32 and the rest is not.
};

// Adds each operator that the target wants, with `heads` as the heads and the other indices as the batch or the rows.
void AddAttention(TensorEGraph& egraph, const Attention& attention, const Indices& heads);

}  // namespace untwist::internal
