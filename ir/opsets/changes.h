// Where an operator changed from one opset to the next in a way that its schema does not tell.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"

namespace untwist::internal {

class Passage;

// Each step leaves the node meaning the same on the other side, or replaces it, or says why it can do neither. After
// it, operands move between attributes and inputs, and attributes at their defaults go, as the schema says.
struct Change {
  const char* ops;  // With spaces between them.
  int64_t opset;    // The first in which they are as they are now.
  absl::Status (*down)(Passage& passage);
  absl::Status (*up)(Passage& passage) = nullptr;
};

// Those of one operator and opset apply in this order.
absl::Span<const Change> MovingChanges();
absl::Span<const Change> ComputingChanges();

inline bool IsListedIn(absl::string_view ops, absl::string_view op) {
  const auto names = absl::StrSplit(ops, ' ');
  return std::find(names.begin(), names.end(), op) != names.end();
}

}  // namespace untwist::internal
