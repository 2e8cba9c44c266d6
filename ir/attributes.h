// The attributes of a node, taken together.
#pragma once

#include "ir/model.h"

namespace untwist::internal {

// The same kind and bits. A subgraph equals only itself.
bool SameValue(const Attribute::Value& a, const Attribute::Value& b);

// The same names with the same values, in any order.
bool SameAttributes(const Node& a, const Node& b);

// Whether the list of integers holds nothing but `value`, or is left out.
bool IsAll(const Node& node, absl::string_view attribute, int64_t value);

// `node`, of the body of `function`, with the values that `call` gives to the function's attributes.
Node WithArguments(Node node, const Function& function, const Node& call);

}  // namespace untwist::internal
