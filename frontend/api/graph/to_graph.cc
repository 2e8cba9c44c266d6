#include <algorithm>
#include <set>
#include <type_traits>

#include "frontend/api/graph/graph.h"
#include "ir/declared.h"
#include "ir/flow/calls.h"
#include "ir/infer.h"
#include "ir/schedule.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

Type TypeOf(const Declaration& declaration) {
  Type type = {static_cast<ElementType>(declaration.type)};
  if (!declaration.shape) return type;
  type.shape.emplace();
  for (const DeclaredDim& dim : *declaration.shape) {
    type.shape->push_back(FixedSizeOf(dim) || NameOfSize(dim) != nullptr ? dim.size : Size());
  }
  return type;
}

// `names` are those that the inputs give their sizes. Inference has made up any other.
Size SizeOf(const Dim& dim, const std::set<std::string>& names) {
  if (dim.is_constant()) return dim.constant();
  bool is_named = !dim.is_unknown();
  dim.ForEachSymbol([&](const Dim::Atom& symbol) { is_named &= symbol.from_input && names.contains(symbol.name); });
  return is_named ? Size(dim.ToString()) : Size();
}

void AddInferredTypes(const Inference& inference, untwist::Graph& graph) {
  std::set<std::string> names;
  for (const auto& [input, type] : graph.inputs) {
    for (const Size& size : type.shape.value_or(untwist::Shape())) {
      if (const auto* name = std::get_if<std::string>(&size)) names.insert(*name);
    }
  }
  graph.types.clear();
  for (const auto& [name, value] : inference.values) {
    Type& type = graph.types[name] = {static_cast<ElementType>(value.type)};
    if (!value.shape) continue;
    type.shape.emplace();
    for (const Dim& dim : *value.shape) type.shape->push_back(SizeOf(dim, names));
  }
}

class Exporter {
 public:
  explicit Exporter(const Model& model) : model_(model) {}

  absl::StatusOr<untwist::Graph> Export(const Graph& graph, bool nested) const {
    if (!graph.sparse_constants.empty())
      return CannotHold("the sparse constant ", Quoted(graph.sparse_constants[0].name));
    untwist::Graph result = {.opset = model_.opset()};
    for (const OpsetImport& opset : model_.opsets) {
      if (!IsStandardDomain(opset.domain)) result.domains[opset.domain] = opset.version;
    }
    for (const auto* declarations : {&graph.inputs, &graph.outputs, &graph.value_info}) {
      for (const Declaration& declaration : *declarations) result.types.emplace(declaration.name, TypeOf(declaration));
    }
    for (const auto& [name, tensor, extras] : graph.constants) {
      result.constants.emplace(name, TensorAccess::Wrap(tensor));
      result.types[name] = {static_cast<ElementType>(tensor.type()),
                            untwist::Shape(tensor.dims().begin(), tensor.dims().end())};
    }
    for (const Declaration& input : graph.inputs) {
      // Before IR version 4, each constant is listed as an input too.
      if (model_.ir_version >= 4 || !result.constants.contains(input.name))
        result.inputs.emplace_back(input.name, TypeOf(input));
    }
    ASSIGN_OR_RETURN(const Schedule schedule, ScheduleOf(graph, nested));
    for (const int index : schedule.order) {
      absl::StatusOr<untwist::Node> node = Export(graph.nodes[index]);
      RETURN_IF_ERROR(At(DescribeNode(graph.nodes[index], index), node.status()));
      for (const std::string& name : node->outputs) {
        if (!name.empty()) result.types.try_emplace(name);
      }
      result.nodes.push_back(*std::move(node));
    }
    for (const Declaration& output : graph.outputs) result.outputs.push_back(output.name);
    return result;
  }

 private:
  template <typename... Parts>
  static absl::Status CannotHold(const Parts&... parts) {
    return Unsupported("a Graph cannot hold ", parts...);
  }

  absl::StatusOr<untwist::Node> Export(const Node& node) const {
    const auto is_called = [&](const Function& function) {
      return function.name == node.op && function.domain == node.domain;
    };
    if (std::ranges::any_of(model_.functions, is_called)) return CannotHold("a call that cannot be inlined");
    if (!node.overload.empty() || !node.extras.unknown.empty()) return CannotHold("all the fields of this node");
    untwist::Node result = {node.op, node.inputs, node.outputs, {}, node.name, node.IsStandard() ? "" : node.domain};
    for (const Attribute& attribute : node.attributes) {
      absl::StatusOr<untwist::Attribute> value =
          std::visit([&](const auto& each) { return ExportValue(each); }, attribute.value);
      RETURN_IF_ERROR(At("attribute " + Quoted(attribute.name), value.status()));
      result.attributes.emplace(attribute.name, *std::move(value));
    }
    return result;
  }

  template <typename T>
  absl::StatusOr<untwist::Attribute> ExportValue(const T& value) const {
    if constexpr (std::is_same_v<T, std::monostate> || std::is_same_v<T, std::vector<GraphPtr>>) {
      return CannotHold("a value of this kind");
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      return untwist::Attribute(std::vector<double>(value.begin(), value.end()));
    } else if constexpr (std::is_same_v<T, Constant>) {
      return untwist::Attribute(TensorAccess::Wrap(value.tensor));
    } else if constexpr (std::is_same_v<T, GraphPtr>) {
      ASSIGN_OR_RETURN(untwist::Graph body, Export(*value, /*nested=*/true));
      return untwist::Attribute(std::make_shared<const untwist::Graph>(std::move(body)));
    } else {
      return untwist::Attribute(value);
    }
  }

  const Model& model_;
};

}  // namespace

absl::StatusOr<untwist::Graph> ModelToGraph(const Model& model) {
  const Model inlined = InlineAllCalls(model);
  ASSIGN_OR_RETURN(const Inference inference, Infer(inlined));
  ASSIGN_OR_RETURN(untwist::Graph graph, Exporter(inlined).Export(inlined.graph, /*nested=*/false));
  AddInferredTypes(inference, graph);
  return graph;
}

}  // namespace untwist::internal
