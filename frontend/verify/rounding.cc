#include "frontend/verify/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "frontend/verify/compare.h"
#include "frontend/verify/landmarks.h"
#include "ir/ops/numeric.h"

namespace untwist::internal {
namespace {

using Precision = Datum::Precision;

constexpr double kLowTolerance = 0.1;

Precision PrecisionOf(DataType type) {
  if (!IsFloat(type)) return Precision::kExact;
  return BitsOf(type) >= 32 ? Precision::kSingle : type == DataType::kFloat16 ? Precision::kHalf : Precision::kLow;
}

Tolerance ToleranceOf(Precision precision) {
  constexpr Tolerance kTolerances[] = {{0, 0}, {1e-4, 1e-3}, {1e-2, 1e-2}, {kLowTolerance, kLowTolerance}};
  return kTolerances[static_cast<int>(precision)];
}

// Where a value is rounded to a few levels, the smallest change can move it by a whole level.
bool Quantizes(const Node& node) {
  return absl::StrContains(node.op, "Quantize") || absl::StartsWith(node.op, "QLinear") || node.op == "QGemm";
}

bool Overflows(const RunningNode& running, const Data& results) {
  const Node& node = running.node;
  if (running.inputs.empty() || node.Is("ConstantOfShape") || node.Is("Log") || node.Is("Div") ||
      node.Is("Reciprocal")) {
    return false;
  }
  const auto has_infinity = [](const Datum& result) {
    const Tensor& tensor = result.tensors[0];
    return IsFloat(tensor.type()) &&
           std::ranges::any_of(tensor.To<double>(), [](double value) { return std::isinf(value); });
  };
  return std::ranges::any_of(results, has_infinity) && std::ranges::none_of(running.inputs, HasNonFiniteElement);
}

}  // namespace

Tolerance ToleranceFor(const Datum& want, const Datum& got, bool levels_may_differ) {
  if (want.is_quantized != got.is_quantized || (want.is_quantized && levels_may_differ)) {
    return {kLowTolerance, kLowTolerance};
  }
  return ToleranceOf(std::max(want.precision, got.precision));
}

void MarkPrecision(Datum& datum) {
  for (const Tensor& tensor : datum.tensors) datum.precision = std::max(datum.precision, PrecisionOf(tensor.type()));
}

void Jitter::Move(Datum& datum) {
  for (Tensor& tensor : datum.tensors) {
    const DataType type = tensor.type();
    if (!IsFloat(type) || BitsOf(type) < 16) continue;
    // The bits of the significand, without the last few. A value that needs no more looks exact.
    const int bits = BitsOf(type) >= 32 ? 20 : type == DataType::kFloat16 ? 8 : 6;
    const uint64_t rest = (uint64_t{1} << (53 - bits)) - 1;
    const double step = std::ldexp(direction_, -bits);
    std::vector<double> values = tensor.To<double>();
    for (double& value : values) {
      const double factor = random_() < std::minstd_rand::max() / 2 ? 1 + step : 1 - step;
      // The largest floats are masks, and must stay finite.
      if ((std::bit_cast<uint64_t>(value) & rest) != 0 && std::abs(value) < (BitsOf(type) == 16 ? 6e4 : 1e38)) {
        value *= factor;
      }
    }
    tensor = Tensor::From(type, tensor.dims(), std::move(values));
  }
}

void Jitter::Move(const RunningNode& running, Data& results) {
  if (KeepsElements(running.node, 0) || KeepsElements(running.node, 1) || Clamps(running.node)) return;
  for (Datum& result : results) {
    if (result.varies) Move(result);
  }
}

void RoundingLog::Add(const RunningNode& running, Data& results) {
  const bool quantizes = Quantizes(running.node) && !running.inputs.empty() && running.inputs[0].varies;
  for (Datum& result : results) {
    MarkPrecision(result);
    result.is_quantized |= quantizes;
  }
  if (quantizes && !results.empty()) AddQuantizer(running, results[0].tensors[0]);
  has_overflowed_ = has_overflowed_ || (watches_overflow_ && Overflows(running, results));
}

void RoundingLog::AddQuantizer(const RunningNode& running, const Tensor& levels) {
  const Tensor* tensor = running.inputs[0].tensor();
  if (tensor == nullptr || !IsReal(tensor->type())) return;
  Operand& operand = operands_.emplace_back();
  operand.kind = absl::StrCat(running.node.op, " ", NameOf(tensor->type()), " ", tensor->size());
  operand.slack = ToleranceOf(running.inputs[0].precision).always / 10;
  const Tensor* step = running.node.Is("QuantizeLinear") ? running.inputs[1].tensor() : nullptr;
  const double unit = step != nullptr && step->size() == 1 && IsFloat(step->type()) ? step->To<double>()[0] : 1;
  for (const double level : IsReal(levels.type()) ? levels.To<double>() : std::vector<double>()) {
    operand.levels += absl::HashOf(level);
  }
  for (const double value : tensor->To<double>()) {
    operand.hash += absl::HashOf(value);
    // A mask would drown the rest.
    const double magnitude = std::abs(value) < 1e9 ? std::abs(value / unit) : 0;
    operand.sum += magnitude;
    operand.squares += magnitude * magnitude;
  }
}

bool RoundingLog::LevelsMayDifferFrom(const RoundingLog& first) const {
  absl::flat_hash_set<uint64_t> hashes;
  for (const Operand& operand : first.operands_) hashes.insert(operand.hash);
  absl::flat_hash_set<uint64_t> unmet = hashes;
  for (const Operand& operand : operands_) {
    unmet.erase(operand.hash);
    if (hashes.contains(operand.hash)) continue;
    const auto is_near = [&](const Operand& other) {
      return std::abs(other.sum - operand.sum) <= operand.slack * operand.sum &&
             std::abs(other.squares - operand.squares) <= operand.slack * operand.squares;
    };
    if (std::ranges::count(first.operands_, operand.kind, &Operand::kind) == 0 ||
        std::ranges::any_of(first.operands_, is_near)) {
      return true;
    }
    // Other operands may give the same levels, as with a Relu that the quantizer makes needless.
    if (std::ranges::count(first.operands_, operand.levels, &Operand::levels) == 0) return false;
  }
  return !unmet.empty();
}

}  // namespace untwist::internal
