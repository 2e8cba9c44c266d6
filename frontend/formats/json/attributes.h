// A node's attributes in JSON. The *plain* notation is the value alone, which must suit the operator. The *typed* one,
// such as {"floats": []}, names the kind and is taken on trust.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "frontend/formats/json/syntax.h"
#include "frontend/formats/storage/input.h"
#include "frontend/formats/storage/output.h"
#include "ir/graph.h"
#include "ir/ops/schema.h"

namespace untwist::internal {

// The attributes that a node may write plainly.
struct AttributeRules {
  // For `node` under the standard operators of `opset`.
  static AttributeRules For(const Node& node, int64_t opset);

  std::vector<AttributeSchema> known;  // kUndefined is any number, which is read as a scalar tensor.
  bool open = true;                    // Whether there may be others, whose notation then gives their kind.
  int64_t opset = 0;
};

using GraphReader = absl::FunctionRef<absl::StatusOr<GraphPtr>(const Json&)>;
using GraphPrinter = absl::FunctionRef<std::string(const GraphPtr&)>;

absl::StatusOr<std::vector<Attribute>> ReadAttributes(const Json& json, const AttributeRules& rules, DataFiles* data,
                                                      GraphReader read_graph);
std::string PrintAttributes(const std::vector<Attribute>& attributes, const AttributeRules& rules, DataFile* data,
                            GraphPrinter print_graph);

}  // namespace untwist::internal
