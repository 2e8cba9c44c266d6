#include "ir/size_names.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "ir/dim.h"

namespace untwist::internal {
namespace {

// Longer names are not read, which also bounds the recursion.
constexpr size_t kLongestSizeName = 512;

constexpr double kNoSize = std::numeric_limits<double>::quiet_NaN();

// Evaluates by recursive descent. A part without a value is NaN, and so is all that is computed from it.
class SizeNameReader {
 public:
  SizeNameReader(absl::string_view name, absl::FunctionRef<double(const std::string&)> size_of)
      : rest_(name), size_of_(size_of) {}

  // Nothing unless the whole name is an expression.
  std::optional<double> Read() && {
    if (rest_.size() > kLongestSizeName) return std::nullopt;
    const double value = Sum();
    return is_valid_ && absl::StripLeadingAsciiWhitespace(rest_).empty() ? std::optional(value) : std::nullopt;
  }

 private:
  bool Take(absl::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  double Sum() {
    for (double value = Term();;) {
      if (Take("+")) {
        value += Term();
      } else if (Take("-")) {
        value -= Term();
      } else {
        return value;
      }
    }
  }

  double Term() {
    for (double value = Factor();;) {
      if (Take("*")) {
        value *= Factor();
      } else if (Take("//")) {
        value = std::floor(value / Divisor());
      } else if (Take("/")) {
        value /= Divisor();
      } else if (Take("%")) {
        const double divisor = Divisor();
        value -= divisor * std::floor(value / divisor);
      } else {
        return value;
      }
    }
  }

  double Divisor() {
    const double value = Factor();
    return value != 0 ? value : kNoSize;
  }

  double Factor() {
    if (Take("-")) return -Factor();
    if (Take("(")) return Closed(Sum());
    const auto is_in_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
    const std::string word(rest_.begin(), std::ranges::find_if_not(rest_, is_in_word));
    rest_.remove_prefix(word.size());
    is_valid_ &= !word.empty();
    if (int64_t number = 0; absl::SimpleAtoi(word, &number)) return static_cast<double>(number);
    return Take("(") ? Closed(Apply(absl::AsciiStrToLower(word))) : size_of_(word);
  }

  double Apply(const std::string& function) {
    double value = Sum();
    if (function == "floor") return std::floor(value);
    if (function == "ceiling" || function == "ceil") return std::ceil(value);
    is_valid_ &= function == "min" || function == "max";
    while (Take(",")) {
      const double other = Sum();
      if (std::isnan(other) || (function == "min" ? other < value : other > value)) value = other;
    }
    return value;
  }

  double Closed(double value) {
    is_valid_ &= Take(")");
    return value;
  }

  absl::string_view rest_;
  absl::FunctionRef<double(const std::string&)> size_of_;
  bool is_valid_ = true;
};

}  // namespace

std::vector<std::string> PartsOfSizeName(absl::string_view name) {
  std::vector<std::string> parts;
  const auto note = [&](const std::string& part) {
    if (part != name && std::ranges::count(parts, part) == 0) parts.push_back(part);
    return kNoSize;
  };
  if (!SizeNameReader(name, note).Read()) parts.clear();
  return parts;
}

std::optional<int64_t> EvaluateSizeName(absl::string_view name,
                                        absl::FunctionRef<std::optional<int64_t>(const std::string& part)> size_of) {
  if (PartsOfSizeName(name).empty()) return std::nullopt;
  const auto value_of = [&](const std::string& part) {
    const std::optional<int64_t> size = size_of(part);
    return size ? static_cast<double>(*size) : kNoSize;
  };
  const double value = SizeNameReader(name, value_of).Read().value_or(kNoSize);
  const bool is_size = value >= 0 && value <= Dim::kLargestSymbol && value == std::floor(value);
  return is_size ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

}  // namespace untwist::internal
