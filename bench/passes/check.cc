#include "bench/passes/check.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "bench/passes/fingerprint.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// A symbol that comes first is a batch of 2. The others are different multiples of `unit`. Integers are 0 or 1, which
// suits both tokens and masks.
absl::StatusOr<Feeds> SeededFeeds(const Graph& graph, int64_t unit) {
  std::mt19937 random(1);
  absl::flat_hash_map<std::string, int64_t> symbols;
  int64_t last = 0;
  Feeds feeds;
  for (const Declaration& input : graph.inputs) {
    if (std::ranges::count(graph.constants, input.name, &Constant::name) > 0) continue;
    if (!input.shape || !(IsFloat(input.type) || IsInteger(input.type) || input.type == DataType::kBool)) {
      return Unsupported("cannot make up input ", Quoted(input.name));
    }
    Ints dims;
    for (const DeclaredDim& dim : *input.shape) {
      if (const auto* fixed = std::get_if<int64_t>(&dim.size); fixed != nullptr && *fixed >= 0) {
        dims.push_back(*fixed);
        continue;
      }
      const auto* name = std::get_if<std::string>(&dim.size);
      int64_t& size = symbols[name != nullptr ? *name : absl::StrCat(dims.size())];
      if (size == 0) size = dims.empty() ? 2 : last += unit;
      dims.push_back(size);
    }
    const std::optional<int64_t> count = CountElements(dims);
    if (!count) return Unsupported("input ", Quoted(input.name), " is too large");
    std::vector<double> values(*count);
    for (double& value : values) {
      value = IsFloat(input.type) ? static_cast<double>(random() % 4096) / 1024 - 2 : static_cast<double>(random() % 2);
    }
    feeds[input.name] = Tensor::From(input.type, dims, values);
  }
  return feeds;
}

absl::Status CompareTensors(const Tensor& want, const Tensor& got) {
  if (want == got) return absl::OkStatus();
  if (want.type() != got.type() || want.dims() != got.dims()) return Invalid("has another type or shape");
  if (!IsFloat(want.type())) return Invalid("has other values");
  const std::vector<double> a = want.To<double>();
  const std::vector<double> b = got.To<double>();
  double largest = 0;
  for (const double value : a) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const double tolerance = largest * (BitsOf(want.type()) <= 16 ? 1e-2 : 1e-3);
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || std::abs(a[i] - b[i]) <= tolerance || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    return Invalid("element ", i, " is ", b[i], ", not ", a[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> FingerprintOf(const Model& model) {
  ASSIGN_OR_RETURN(const Draft draft, Draft::Of(model));
  return Fingerprint(draft, Reading::kWhole);
}

}  // namespace

absl::StatusOr<Checker> Checker::For(const Model& input) {
  Checker checker;
  absl::StatusOr<Tensors> expected;
  // The larger size is for models of audio, whose filters are long.
  for (const int64_t unit : {32, 1024}) {
    ASSIGN_OR_RETURN(checker.feeds_, SeededFeeds(input.graph, unit));
    expected = RunModel(input, checker.feeds_);
    if (expected.ok()) break;
  }
  ASSIGN_OR_RETURN(checker.expected_, std::move(expected));
  ASSIGN_OR_RETURN(const size_t fingerprint, FingerprintOf(input));
  checker.verdicts_[fingerprint] = absl::OkStatus();
  return checker;
}

absl::Status Checker::Check(const Model& result) {
  ASSIGN_OR_RETURN(const size_t fingerprint, FingerprintOf(result));
  const auto [verdict, is_new] = verdicts_.try_emplace(fingerprint);
  if (is_new) verdict->second = Compare(result);
  return verdict->second;
}

absl::Status Checker::Compare(const Model& result) const {
  ASSIGN_OR_RETURN(const Tensors outputs, RunModel(result, feeds_));
  if (outputs.size() != expected_.size()) return Invalid("has ", outputs.size(), " outputs, not ", expected_.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    RETURN_IF_ERROR(At("output " + Quoted(result.graph.outputs[i].name), CompareTensors(expected_[i], outputs[i])));
  }
  return absl::OkStatus();
}

}  // namespace untwist::internal
