// The attributes of a node, taken together.
#pragma once

#include "absl/types/span.h"
#include "ir/model.h"

namespace untwist::internal {

// The same kind and bits. A subgraph equals only itself.
bool SameValue(const Attribute::Value& a, const Attribute::Value& b);

// The same names with the same values, in any order.
bool SameAttributes(const Node& a, const Node& b);

// Whether the list of integers holds nothing but `value`, or is left out.
bool IsAll(const Node& node, absl::string_view attribute, int64_t value);

// Whether `node` has no overload, and no field or attribute value that we do not read.
bool IsFullyRead(const Node& node);

// The graphs that `attribute` holds, which the caller may replace.
absl::Span<GraphPtr> SubgraphsIn(Attribute& attribute);

// `node`, of the body of `function`, with the values that `call` gives to the function's attributes.
Node WithArguments(Node node, const Function& function, const Node& call);

}  // namespace untwist::internal
