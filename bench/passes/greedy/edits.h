// The questions and the small edits that several passes share.
#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "bench/passes/greedy/draft.h"

namespace untwist::internal {

// The producer of `name`, if it is an `op` and `name` has one use.
const Node* SoleProducer(const Draft& draft, const std::string& name, absl::string_view op);

// The permutation of a Transpose. Nothing for any other node, or for null.
std::optional<Ints> PermOf(const Draft& draft, const Node* node);

// Whether it is a Reshape, Flatten, Squeeze or Unsqueeze. False for null.
bool IsReshape(const Node* node);

// Whether it is a QuantizeLinear or DequantizeLinear.
bool IsQuantization(const Node& node);

// Whether each element of the result depends only on those at its place. Holds for a quantization with one scale.
bool IsElementwise(const Draft& draft, const Node& node);

// Whether the value is a stored constant, or the DequantizeLinear of one. Rearranging it then adds no node.
bool IsWeight(const Draft& draft, const std::string& name);

// Whether the value is an unseeded random tensor with one use, which may be drawn in any shape.
bool IsLoneDraw(const Draft& draft, const std::string& name);
std::string Redrawn(Draft& draft, const std::string& name, const Shape& shape);

// `name` under `perm`. This composes with a Transpose that made it, folds into a weight, and reuses an equal Transpose.
std::string Transposed(Draft& draft, std::string name, Ints perm);

// If `node` is a Transpose of a Transpose, makes one of the two, or none.
void MergeTranspose(Draft& draft, const Node& node);

// `name` in `shape`, if a target can be found: a constant, or that of `like`, a node whose result has this shape.
std::optional<std::string> Reshaped(Draft& draft, const std::string& name, const Shape& shape,
                                    const Node* like = nullptr);

// Adds `node`, with a result of the type and shape of `name`, in the place of that value.
void ReplaceByNode(Draft& draft, const std::string& name, Node node);

// `shape` with leading 1s up to `rank`.
Shape Widened(Shape shape, size_t rank);

}  // namespace untwist::internal
