#include "ir/opsets/ir_version.h"

#include <algorithm>

#include "ir/names.h"

namespace untwist::internal {
namespace {

constexpr int64_t kOldestIr = 4;

int64_t IrVersionOf(const OpsetImport& opset) {
  // The first opset of each IR version after the oldest.
  static constexpr int64_t kStandard[] = {10, 11, 12, 15, 19, 21, 23, 24, 25, 28};
  static constexpr int64_t kMachineLearning[] = {2, 2, 3, 3, 4, 5};
  absl::Span<const int64_t> firsts;
  if (IsStandardDomain(opset.domain)) firsts = kStandard;
  if (opset.domain == "ai.onnx.ml") firsts = kMachineLearning;
  return kOldestIr + (std::upper_bound(firsts.begin(), firsts.end(), opset.version) - firsts.begin());
}

int64_t IrVersionOf(DataType type) {
  // The first type of each IR version from 9.
  static constexpr DataType kFirsts[] = {DataType::kFloat8E4M3FN, DataType::kUint4, DataType::kFloat4E2M1,
                                         DataType::kFloat8E8M0,   DataType::kUint2, DataType::kFloat6E2M3};
  const int64_t newer = std::upper_bound(std::begin(kFirsts), std::end(kFirsts), type) - std::begin(kFirsts);
  return newer == 0 ? kOldestIr : 8 + newer;
}

int64_t IrVersionOf(const Declaration& declaration) {
  using Kind = ComposedType::Container::Kind;
  if (!declaration.composed.has_value()) return IrVersionOf(declaration.type);
  int64_t version = IrVersionOf(declaration.composed->type);
  for (const ComposedType::Container& container : declaration.composed->containers) {
    version = std::max<int64_t>(version, container.kind == Kind::kOptional || container.kind == Kind::kSparse ? 8 : 6);
  }
  return version;
}

int64_t IrVersionOf(const Graph& graph) {
  int64_t version = !graph.sparse_constants.empty() ? 6 : !graph.annotations.empty() ? 5 : kOldestIr;
  for (const auto* list : {&graph.inputs, &graph.outputs, &graph.value_info}) {
    for (const Declaration& declaration : *list) version = std::max(version, IrVersionOf(declaration));
  }
  for (const Constant& constant : graph.constants) version = std::max(version, IrVersionOf(constant.tensor.type()));
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes) {
      const auto* constant = std::get_if<Constant>(&attribute.value);
      if (constant != nullptr) version = std::max(version, IrVersionOf(constant->tensor.type()));
    }
  }
  return version;
}

}  // namespace

int64_t LowestIrVersion(const Model& model) {
  int64_t version = kOldestIr;
  const auto note = [&](const Graph& graph) { version = std::max(version, IrVersionOf(graph)); };
  for (const OpsetImport& opset : model.opsets) version = std::max(version, IrVersionOf(opset));
  ForEachGraph(model.graph, note);
  for (const Function& function : model.functions) {
    const bool needs_10 = !function.overload.empty() || !function.value_info.empty();
    version = std::max<int64_t>(version, needs_10 ? 10 : !function.defaults.empty() ? 9 : 8);
    ForEachGraph(Graph{.nodes = function.nodes, .value_info = function.value_info}, note);
  }
  return version;
}

}  // namespace untwist::internal
