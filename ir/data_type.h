// ONNX's element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace untwist::internal {

// The numbers are ONNX's. A newer file may hold a higher one, which is opaque to us.
enum class DataType : int32_t {
  kUndefined = 0,
  kFloat32,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kFloat64,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBfloat16,
  kFloat8E4M3FN,
  kFloat8E4M3FNUZ,
  kFloat8E5M2,
  kFloat8E5M2FNUZ,
  kUint4,
  kInt4,
  kFloat4E2M1,
  kFloat8E8M0,
  kUint2,
  kInt2,
  kFloat6E2M3,  // These two are opaque, too.
  kFloat6E3M2,
};

enum class Category { kOpaque, kFloat, kSigned, kUnsigned, kBool, kComplex, kString };

Category CategoryOf(DataType type);
inline bool IsFloat(DataType type) { return CategoryOf(type) == Category::kFloat; }
inline bool IsInteger(DataType type) {
  return CategoryOf(type) == Category::kSigned || CategoryOf(type) == Category::kUnsigned;
}

// Bits in one element; 0 for strings and opaque types.
int BitsOf(DataType type);

// Bytes in `count` packed elements.
int64_t BytesOf(DataType type, int64_t count);

// "float32", "int4", ...; "type27" for an opaque type.
std::string NameOf(DataType type);
std::optional<DataType> DataTypeNamed(absl::string_view name);

}  // namespace untwist::internal
