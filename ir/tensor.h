// An immutable tensor. Copies share their bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "ir/data_type.h"

namespace untwist::internal {

using Ints = std::vector<int64_t>;

// The product of `dims`, or nothing if one is negative or the nonzero ones pass 2^56.
std::optional<int64_t> CountElements(absl::Span<const int64_t> dims);

class Tensor {
 public:
  Tensor() = default;

  // `bytes` are laid out as ONNX's raw_data, live as long as `owner`, and need not be aligned. Their length must fit
  // `dims`, unless the type is opaque.
  Tensor(DataType type, Ints dims, absl::string_view bytes, std::shared_ptr<const void> owner);
  static Tensor FromBytes(DataType type, Ints dims, std::string bytes);
  static Tensor FromStrings(Ints dims, std::vector<std::string> strings);

  // Converts `values` to the real type `type`. Floats round to nearest; integers wrap; a float becomes an integer by
  // truncation, and 0 if no 64-bit integer is near. T is float, double, int64_t or uint64_t.
  template <typename T>
  static Tensor From(DataType type, Ints dims, std::vector<T> values);

  // A one-dimensional int64 tensor.
  static Tensor FromInts(const Ints& values);

  DataType type() const { return type_; }
  const Ints& dims() const { return dims_; }
  int rank() const { return static_cast<int>(dims_.size()); }
  int64_t size() const { return size_; }
  absl::string_view bytes() const { return bytes_; }
  const std::vector<std::string>& strings() const;

  // What the elements take in a file.
  int64_t StoredBytes() const;

  // The elements of a real tensor, converted as `From` does.
  template <typename T>
  std::vector<T> To() const;

  // The same elements under `dims`, which must count as many.
  Tensor Reshaped(Ints dims) const;

  // Element i of the result is our element `offset` + the sum of i's coordinates times `strides`. Strides may be zero
  // or negative, so this transposes, slices and broadcasts. For every type that is not opaque.
  Tensor Strided(Ints dims, absl::Span<const int64_t> strides, int64_t offset = 0) const;

  // Element i of the result is our element `indices[i]`. For every type that is not opaque.
  Tensor Take(Ints dims, absl::Span<const int64_t> indices) const;

  // The elements of all `parts`, which share a type that is not opaque, in one dimension.
  static Tensor Join(absl::Span<const Tensor> parts);

  // The same type, dimensions and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

  // Reads only the ends of a large tensor, which in a mapped file share their pages with what the reader has parsed.
  template <typename H>
  friend H AbslHashValue(H state, const Tensor& tensor) {
    constexpr size_t kSample = 512;
    const absl::string_view bytes = tensor.bytes_;
    return H::combine(std::move(state), tensor.type_, tensor.dims_, bytes.substr(0, kSample),
                      bytes.substr(bytes.size() - std::min(bytes.size(), kSample)));
  }

 private:
  DataType type_ = DataType::kUndefined;
  Ints dims_;
  int64_t size_ = 0;
  absl::string_view bytes_;
  std::shared_ptr<const void> owner_;  // For strings, their vector.
};

}  // namespace untwist::internal
