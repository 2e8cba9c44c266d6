// What each part of a graph costs. Prices are whole numbers, so that ties are exact.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "ir/layout.h"
#include "ir/operation.h"

namespace untwist::internal {

struct CostModel {
  // For each node, and each byte of constants in the file.
  double node = 0;
  double reshape = 0;
  double stored_byte = 0;

  // For each byte that an operator writes or a reduction reads, and what a transpose adds to that.
  double written_byte = 0;
  double transposed_byte = 0;

  // For each innermost contiguous run of fewer than 64 elements: of a transpose, and of any other operator.
  double transposed_run = 0;
  double run = 0;

  // For each element of a transpose that is a batch of matrix transposes, in place of `transposed_run`.
  double swapped_element = 0;

  // For each byte of an int8 tensor that is transposed or reshaped. That parts a QuantizeLinear from its
  // DequantizeLinear, and ONNX Runtime then runs the next operator in floats.
  double rearranged_int8_byte = 0;

  // For each multiply-add of a matrix product or convolution.
  double multiply_add = 0;

  // For each byte of the operands of those. With few rows, or a depthwise kernel, memory decides.
  double read_byte = 0;

  // For each element that is fetched by its position: by a pool, by a Resize, or by a Conv that copies its windows.
  double window_element = 0;

  // For each byte of a matrix product that is packed as it runs: the right operand, unless it is one constant matrix,
  // and what a flag transposes.
  double repacked_byte = 0;

  // For each byte read by a reduction or Softmax that is not along the innermost axis.
  double strided_byte = 0;

  // Whether the prices are of ONNX Runtime. It fuses the patterns of patterns.h, and has slow kernels for some
  // strided operators.
  bool is_onnx_runtime = false;

  static constexpr std::pair<const char*, double CostModel::*> kPrices[] = {
      {"node", &CostModel::node},
      {"reshape", &CostModel::reshape},
      {"stored_byte", &CostModel::stored_byte},
      {"written_byte", &CostModel::written_byte},
      {"transposed_byte", &CostModel::transposed_byte},
      {"transposed_run", &CostModel::transposed_run},
      {"run", &CostModel::run},
      {"swapped_element", &CostModel::swapped_element},
      {"rearranged_int8_byte", &CostModel::rearranged_int8_byte},
      {"multiply_add", &CostModel::multiply_add},
      {"read_byte", &CostModel::read_byte},
      {"window_element", &CostModel::window_element},
      {"repacked_byte", &CostModel::repacked_byte},
      {"strided_byte", &CostModel::strided_byte},
  };

  // What one operator costs beyond those prices.
  struct Surcharge {
    double node = 0;
    double written_byte = 0;
    double strided_byte = 0;  // For each byte written, if it acts along any axis but the innermost.
  };
  absl::flat_hash_map<std::string, Surcharge> surcharges;

  // The operators for which the target has fused kernels. They are made wherever they can be, at a part of their price.
  std::set<std::string> preferred;

  // The patterns that the target wants whole: each is one name of `kPatternNames`, or a chain of operators.
  std::set<std::vector<std::string>> whole;

  // The sizes at which symbols are priced: by name, else the first axis of an input as a batch, else the rest.
  absl::flat_hash_map<std::string, int64_t> sizes;
  int64_t other_size = 64;

  // "cpu" estimates nanoseconds on one core; "bytes" counts the bytes written.
  static std::optional<CostModel> Named(absl::string_view name);

  double Typical(const Dim& dim) const;
  double Bytes(DataType type, const Dim& elements) const;

  // `weights` tells for each operand whether it depends on constants alone.
  double OfOperation(const Operation& operation, const std::vector<bool>& weights) const;
  double OfView(DataType type, const Layout& layout) const;
  double OfReshape(DataType type, const Dim& elements) const;
  double OfStoring(double bytes) const;
};

// Whether the operation acts along any axis but the innermost.
bool IsStrided(const Operation& operation);

}  // namespace untwist::internal
