#include "ir/tensor.h"

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "ir/mapping.h"
#include "ir/small_float.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX stores tensors little-endian");

template <typename To, typename From>
To Convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    if (value >= 0 && value < From{0x1p64}) return static_cast<To>(static_cast<uint64_t>(value));
    return value >= -From{0x1p63} && value < 0 ? static_cast<To>(static_cast<int64_t>(value)) : To{0};
  } else {
    return static_cast<To>(value);
  }
}

// Calls `visit` with a value of the C++ type that `type` is, if there is one.
template <typename Visit>
bool WithNativeType(DataType type, Visit visit) {
  // clang-format off
  switch (type) {
    case DataType::kFloat32: visit(float{}); return true;
    case DataType::kFloat64: visit(double{}); return true;
    case DataType::kInt8: visit(int8_t{}); return true;
    case DataType::kInt16: visit(int16_t{}); return true;
    case DataType::kInt32: visit(int32_t{}); return true;
    case DataType::kInt64: visit(int64_t{}); return true;
    case DataType::kUint8: visit(uint8_t{}); return true;
    case DataType::kUint16: visit(uint16_t{}); return true;
    case DataType::kUint32: visit(uint32_t{}); return true;
    case DataType::kUint64: visit(uint64_t{}); return true;
    default: return false;
  }
  // clang-format on
}

// Elements of at most 16 bits. The first of a byte is in its lowest bits.
uint32_t ReadBits(const char* bytes, int bits, int64_t index) {
  const auto* at = reinterpret_cast<const uint8_t*>(bytes) + index * bits / 8;
  return bits == 16 ? at[0] | at[1] << 8 : (at[0] >> (index * bits % 8)) & ((1U << bits) - 1);
}

// The bits written to must be zero.
void WriteBits(char* bytes, int bits, int64_t index, uint32_t value) {
  auto* at = reinterpret_cast<uint8_t*>(bytes) + index * bits / 8;
  at[0] |= (value & ((1U << bits) - 1)) << (index * bits % 8);
  if (bits == 16) at[1] = value >> 8;
}

int64_t CheckedCount(absl::Span<const int64_t> dims) {
  const std::optional<int64_t> count = CountElements(dims);
  UNTWIST_CHECK(count.has_value());
  return *count;
}

// Builds a tensor from runs of the elements of others of its type.
class Copier {
 public:
  Copier(DataType type, int64_t count) : type_(type), bits_(BitsOf(type)), bytes_(BytesOf(type, count), '\0') {
    UNTWIST_CHECK(CategoryOf(type) != Category::kOpaque);
  }

  void Append(const Tensor& source, int64_t first, int64_t count, int64_t stride) {
    const char* from = source.bytes().data();
    if (type_ == DataType::kString) {
      for (int64_t i = 0; i < count; ++i) strings_.push_back(source.strings()[first + i * stride]);
    } else if (bits_ < 8) {
      for (int64_t i = 0; i < count; ++i) {
        WriteBits(bytes_.data(), bits_, done_ + i, ReadBits(from, bits_, first + i * stride));
      }
    } else if (stride == 1 && count > 1) {
      std::memcpy(&bytes_[done_ * bits_ / 8], from + first * bits_ / 8, count * bits_ / 8);
    } else {
      // clang-format off
      switch (bits_) {
        case 8: Copy<1>(from, first, count, stride); break;
        case 16: Copy<2>(from, first, count, stride); break;
        case 32: Copy<4>(from, first, count, stride); break;
        case 64: Copy<8>(from, first, count, stride); break;
        default: Copy<16>(from, first, count, stride);
      }
      // clang-format on
    }
    done_ += count;
  }

  Tensor Finish(Ints dims) && {
    if (type_ == DataType::kString) return Tensor::FromStrings(std::move(dims), std::move(strings_));
    return Tensor::FromBytes(type_, std::move(dims), std::move(bytes_));
  }

 private:
  template <int kWidth>
  void Copy(const char* from, int64_t first, int64_t count, int64_t stride) {
    char* to = bytes_.data() + done_ * kWidth;
    for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * kWidth, from + (first + i * stride) * kWidth, kWidth);
  }

  DataType type_;
  int bits_;
  std::string bytes_;
  std::vector<std::string> strings_;
  int64_t done_ = 0;
};

}  // namespace

std::optional<int64_t> CountElements(absl::Span<const int64_t> dims) {
  constexpr int64_t kMost = int64_t{1} << 56;
  int64_t count = 1;
  bool empty = false;
  for (const int64_t dim : dims) {
    if (dim < 0 || dim > kMost / count) return std::nullopt;
    if (dim == 0) empty = true;
    if (dim > 0) count *= dim;
  }
  return empty ? 0 : count;
}

Tensor::Tensor(DataType type, Ints dims, absl::string_view bytes, std::shared_ptr<const void> owner)
    : type_(type), dims_(std::move(dims)), size_(CheckedCount(dims_)), bytes_(bytes), owner_(std::move(owner)) {
  UNTWIST_CHECK(CategoryOf(type) == Category::kOpaque || bytes.size() == BytesOf(type, size_));
}

Tensor Tensor::FromBytes(DataType type, Ints dims, std::string bytes) {
  UNTWIST_CHECK(type != DataType::kString);
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {type, std::move(dims), *owner, owner};
}

Tensor Tensor::FromStrings(Ints dims, std::vector<std::string> strings) {
  UNTWIST_CHECK(strings.size() == CheckedCount(dims));
  return {DataType::kString, std::move(dims), {}, std::make_shared<const std::vector<std::string>>(std::move(strings))};
}

template <typename T>
Tensor Tensor::From(DataType type, Ints dims, std::vector<T> values) {
  const auto count = static_cast<int64_t>(values.size());
  UNTWIST_CHECK(count == CheckedCount(dims));
  bool is_as_given = false;
  WithNativeType(type, [&]<typename Native>(Native /*unused*/) { is_as_given = std::is_same_v<Native, T>; });
  if (is_as_given && count > 0) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return {type, std::move(dims), {reinterpret_cast<const char*>(owner->data()), count * sizeof(T)}, owner};
  }
  std::string bytes(BytesOf(type, count), '\0');
  char* to = bytes.data();
  const bool native = WithNativeType(type, [&]<typename Native>(Native /*unused*/) {
    for (int64_t i = 0; i < count; ++i) {
      const auto value = Convert<Native>(values[i]);
      std::memcpy(to + i * sizeof value, &value, sizeof value);
    }
  });
  UNTWIST_CHECK(IsFloat(type) || IsInteger(type) || type == DataType::kBool);
  for (int64_t i = 0; !native && i < count; ++i) {
    const uint32_t pattern = IsFloat(type)     ? EncodeSmallFloat(type, static_cast<double>(values[i]))
                             : IsInteger(type) ? Convert<uint32_t>(values[i])
                                               : values[i] != 0;
    WriteBits(to, BitsOf(type), i, pattern);
  }
  return FromBytes(type, std::move(dims), std::move(bytes));
}

Tensor Tensor::FromInts(const Ints& values) {
  return From(DataType::kInt64, {static_cast<int64_t>(values.size())}, values);
}

const std::vector<std::string>& Tensor::strings() const {
  UNTWIST_CHECK(type_ == DataType::kString);
  return *static_cast<const std::vector<std::string>*>(owner_.get());
}

int64_t Tensor::StoredBytes() const {
  auto total = static_cast<int64_t>(bytes_.size());
  if (type_ == DataType::kString) {
    for (const std::string& text : strings()) total += std::ssize(text) + 2;  // With a tag and a length.
  }
  return total;
}

template <typename T>
std::vector<T> Tensor::To() const {
  UNTWIST_CHECK(IsFloat(type_) || IsInteger(type_) || type_ == DataType::kBool);
  std::vector<T> values(size_);
  const char* from = bytes_.data();
  const bool native = WithNativeType(type_, [&]<typename Native>(Native value) {
    for (int64_t i = 0; i < size_; ++i) {
      std::memcpy(&value, from + i * sizeof value, sizeof value);
      values[i] = Convert<T>(value);
    }
  });
  const int bits = BitsOf(type_);
  const int64_t sign = CategoryOf(type_) == Category::kSigned ? int64_t{1} << (bits - 1) % 8 : 0;
  for (int64_t i = 0; !native && i < size_; ++i) {
    const uint32_t pattern = ReadBits(from, bits, i);
    values[i] = IsFloat(type_)     ? Convert<T>(DecodeSmallFloat(type_, pattern))
                : IsInteger(type_) ? Convert<T>((pattern ^ sign) - sign)
                                   : T(pattern != 0);
  }
  return values;
}

template Tensor Tensor::From(DataType, Ints, std::vector<float>);
template Tensor Tensor::From(DataType, Ints, std::vector<double>);
template Tensor Tensor::From(DataType, Ints, std::vector<int64_t>);
template Tensor Tensor::From(DataType, Ints, std::vector<uint64_t>);
template std::vector<float> Tensor::To() const;
template std::vector<double> Tensor::To() const;
template std::vector<int64_t> Tensor::To() const;
template std::vector<uint64_t> Tensor::To() const;

Tensor Tensor::Reshaped(Ints dims) const {
  UNTWIST_CHECK(CheckedCount(dims) == size_);
  return {type_, std::move(dims), bytes_, owner_};
}

Tensor Tensor::Strided(Ints dims, absl::Span<const int64_t> strides, int64_t offset) const {
  UNTWIST_CHECK(dims.size() == strides.size());
  const int64_t count = CheckedCount(dims);
  Copier copier(type_, count);
  // The innermost axes that step evenly make one run.
  int outer = static_cast<int>(dims.size());
  int64_t run = 1;
  int64_t step = 1;
  for (; outer > 0 && (run == 1 || dims[outer - 1] == 1 || strides[outer - 1] == step * run); --outer) {
    if (run == 1 && dims[outer - 1] > 1) step = strides[outer - 1];
    run *= dims[outer - 1];
  }
  Ints index(outer);
  for (int64_t done = 0; done < count; done += run) {
    copier.Append(*this, offset, run, step);
    for (int axis = outer - 1; axis >= 0; --axis) {
      if (++index[axis] < dims[axis]) {
        offset += strides[axis];
        break;
      }
      offset -= strides[axis] * (dims[axis] - 1);
      index[axis] = 0;
    }
  }
  return std::move(copier).Finish(std::move(dims));
}

Tensor Tensor::Take(Ints dims, absl::Span<const int64_t> indices) const {
  Copier copier(type_, static_cast<int64_t>(indices.size()));
  for (const int64_t index : indices) {
    UNTWIST_CHECK(index >= 0 && index < size_);
    copier.Append(*this, index, 1, 1);
  }
  return std::move(copier).Finish(std::move(dims));
}

Tensor Tensor::Join(absl::Span<const Tensor> parts) {
  int64_t count = 0;
  for (const Tensor& part : parts) count += part.size();
  Copier copier(parts.front().type(), count);
  for (const Tensor& part : parts) {
    UNTWIST_CHECK(part.type() == parts.front().type());
    copier.Append(part, 0, part.size(), 1);
  }
  return std::move(copier).Finish({count});
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.type_ != b.type_ || a.dims_ != b.dims_ || a.bytes_.size() != b.bytes_.size()) return false;
  if (a.type_ == DataType::kString) return a.strings() == b.strings();
  if (a.bytes_.data() == b.bytes_.data()) return true;
  // Equal weights can be many, and must not stay in memory for having been compared.
  constexpr size_t kWorthReleasing = 1 << 16;
  for (size_t done = 0; done < a.bytes_.size(); done += kMappedStep) {
    const bool is_equal = a.bytes_.substr(done, kMappedStep) == b.bytes_.substr(done, kMappedStep);
    for (const Tensor* tensor : {&a, &b}) {
      if (a.bytes_.size() >= kWorthReleasing) ReleasePages(tensor->owner_, tensor->bytes_.substr(done, kMappedStep));
    }
    if (!is_equal) return false;
  }
  return true;
}

}  // namespace untwist::internal
