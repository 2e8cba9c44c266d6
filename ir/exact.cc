#include "ir/exact.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_split.h"
#include "ir/ops/op.h"
#include "ir/ops/table.h"
#include "ir/twins.h"

namespace untwist::internal {
namespace {

using OperatorSet = absl::flat_hash_set<absl::string_view>;

bool IsWholePower(const Value& exponent) {
  const auto is_whole = [](double power) { return power >= 0 && power == std::floor(power); };
  return exponent.tensor && (IsFloat(exponent.type) || IsInteger(exponent.type)) &&
         std::ranges::all_of(exponent.tensor->To<double>(), is_whole);
}

// Whether the least change to that input can make the result jump, or cease to be finite.
bool IsSensitive(const Node& node, size_t input, const Inference& inference) {
  static const OperatorSet& always = *new OperatorSet(absl::StrSplit(
      "Floor Ceil Round Sign Mod Equal Less LessOrEqual Greater GreaterOrEqual ThresholdedRelu Shrink NonZero Unique "
      "OneHot Range BitCast Log Sqrt Reciprocal ReduceLogSum Acos Asin Acosh Atanh",
      ' '));
  if (node.Is("Cast") || node.Is("CastLike")) return !IsFloat(inference.values.at(node.outputs[0]).type);
  if (node.Is("Pow")) return input == 1 || !IsWholePower(inference.values.at(node.inputs[1]));
  if (node.Is("Div") || node.Is("Resize") || node.Is("Upsample")) return input > 0;
  return node.IsStandard() && always.contains(node.op);
}

// Whether a result comes of a sum whose order nobody promises, so that it has no one rounding to keep.
bool Sums(const Node& node) {
  static const OperatorSet& sums = *new OperatorSet(
      absl::StrSplit("MatMul Gemm Conv ConvTranspose ReduceMean ReduceSum ReduceSumSquare ReduceL1 ReduceL2 Softmax "
                     "LogSoftmax LayerNormalization RMSNormalization InstanceNormalization GroupNormalization "
                     "AveragePool GlobalAveragePool Attention",
                     ' '));
  return sums.contains(node.op);
}

}  // namespace

absl::flat_hash_set<std::string> ExactValues(const Graph& graph, const Inference& inference, int64_t opset,
                                             bool is_body) {
  Twins twins(inference.values, opset);
  for (const int index : inference.order) twins.Add(graph.nodes[index]);
  absl::flat_hash_set<std::string> firsts;  // Of values that compute the same.
  const auto mark = [&](const std::string& name) {
    if (!name.empty() && IsFloat(inference.values.at(name).type)) firsts.insert(twins.FirstLike(name));
  };
  const auto is_marked = [&](const std::string& name) {
    return !firsts.empty() && firsts.contains(twins.FirstLike(name));
  };

  for (const Declaration& output : graph.outputs) mark(is_body ? output.name : "");
  for (auto index = inference.order.rbegin(); index != inference.order.rend(); ++index) {
    const Node& node = graph.nodes[*index];
    if (!inference.live[*index]) continue;
    const bool wants_all = FindOp(node, opset) == nullptr || node.conduct != nullptr ||
                           (std::ranges::any_of(node.outputs, is_marked) && !Sums(node));
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      if (wants_all || IsSensitive(node, input, inference)) mark(node.inputs[input]);
    }
    std::ranges::for_each(CapturesOf(node), mark);
  }

  absl::flat_hash_set<std::string> exact;
  for (const Node& node : graph.nodes) std::ranges::copy_if(node.outputs, std::inserter(exact, exact.end()), is_marked);
  return exact;
}

}  // namespace untwist::internal
