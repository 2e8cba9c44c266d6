// What a declared dimension says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ir/graph.h"

namespace untwist::internal {

// Exporters also leave a size open by making it negative.
inline std::optional<int64_t> FixedSizeOf(const DeclaredDim& dim) {
  const auto* size = std::get_if<int64_t>(&dim.size);
  return size != nullptr && *size >= 0 ? std::optional(*size) : std::nullopt;
}

// Null if the size has no name. Sizes that are called "?" need not be equal.
inline const std::string* NameOfSize(const DeclaredDim& dim) {
  const auto* name = std::get_if<std::string>(&dim.size);
  return name != nullptr && !name->empty() && *name != "?" ? name : nullptr;
}

}  // namespace untwist::internal
