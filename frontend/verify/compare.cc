#include "frontend/verify/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "frontend/verify/inputs.h"
#include "ir/declared.h"
#include "ir/names.h"
#include "ir/ops/numeric.h"

namespace untwist::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kCoarseTolerance = 0.1;

std::string Describe(const Tensor& tensor) { return NameOf(tensor.type()) + ToString(ToShape(tensor.dims())); }

std::string PlaceOf(int64_t index, Ints dims) {
  for (auto dim = dims.rbegin(); dim != dims.rend(); ++dim) *dim = std::exchange(index, index / *dim) % *dim;
  return ToString(ToShape(dims));
}

double LargestFinite(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return largest;
}

double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : kInfinity;
}

Mismatch CompareTensors(const Tensor& want, const Tensor& got) {
  if (want == got) return {};
  if (want.type() != got.type() || want.dims() != got.dims()) {
    return {kInfinity, absl::StrCat("is ", Describe(got), ", not ", Describe(want))};
  }
  if (!IsReal(want.type())) return {kInfinity, "has other elements"};
  const std::vector<double> a = want.To<double>();
  const std::vector<double> b = got.To<double>();
  std::vector<double> distances(a.size());
  if (IsFloat(want.type())) {
    std::ranges::transform(a, b, distances.begin(), Distance);
  } else {
    std::ranges::transform(ToWide(want), ToWide(got), distances.begin(),
                           [](Wide x, Wide y) { return std::abs(static_cast<double>(x - y)); });
  }
  const int64_t worst = std::ranges::max_element(distances) - distances.begin();
  if (distances[worst] == 0) return {};
  const double largest = LargestFinite(a);
  const double error = distances[worst] / (largest > 0 ? largest : LargestFinite(b));
  return {error, absl::StrFormat("is off by %.3g of its largest value: element %s is %.7g, not %.7g", error,
                                 PlaceOf(worst, want.dims()), b[worst], a[worst])};
}

double ToleranceOf(DataType type) {
  if (!IsFloat(type)) return 0;
  return BitsOf(type) >= 32 ? 1e-3 : type == DataType::kFloat16 ? 1e-2 : kCoarseTolerance;
}

// Where a value is rounded to a few levels, the smallest change can move it by a whole level.
bool Quantizes(const Node& node) {
  return absl::StartsWith(node.op, "QLinear") || node.op == "QuantizeLinear" || node.op == "DynamicQuantizeLinear";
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

Mismatch Compare(const Datum& want, const Datum& got) {
  if (want.kind != got.kind) return {kInfinity, "is another kind of value"};
  if (want.tensors.size() != got.tensors.size()) {
    return {kInfinity, absl::StrCat("holds ", got.tensors.size(), " tensors, not ", want.tensors.size())};
  }
  Mismatch worst;
  for (size_t i = 0; i < want.tensors.size(); ++i) {
    Mismatch mismatch = CompareTensors(want.tensors[i], got.tensors[i]);
    // Rounding does not reach an integer that follows from sizes and constants.
    if (mismatch.error > 0 && !want.varies && !IsFloat(want.tensors[i].type())) mismatch.error = kInfinity;
    if (want.tensor() == nullptr) mismatch.text = absl::StrCat("at position ", i, " ", mismatch.text);
    if (mismatch.error > worst.error) worst = std::move(mismatch);
  }
  return worst;
}

bool HasFiniteElement(const Datum& datum) {
  return std::ranges::any_of(datum.tensors, [](const Tensor& tensor) {
    if (!IsFloat(tensor.type())) return tensor.size() > 0;
    return std::ranges::any_of(tensor.To<double>(), [](double value) { return std::isfinite(value); });
  });
}

double DefaultTolerance(const Model& model, const Inference& inference) {
  double tolerance = 0;
  for (const auto& [name, value] : inference.values) {
    tolerance = std::max(tolerance, ToleranceOf(value.type == DataType::kUndefined ? DataType::kFloat32 : value.type));
  }
  const auto visit = [&](const Graph& graph) {
    if (std::ranges::any_of(graph.nodes, Quantizes)) tolerance = kCoarseTolerance;
  };
  ForEachGraph(model.graph, visit);
  for (const Function& function : model.functions) ForEachGraph({.nodes = function.nodes}, visit);
  return tolerance;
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
