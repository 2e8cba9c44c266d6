#include "frontend/formats/storage/npy.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "frontend/formats/storage/input.h"
#include "ir/layout.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// The text between `start` and the next `end`.
absl::StatusOr<absl::string_view> Field(absl::string_view header, absl::string_view start, char end) {
  const size_t first = header.find(start);
  const size_t last = first == absl::string_view::npos ? first : header.find(end, first + start.size());
  if (last == absl::string_view::npos) return Invalid("the header describes no plain array");
  return header.substr(first + start.size(), last - first - start.size());
}

// `code` is the byte order, the kind and the width, as in "<f4".
absl::StatusOr<DataType> TypeOf(absl::string_view code) {
  if (code == "|b1") return DataType::kBool;
  std::optional<DataType> type;
  if (code.size() == 3 && code[0] != '>') {
    const char* kind = code[1] == 'f' ? "float" : code[1] == 'i' ? "int" : code[1] == 'u' ? "uint" : "";
    type = DataTypeNamed(absl::StrCat(kind, 8 * (code[2] - '0')));
  }
  if (!type) return Invalid("type ", Quoted(code), " is no little-endian number");
  return *type;
}

}  // namespace

absl::StatusOr<Tensor> ReadNpy(MappedFile file) {
  absl::string_view& bytes = file.bytes;
  if (!absl::ConsumePrefix(&bytes, "\x93NUMPY") || bytes.size() < 6) return Invalid("this is no .npy file");
  const size_t width = bytes[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[2], width);
  bytes.remove_prefix(2 + width);
  if (length > bytes.size()) return Invalid("the file is truncated");
  const absl::string_view header = bytes.substr(0, length);
  bytes.remove_prefix(length);

  ASSIGN_OR_RETURN(const absl::string_view code, Field(header, "'descr': '", '\''));
  ASSIGN_OR_RETURN(const DataType type, TypeOf(code));
  ASSIGN_OR_RETURN(const absl::string_view shape, Field(header, "'shape': (", ')'));
  Ints dims;
  for (const absl::string_view size : absl::StrSplit(shape, ',', absl::SkipWhitespace())) {
    if (!absl::SimpleAtoi(size, &dims.emplace_back())) return Invalid("shape ", Quoted(shape), " is not one");
  }
  ASSIGN_OR_RETURN(const Tensor tensor, TensorIn(file, type, dims));
  if (!absl::StrContains(header, "'fortran_order': True")) return tensor;
  Ints strides = StridesOf(Ints(dims.rbegin(), dims.rend()));
  std::ranges::reverse(strides);
  return tensor.Strided(dims, strides);
}

}  // namespace untwist::internal
