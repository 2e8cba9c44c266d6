#include "ir/data_type.h"

#include <iterator>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace untwist::internal {
namespace {

struct Row {
  const char* name;
  Category category;
  int bits;
};

using enum Category;

constexpr Row kTypeRows[] = {
    {"undefined", kOpaque, 0},     {"float32", kFloat, 32},
    {"uint8", kUnsigned, 8},       {"int8", kSigned, 8},
    {"uint16", kUnsigned, 16},     {"int16", kSigned, 16},
    {"int32", kSigned, 32},        {"int64", kSigned, 64},
    {"string", kString, 0},        {"bool", kBool, 8},
    {"float16", kFloat, 16},       {"float64", kFloat, 64},
    {"uint32", kUnsigned, 32},     {"uint64", kUnsigned, 64},
    {"complex64", kComplex, 64},   {"complex128", kComplex, 128},
    {"bfloat16", kFloat, 16},      {"float8e4m3fn", kFloat, 8},
    {"float8e4m3fnuz", kFloat, 8}, {"float8e5m2", kFloat, 8},
    {"float8e5m2fnuz", kFloat, 8}, {"uint4", kUnsigned, 4},
    {"int4", kSigned, 4},          {"float4e2m1", kFloat, 4},
    {"float8e8m0", kFloat, 8},     {"uint2", kUnsigned, 2},
    {"int2", kSigned, 2},
};

bool IsListed(DataType type) { return static_cast<uint32_t>(type) < std::size(kTypeRows); }
const Row& RowOf(DataType type) { return kTypeRows[IsListed(type) ? static_cast<int>(type) : 0]; }

}  // namespace

Category CategoryOf(DataType type) { return RowOf(type).category; }

int BitsOf(DataType type) { return RowOf(type).bits; }

int64_t BytesOf(DataType type, int64_t count) {
  const int bits = BitsOf(type);
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

std::string NameOf(DataType type) {
  return IsListed(type) ? RowOf(type).name : absl::StrCat("type", static_cast<int32_t>(type));
}

std::optional<DataType> DataTypeNamed(absl::string_view name) {
  for (int32_t i = 0; i < std::ssize(kTypeRows); ++i) {
    if (name == kTypeRows[i].name) return static_cast<DataType>(i);
  }
  int32_t number = 0;
  if (absl::ConsumePrefix(&name, "type") && absl::SimpleAtoi(name, &number)) return static_cast<DataType>(number);
  return std::nullopt;
}

}  // namespace untwist::internal
