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
