// Reads the names of sizes that exporters write as expressions, such as "past_sequence_length + sequence_length".
//
// Such a name tells which sizes the author meant the model to get. It proves nothing, so inference never reads it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace untwist::internal {

// The names inside `name`, each once, if it is an expression of them: with integers, + - * / // %, parentheses, and
// floor, ceiling, min and max. None for a plain name.
std::vector<std::string> PartsOfSizeName(absl::string_view name);

// The value of the expression `name`. Nothing if it has no parts, if `size_of` gives nothing for one of them, or if the
// result is not a whole number that a symbol can have.
std::optional<int64_t> EvaluateSizeName(absl::string_view name,
                                        absl::FunctionRef<std::optional<int64_t>(const std::string& part)> size_of);

}  // namespace untwist::internal
