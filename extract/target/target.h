// What the next tool takes. docs/targets.md has the file that says so. Its prices are in a CostModel.
#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "ir/data_type.h"

namespace untwist::internal {

// A valid form that some converters or quantizers mishandle.
enum Hazard : uint8_t {
  kGemm,
  kWeightOnLeft,
  kTransposedRows,
  kRescaledWeight,
  kBatchedWeight,
  kHighRank,
  kMergedBatch,
  kRecentOperator,
  kMatMul,
  kStackedRows,
  kWideNormalization,
  kRecurrentResult,
};

inline constexpr const char* kHazardNames[] = {
    "gemm",         "weight-on-left",  "transposed-rows", "rescaled-weight", "batched-weight",     "high-rank",
    "merged-batch", "recent-operator", "matmul",          "stacked-rows",    "wide-normalization", "recurrent-result"};

using Hazards = std::bitset<std::size(kHazardNames)>;

// Operators go by "Conv" or "com.example.Blur".
struct Target {
  std::string name = "onnx";

  // The limits, which bind the input's own nodes too. See limits.h.
  std::optional<int64_t> opset;
  std::optional<int> max_rank;
  std::set<std::string> forbidden;
  std::optional<std::set<std::string>> allowed;
  std::set<DataType> forbidden_types;
  bool has_fixed_sizes = false;

  Hazards avoided;                  // These are not introduced, unless a limit leaves no other way.
  std::set<std::string> never_new;  // Nor is any node of these operators that the input lacks.
  std::set<std::string> approximated;

  bool HasLimits() const {
    return opset || max_rank || !forbidden.empty() || allowed || !forbidden_types.empty() || has_fixed_sizes;
  }

  // A Constant node is no more than a way to store a tensor.
  bool Allows(const std::string& op) const {
    return !forbidden.contains(op) && (!allowed || allowed->contains(op) || op == "Constant");
  }
};

}  // namespace untwist::internal
