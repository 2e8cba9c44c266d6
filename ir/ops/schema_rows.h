// The text from which the schemas are read.
#pragma once

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ir/ops/schema.h"

namespace untwist::internal {

// Each field is a list with spaces between the entries. For example:
//   {"Pad", "1:x:x 11:xx?:x", "mode:string=constant pads:ints:2:10", "pads:ints:1:11"}
struct SchemaRow {
  const char* ops;

  // opset:inputs:outputs, from that opset on, as in `Arity`. An operator is gone from an opset that nothing follows.
  const char* arities;

  // name:kind, then :first:last if only some opsets have it, then =default if it has one. "1..." is 1 for each axis.
  const char* attributes = "";

  // name:form:position:first, as in `OperandSchema`.
  const char* operands = "";
};

absl::Span<const SchemaRow> StandardSchemaRows();

// Those of ONNX Runtime, in version 1 of com.microsoft, and the two that it adds to the standard domain.
absl::Span<const SchemaRow> MicrosoftSchemaRows();
absl::Span<const SchemaRow> UnofficialSchemaRows();

// The schema of the row whose Op::name is `name`, or null.
const Schema* SchemaOfRow(absl::string_view name);

}  // namespace untwist::internal
