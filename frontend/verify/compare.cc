#include "frontend/verify/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "frontend/verify/inputs.h"
#include "ir/declared.h"
#include "ir/ops/numeric.h"

namespace untwist::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string Describe(const Tensor& tensor) { return NameOf(tensor.type()) + ToString(ToShape(tensor.dims())); }

std::string PlaceOf(int64_t index, Ints dims) {
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) *dim = std::exchange(index, index / *dim) % *dim;
  return ToString(ToShape(dims));
}

// The scales of the elements of one tensor. Elements share a scale, the largest among them, unless a wide gap in
// magnitude parts them: in [0.5, -3, -1e9] the first two have the scale 3. No gap counts below 1.
class Scales {
 public:
  explicit Scales(const std::vector<double>& values) : tops_(std::numeric_limits<double>::max_exponent) {
    for (const double value : values) {
      if (std::isfinite(value)) tops_[BinOf(value)] = std::max(tops_[BinOf(value)], std::abs(value));
    }
    constexpr int kGap = 8;  // In powers of two.
    double top = 0;
    int last = 0;
    for (int bin = static_cast<int>(tops_.size()) - 1; bin >= 0; --bin) {
      if (tops_[bin] > 0) {
        if (top == 0) {
          top = tops_[bin];
        } else if (last - bin >= kGap) {
          top = std::max(tops_[bin], 1.0);
        }
        last = bin;
      }
      tops_[bin] = top;
    }
  }

  double Of(double value) const { return tops_[std::isfinite(value) ? BinOf(value) : 0]; }

 private:
  static int BinOf(double value) { return std::abs(value) < 2 ? 0 : std::ilogb(value); }

  std::vector<double> tops_;  // By binary exponent.
};

double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
}

bool AreAlike(const Tensor& a, const Tensor& b) { return a.type() == b.type() && a.dims() == b.dims(); }

// The error of each element of the real tensor `got`, which is like `want`.
std::vector<double> ErrorsOf(const Tensor& want, const Tensor& got, bool is_quantized, const Leeway& leeway) {
  const bool are_levels = is_quantized && IsInteger(want.type()) && BitsOf(want.type()) <= 16;
  std::vector<double> errors = got.To<double>();
  if (!IsFloat(want.type()) && !are_levels) {
    std::ranges::transform(ToWide(want), ToWide(got), errors.begin(),
                           [](Wide x, Wide y) { return x == y ? 0 : kInfinity; });
    return errors;
  }
  const std::vector<double> wanted = want.To<double>();
  Scales scales(wanted);
  if (scales.Of(0) == 0) scales = Scales(errors);
  // The level that stands for 0 is arbitrary, so levels are measured against half of their range.
  const double least = are_levels ? std::ldexp(1, BitsOf(want.type()) - 1) : leeway.least_scale;
  for (size_t i = 0; i < errors.size(); ++i) {
    const double distance = leeway.ignores_non_finite && !std::isfinite(wanted[i]) ? 0 : Distance(wanted[i], errors[i]);
    errors[i] = distance <= leeway.absolute ? 0 : distance / std::max(scales.Of(wanted[i]), least);
  }
  return errors;
}

std::string ElementOf(const Tensor& tensor, int64_t index) {
  const Tensor element = tensor.Take({}, {index});
  if (IsFloat(tensor.type())) return absl::StrFormat("%.7g", element.To<double>()[0]);
  return absl::StrFormat("%d", ToWide(element)[0]);
}

Mismatch CompareTensors(const Tensor& want, const Tensor& got, bool is_quantized, const Leeway& leeway) {
  if (want == got) return {};
  if (!AreAlike(want, got)) return {kInfinity, absl::StrCat("is ", Describe(got), ", not ", Describe(want))};
  if (!IsReal(want.type())) return {kInfinity, "has other elements"};
  const std::vector<double> errors = ErrorsOf(want, got, is_quantized, leeway);
  const int64_t worst = std::ranges::max_element(errors) - errors.begin();
  const double error = errors[worst];
  if (error == 0) return {};
  const std::string amount = std::isfinite(error) ? absl::StrFormat(" by %.3g of its largest value", error) : "";
  return {error, absl::StrCat("is off", amount, ": element ", PlaceOf(worst, want.dims()), " is ",
                              ElementOf(got, worst), ", not ", ElementOf(want, worst))};
}

bool HaveOneForm(const Datum& a, const Datum& b) {
  return a.kind == b.kind && std::ranges::equal(a.tensors, b.tensors, AreAlike);
}

std::string Listed(const std::vector<Declaration>& declarations) {
  return absl::StrJoin(declarations, ", ", [](std::string* out, const Declaration& one) { *out += Quoted(one.name); });
}

bool MayHaveOneShape(const ComposedType& a, const ComposedType& b) {
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, [](const auto& x, const auto& y) {
    return !FixedSizeOf(x) || !FixedSizeOf(y) || FixedSizeOf(x) == FixedSizeOf(y);
  });
}

}  // namespace

Mismatch Compare(const Datum& want, const Datum& got, const Leeway& leeway) {
  if (want.kind != got.kind) return {kInfinity, "is another kind of value"};
  if (want.tensors.size() != got.tensors.size()) {
    return {kInfinity, absl::StrCat("holds ", got.tensors.size(), " tensors, not ", want.tensors.size())};
  }
  Mismatch worst;
  for (size_t i = 0; i < want.tensors.size(); ++i) {
    Mismatch mismatch = CompareTensors(want.tensors[i], got.tensors[i], want.is_quantized, leeway);
    if (want.tensor() == nullptr) mismatch.text = absl::StrCat("at position ", i, " ", mismatch.text);
    if (mismatch.error > worst.error) worst = std::move(mismatch);
  }
  return worst;
}

double ScaleOf(const Datum& datum) {
  double scale = 0;
  for (const Tensor& tensor : datum.tensors) {
    if (IsFloat(tensor.type())) scale = std::max(scale, Scales(tensor.To<double>()).Of(0));
  }
  return scale;
}

bool IsRounding(const Datum& want, const Datum& got, const Data& jittered, double tolerance, const Leeway& leeway) {
  if (!HaveOneForm(want, got)) {
    return std::ranges::any_of(jittered, [&](const Datum& other) { return !HaveOneForm(want, other); });
  }
  constexpr double kMargin = 8;
  int64_t balance = 0;
  for (size_t i = 0; i < want.tensors.size(); ++i) {
    const Tensor& wanted = want.tensors[i];
    if (wanted == got.tensors[i]) continue;
    if (!IsReal(wanted.type())) return false;
    std::vector<double> noise(wanted.size());
    for (const Datum& other : jittered) {
      if (!HaveOneForm(want, other)) continue;
      std::ranges::transform(noise, ErrorsOf(wanted, other.tensors[i], want.is_quantized, leeway), noise.begin(),
                             [](double a, double b) { return std::max(a, b); });
    }
    const std::vector<double> errors = ErrorsOf(wanted, got.tensors[i], want.is_quantized, leeway);
    for (size_t j = 0; j < errors.size(); ++j) {
      if (errors[j] > tolerance) balance += errors[j] <= kMargin * noise[j] ? 1 : -1;
    }
  }
  return balance > 0;
}

bool HasFiniteElement(const Datum& datum) {
  return std::ranges::any_of(datum.tensors, [](const Tensor& tensor) {
    if (!IsFloat(tensor.type())) return tensor.size() > 0;
    return std::ranges::any_of(tensor.To<double>(), [](double value) { return std::isfinite(value); });
  });
}

bool HasNonFiniteElement(const Datum& datum) {
  return std::ranges::any_of(datum.tensors, [](const Tensor& tensor) {
    return IsFloat(tensor.type()) &&
           !std::ranges::all_of(tensor.To<double>(), [](double value) { return std::isfinite(value); });
  });
}

std::optional<std::string> CompareInterfaces(const Model& first, const Model& second) {
  if (Listed(first.graph.outputs) != Listed(second.graph.outputs)) {
    return absl::StrCat("the outputs are ", Listed(second.graph.outputs), ", not ", Listed(first.graph.outputs));
  }
  const std::vector<Declaration> wanted = InputsOf(first);
  const Feeds defaults = DefaultsOf(second);
  absl::flat_hash_set<std::string> names;
  for (const Declaration& input : wanted) names.insert(input.name);
  std::vector<Declaration> taken = InputsOf(second);
  std::erase_if(taken, [&](const auto& input) { return defaults.contains(input.name) && !names.contains(input.name); });
  if (Listed(wanted) != Listed(taken)) return absl::StrCat("the inputs are ", Listed(taken), ", not ", Listed(wanted));
  for (size_t i = 0; i < wanted.size(); ++i) {
    const ComposedType a = wanted[i].WholeType();
    const ComposedType b = taken[i].WholeType();
    const std::string input = "input " + Quoted(wanted[i].name);
    if (a.type != b.type) return absl::StrCat(input, " is ", NameOf(b.type), ", not ", NameOf(a.type));
    if (!MayHaveOneShape(a, b)) return input + " has another shape";
  }
  return std::nullopt;
}

}  // namespace untwist::internal
