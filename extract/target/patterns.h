// The operators that exporters write as several nodes, and that ONNX Runtime fuses again if it finds them whole.
#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "extract/target/cost_model.h"
#include "ir/infer.h"
#include "ir/model.h"

namespace untwist::internal {

// Those that a target can name.
inline constexpr const char* kPatternNames[] = {"Normalization", "Gelu", "Swish"};

// For each value inside a LayerNormalization, RMSNormalization, Gelu or x * Sigmoid(x), the price of breaking the
// pattern there: by a Transpose or Reshape of the value, or by a mean that gives it along any axis but the innermost.
// In `s = Sigmoid(x); y = Mul(x, s)` only s is inside. Patterns are found across Transposes and Reshapes, so a graph
// has the same ones in every layout.
using BreakPrices = absl::flat_hash_map<std::string, double>;
BreakPrices FindPatterns(const Model& model, const Inference& inference, const CostModel& costs);

// Whether `operation` breaks the pattern that its result is inside.
bool BreaksPattern(const Operation& operation);

}  // namespace untwist::internal
