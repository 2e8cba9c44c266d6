// ValueInfoProto, to and from Declaration.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "ir/graph.h"

namespace untwist::internal {

absl::StatusOr<Declaration> DecodeDeclaration(absl::string_view bytes);
absl::StatusOr<absl::Cord> EncodeDeclaration(const Declaration& declaration);

}  // namespace untwist::internal
