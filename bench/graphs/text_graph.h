// Graphs as short text, for tests and benchmarks.
//
//   opset 13                                  (17 if left out)
//   x: f32[N,3,?]                             an input; f16, f32, f64, i8 ... u64, or any type's full name
//   c: f32[3] = [1, -2.5, inf]                a constant
//   w: f32[3,5] = random                      a constant with seeded values
//   a = Transpose(x, perm=[1,2,0])            attributes: 1, 0.5, "text", [1,2], [0.5,1.0]
//   b = Reshape(a, [0,-1])                    inline constants: 1 and [1,2] are int64, 0.5 and [0.5] float32
//   p, q = custom.Op(b, _, c)                 a domain, and an input left out
//   return p, q                               (the outputs of the last node if left out)
//
// Statements end at a newline or a semicolon.
#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "ir/model.h"

namespace untwist::internal {

// Stops the program on a mistake in `text`.
Model ParseModel(absl::string_view text);

// The nodes of `graph` in that syntax, joined by "; ". Constants of up to 8 elements are written inline.
std::string PrintNodes(const Graph& graph);

}  // namespace untwist::internal
