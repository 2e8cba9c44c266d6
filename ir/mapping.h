// Memory that mirrors a file, and so can be given back at any time.
#pragma once

#include <cstddef>
#include <memory>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// How much of a mapping to read before giving it back.
inline constexpr size_t kMappedStep = size_t{8} << 20;

// The owner of a mapping that is never written to. It unmaps it.
std::shared_ptr<const void> OwnerOfMapping(void* start, size_t size);

// Takes `bytes` of `owner` out of our memory if that owns a mapping. They can still be read.
void ReleasePages(const std::shared_ptr<const void>& owner, absl::string_view bytes);

}  // namespace untwist::internal
