// What is known of a value that is one of several, as an element of a sequence is.
#pragma once

#include <optional>

#include "ir/ops/op.h"

namespace untwist::internal {

// What holds of both, contents aside.
Value Either(const Value& a, const Value& b);

// `value` without its contents.
inline Value WithoutContents(const Value& value) { return Either(value, value); }

// The result of an operator that builds or reads a sequence. Nothing for any other.
std::optional<Value> InferSequenceOperator(const Call& call);

}  // namespace untwist::internal
