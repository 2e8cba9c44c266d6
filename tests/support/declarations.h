// Declarations as text.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/declared.h"

namespace untwist::internal {

// "x: float32[N,3,?]; s: sequence of int64"
inline std::string PrintDeclarations(const std::vector<Declaration>& declarations) {
  const auto append_size = [](std::string* text, const DeclaredDim& dim) {
    *text += FixedSizeOf(dim) ? absl::StrCat(*FixedSizeOf(dim)) : NameOfSize(dim) != nullptr ? *NameOfSize(dim) : "?";
  };
  return absl::StrJoin(declarations, "; ", [&](std::string* text, const Declaration& declared) {
    const ComposedType type = declared.WholeType();
    absl::StrAppend(text, declared.name, ": ", declared.composed ? "sequence of " : "", NameOf(type.type));
    if (type.shape) absl::StrAppend(text, "[", absl::StrJoin(*type.shape, ",", append_size), "]");
  });
}

}  // namespace untwist::internal
