// The nodes that give a buffer another shape or layout. Each has the ports 0, its operand, and 1, its result.
#pragma once

#include <optional>
#include <vector>

#include "extract/target/target.h"
#include "ir/layout.h"
#include "ir/signature.h"
#include "ir/value.h"

namespace untwist::internal {

// A node that turns `from` into `to` at every size, 0 included. Its target is a constant wherever one will do. Nothing
// if the opset has no such node.
std::optional<Spelling> SpellReshape(const Shape& from, const Shape& to, const Facts& facts, int64_t opset,
                                     const Target& target);

// A Transpose of an operand of shape `from`, if that shape is fine enough for `layout`. With `to`, only one that gives
// this shape; without, dimensions of size 1 stay where they are.
std::optional<Spelling> SpellTranspose(const Layout& layout, const Shape& from, const Shape* to = nullptr);

// The Transpose that undoes `transpose`.
Spelling InverseTranspose(const Spelling& transpose);

// A DepthToSpace or SpaceToDepth that applies `layout` to an operand of shape `from`.
std::optional<Spelling> SpellBlockShuffle(const Layout& layout, DataType type, const Shape& from, int64_t opset);

}  // namespace untwist::internal
