// What a declaration says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ir/graph.h"
#include "ir/value.h"

namespace untwist::internal {

// Exporters also leave a size open by making it negative.
inline std::optional<int64_t> FixedSizeOf(const DeclaredDim& dim) {
  const auto* size = std::get_if<int64_t>(&dim.size);
  return size != nullptr && *size >= 0 ? std::optional(*size) : std::nullopt;
}

// Null if the size has no name, or only one that exporters give to every open size.
const std::string* NameOfSize(const DeclaredDim& dim);

// The type, the rank and the fixed sizes. The other sizes are Unknown.
Value Declared(const Declaration& declaration);

// Whether the two differ in type, in rank, or in a size that both fix.
bool Contradicts(const Declaration& declaration, const Value& value);

// Opens each fixed size that `value` is not known to have, and returns whether there was one. A size that inference
// doubted must go before the graph changes, since the grounds for the doubt may not outlast the change.
bool OpenUnprovedSizes(Declaration& declaration, const Value& value = {});

}  // namespace untwist::internal
