#include "frontend/formats/json/complete.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "frontend/formats/json/lower.h"
#include "frontend/formats/json/walk.h"
#include "ir/infer.h"
#include "ir/ops/schema.h"
#include "ir/schedule.h"
#include "ir/status.h"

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

absl::string_view Canonical(absl::string_view domain) { return IsStandardDomain(domain) ? "" : domain; }

// The domains that nodes use and that the function they are in, or else the model, does not import. Each comes once.
std::vector<std::pair<const Function*, std::string>> MissingImports(const Model& model) {
  absl::flat_hash_set<std::pair<const Function*, std::string>> seen;
  std::vector<std::pair<const Function*, std::string>> missing;
  VisitGraphs(model, [&](const Graph& graph, Whereabouts site) {
    if (!site.nested) {
      for (const OpsetImport& opset : site.opsets(model)) seen.emplace(site.function, Canonical(opset.domain));
    }
    for (const Node& node : graph.nodes) {
      const auto [entry, added] = seen.emplace(site.function, Canonical(node.domain));
      if (added) missing.push_back(*entry);
    }
  });
  return missing;
}

// A function imports the version that the model does. Where nothing says, that is 1.
void AddImports(Model& model) {
  absl::flat_hash_map<std::string, int64_t> versions;
  for (const OpsetImport& opset : model.opsets) versions.emplace(Canonical(opset.domain), opset.version);
  for (const auto& [function, domain] : MissingImports(model)) {
    const auto [entry, added] = versions.emplace(domain, 1);
    if (added) model.opsets.push_back({domain, entry->second});
    if (function != nullptr)
      model.functions[function - model.functions.data()].opsets.push_back({domain, entry->second});
  }
}

bool HasType(const Declaration& declaration) {
  return declaration.type != DataType::kUndefined || declaration.composed.has_value();
}

bool HasTypeAndShape(const Declaration& declaration) {
  return HasType(declaration) && (declaration.shape.has_value() || declaration.composed.has_value());
}

// What cannot be made up.
absl::Status CheckGiven(const Graph& graph, Whereabouts site) {
  if (site.function != nullptr && site.function->name.empty()) return Invalid("it has no name");
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Declaration& input = graph.inputs[i];
    if (input.name.empty()) return Invalid("input ", i, " has no name");
    if (site.is_main() && !HasType(input)) return Invalid("input ", i, " ", Quoted(input.name), " has no type");
  }
  for (size_t i = 0; i < graph.constants.size(); ++i) {
    if (graph.constants[i].name.empty()) return Invalid("constant ", i, " has no name");
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const Node& node = graph.nodes[i];
    if (const auto meant = node.IsStandard() ? OperatorMisspeltAs(node.op) : std::nullopt) {
      return Invalid(DescribeNode(node, i), ": ONNX spells this operator ", Quoted(*meant),
                     "; any other needs a domain");
    }
  }
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    if (graph.outputs[i].name.empty()) return Invalid("output ", i, " has no name");
  }
  return absl::OkStatus();
}

// A size keeps a name only if it is that of a dimension of an input.
DeclaredDim Declare(const Dim& dim, const absl::flat_hash_set<std::string>& names) {
  if (dim.is_constant()) return {dim.constant()};
  DeclaredDim declared;
  dim.ForEachSymbol([&](const Dim::Atom& symbol) {
    if (symbol.from_input && names.contains(symbol.name) && dim == Dim::Symbol(symbol.id, symbol.name, true)) {
      declared.size = symbol.name;
    }
  });
  return declared;
}

void DeclareOutputs(const Inference& inference, Graph& graph) {
  absl::flat_hash_set<std::string> names;
  for (const Declaration& input : graph.inputs) {
    for (const DeclaredDim& dim : input.shape.value_or(std::vector<DeclaredDim>())) {
      if (const auto* name = std::get_if<std::string>(&dim.size)) names.insert(*name);
    }
  }
  for (Declaration& output : graph.outputs) {
    if (HasTypeAndShape(output)) continue;
    const Value& value = inference.values.at(output.name);
    if (!HasType(output)) output.type = value.type;
    if (output.shape.has_value() || !value.shape.has_value() || !HasType(output)) continue;
    output.shape.emplace();
    for (const Dim& dim : *value.shape) output.shape->push_back(Declare(dim, names));
  }
}

absl::Status NameAndSort(Graph& graph, Whereabouts site) {
  if (graph.name.empty()) graph.name = site.nested ? "subgraph" : "main";
  ASSIGN_OR_RETURN(const Schedule schedule, ScheduleOf(graph, site.nested));
  std::vector<Node> sorted;
  sorted.reserve(graph.nodes.size());
  for (const int index : schedule.order) sorted.push_back(std::move(graph.nodes[index]));
  graph.nodes = std::move(sorted);
  return absl::OkStatus();
}

}  // namespace

OpsetImport StandardImport(int64_t version) {
  OpsetImport opset{"", version};
  opset.extras.quirks = Extras::kEmptyDomain;
  return opset;
}

int64_t LowestIrVersion(const Model& model) {
  int64_t version = kOldestIr;
  for (const OpsetImport& opset : model.opsets) version = std::max(version, IrVersionOf(opset));
  for (const Function& function : model.functions) {
    const bool needs_10 = !function.overload.empty() || !function.value_info.empty();
    version = std::max<int64_t>(version, needs_10 ? 10 : !function.defaults.empty() ? 9 : 8);
  }
  VisitGraphs(model,
              [&](const Graph& graph, Whereabouts /*site*/) { version = std::max(version, IrVersionOf(graph)); });
  return version;
}

bool IsComplete(const Model& model) {
  const std::vector<Declaration>& outputs = model.graph.outputs;
  bool complete = model.opset() > 0 && std::all_of(outputs.begin(), outputs.end(), HasTypeAndShape) &&
                  MissingImports(model).empty() && !HasConveniences(model);
  VisitGraphs(model, [&](const Graph& graph, Whereabouts site) {
    if (!complete) return;
    const absl::StatusOr<Schedule> schedule = ScheduleOf(graph, site.nested);
    complete = !graph.name.empty() && CheckGiven(graph, site).ok() && schedule.ok() &&
               std::is_sorted(schedule->order.begin(), schedule->order.end());
  });
  return complete && Infer(model).ok();
}

absl::Status Complete(Model& model) {
  if (IsComplete(model)) return absl::OkStatus();
  RETURN_IF_ERROR(EditGraphs(model, CheckGiven));
  AddImports(model);
  if (HasConveniences(model)) RETURN_IF_ERROR(LowerConveniences(model));
  ASSIGN_OR_RETURN(const Inference inference, Infer(model));
  DeclareOutputs(inference, model.graph);
  return EditGraphs(model, NameAndSort);
}

}  // namespace untwist::internal
