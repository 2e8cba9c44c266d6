// The attributes of ONNX's standard operators. JSON needs them to tell 1 from 1.0, and to catch a misspelt name.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// The numbers are ONNX's.
enum class AttributeKind {
  kUndefined,
  kFloat,
  kInt,
  kString,
  kTensor,
  kGraph,
  kFloats,
  kInts,
  kStrings,
  kTensors,
  kGraphs,
  kSparseTensor,
  kSparseTensors,
  kType,
  kTypes,
};

// "float", "ints", "sparse_tensor", ...
absl::string_view NameOf(AttributeKind kind);
std::optional<AttributeKind> AttributeKindNamed(absl::string_view name);

struct AttributeSchema {
  absl::string_view name;
  AttributeKind kind;
};

// Later opsets may add attributes that we do not know.
inline constexpr int64_t kNewestSchemas = 26;

// The attributes of the standard operator `op` at `opset`, or nothing if there is no such operator.
std::optional<std::vector<AttributeSchema>> AttributesOf(absl::string_view op, int64_t opset);

// The standard operator from which `op` differs only in case, spaces or punctuation, if there is one.
std::optional<absl::string_view> OperatorMisspeltAs(absl::string_view op);

}  // namespace untwist::internal
