#include "ir/small_float.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/status.h"

namespace untwist::internal {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr uint32_t kE8M0Nan = 0xff;
constexpr int kE8M0Bias = 127;
constexpr int kDoubleBias = 1023;
constexpr int kDoubleMantissaBits = 52;

enum class Specials {
  kIeee,      // The highest exponent holds infinity and NaNs.
  kNanOnTop,  // Only the highest pattern is NaN.
  kNanAtMinusZero,
  kNone,
};

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
  uint32_t largest() const {
    if (specials == Specials::kIeee) return sign() - (1U << mantissa_bits) - 1;
    return sign() - (specials == Specials::kNanOnTop ? 2 : 1);
  }
};

FloatFormat FormatOf(DataType type) {
  switch (type) {
    case DataType::kFloat16:
      return {5, 10, 15, Specials::kIeee};
    case DataType::kBfloat16:
      return {8, 7, 127, Specials::kIeee};
    case DataType::kFloat8E4M3FN:
      return {4, 3, 7, Specials::kNanOnTop};
    case DataType::kFloat8E4M3FNUZ:
      return {4, 3, 8, Specials::kNanAtMinusZero};
    case DataType::kFloat8E5M2:
      return {5, 2, 15, Specials::kIeee};
    case DataType::kFloat8E5M2FNUZ:
      return {5, 2, 16, Specials::kNanAtMinusZero};
    default:
      UNTWIST_CHECK(type == DataType::kFloat4E2M1);
      return {2, 1, 1, Specials::kNone};
  }
}

// `exponent` is that of a normal double. This is many times faster than std::ldexp.
double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(uint64_t(exponent + kDoubleBias) << kDoubleMantissaBits);
}

// The pattern nearest to `magnitude`, were there no highest exponent.
uint32_t RoundMagnitude(const FloatFormat& format, double magnitude) {
  const int lowest = 1 - format.bias;
  const int exponent =
      std::max(static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> kDoubleMantissaBits) - kDoubleBias, lowest);
  if (exponent - lowest >= 1 << format.exponent_bits) return format.sign();
  const auto steps = static_cast<uint32_t>(std::rint(magnitude * PowerOfTwo(format.mantissa_bits - exponent)));
  return (static_cast<uint32_t>(exponent - lowest) << format.mantissa_bits) + steps;
}

}  // namespace

double DecodeSmallFloat(DataType type, uint32_t bits) {
  if (type == DataType::kFloat8E8M0) return bits == kE8M0Nan ? kNan : std::ldexp(1, static_cast<int>(bits) - kE8M0Bias);
  const FloatFormat format = FormatOf(type);
  if (format.specials == Specials::kNanAtMinusZero && bits == format.sign()) return kNan;
  const double sign = (bits & format.sign()) != 0 ? -1 : 1;
  const uint32_t magnitude = bits & (format.sign() - 1);
  if (magnitude > format.largest()) {
    const bool infinite = format.specials == Specials::kIeee && magnitude == format.largest() + 1;
    return std::copysign(infinite ? std::numeric_limits<double>::infinity() : kNan, sign);
  }
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t one = 1U << format.mantissa_bits;
  const uint32_t steps = (magnitude & (one - 1)) | (exponent > 0 ? one : 0);
  return sign * steps * PowerOfTwo(std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

uint32_t EncodeSmallFloat(DataType type, double value) {
  if (type == DataType::kFloat8E8M0) {
    if (!std::isfinite(value) || value < 0) return kE8M0Nan;
    if (value == 0) return 0;
    return std::clamp<int>(std::ilogb(value / 0.75) + kE8M0Bias, 0, kE8M0Nan);
  }
  const FloatFormat format = FormatOf(type);
  const uint32_t sign = std::signbit(value) ? format.sign() : 0;
  const uint32_t magnitude = std::isnan(value) ? format.sign() : RoundMagnitude(format, std::abs(value));
  if (magnitude <= format.largest()) {
    return magnitude == 0 && format.specials == Specials::kNanAtMinusZero ? 0 : sign | magnitude;
  }
  switch (format.specials) {
    case Specials::kIeee:
      return sign | (format.largest() + 1) | (std::isnan(value) ? 1U << (format.mantissa_bits - 1) : 0);
    case Specials::kNanOnTop:
      return sign | (format.largest() + 1);
    case Specials::kNanAtMinusZero:
      return format.sign();
    default:
      return sign | format.largest();
  }
}

double LargestFloat(DataType type) {
  if (type == DataType::kFloat64) return std::numeric_limits<double>::max();
  if (type == DataType::kFloat32) return std::numeric_limits<float>::max();
  return DecodeSmallFloat(type, type == DataType::kFloat8E8M0 ? kE8M0Nan - 1 : FormatOf(type).largest());
}

}  // namespace untwist::internal
