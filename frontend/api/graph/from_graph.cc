// A Graph becomes the tree that parsing its JSON would give, so that one reader checks and completes both.
#include <set>

#include "frontend/api/graph/graph.h"
#include "frontend/formats/json/json.h"
#include "frontend/formats/json/syntax.h"

namespace untwist::internal {
namespace {

// The reader takes a signed zero for "-0".
Json TreeOf(int64_t number) { return number < 0 ? Json{number} : Json{static_cast<uint64_t>(number)}; }
Json TreeOf(double number) { return {number}; }
Json TreeOf(const std::string& text) { return {text}; }
Json TreeOf(std::monostate /*unknown*/) { return {}; }

Json TreeOf(const Size& size) {
  return std::visit([](const auto& known) { return TreeOf(known); }, size);
}

template <typename T>
Json TreeOf(const std::vector<T>& items) {
  Json::List list;
  list.reserve(items.size());
  for (const T& item : items) list.push_back(TreeOf(item));
  return {std::move(list)};
}

Json NameOrNull(const std::string& name) { return name.empty() ? Json() : Json{name}; }

Json TreeOf(const untwist::Tensor& tensor, const std::string& name = "") {
  return {Json::Object{{"name", NameOrNull(name)},
                       {"type", {NameOf(static_cast<DataType>(tensor.element()))}},
                       {"shape", TreeOf(tensor.shape())},
                       {"values", {TensorAccess::Unwrap(tensor)}}}};
}

Json Declare(const std::string& name, const Type& type) {
  const bool has_element = type.element != ElementType::kUnknown;
  return {Json::Object{{"name", {name}},
                       {"type", has_element ? Json{NameOf(static_cast<DataType>(type.element))} : Json()},
                       {"shape", type.shape ? TreeOf(*type.shape) : Json()}}};
}

Json::Object MembersOf(const untwist::Graph& graph, int depth);

struct AttributeTree {
  template <typename T>
  Json operator()(const T& value) const {
    return TreeOf(value);
  }

  // An empty list does not show its kind.
  Json operator()(const std::vector<double>& list) const { return list.empty() ? Empty("floats") : TreeOf(list); }
  Json operator()(const std::vector<std::string>& list) const { return list.empty() ? Empty("strings") : TreeOf(list); }
  static Json Empty(const char* kind) { return {Json::Object{{kind, {Json::List()}}}}; }

  // The reader refuses a graph that is too deep, as is one that holds itself.
  Json operator()(const std::shared_ptr<const untwist::Graph>& graph) const {
    if (graph == nullptr) return {};
    return {MembersOf(depth < kDeepestSubgraph ? *graph : untwist::Graph(), depth + 1)};
  }

  int depth;
};

Json TreeOf(const untwist::Node& node, int depth) {
  Json::Object attributes;
  for (const auto& [name, value] : node.attributes)
    attributes.push_back({name, std::visit(AttributeTree{depth}, value)});
  Json::Object members = {{"op", {node.op}},
                          {"name", NameOrNull(node.name)},
                          {"domain", NameOrNull(node.domain)},
                          {"inputs", TreeOf(node.inputs)},
                          {"outputs", TreeOf(node.outputs)}};
  members.push_back({"attrs", {std::move(attributes)}});
  return {std::move(members)};
}

Json::Object MembersOf(const untwist::Graph& graph, int depth) {
  Json::List inputs, constants, nodes, outputs, value_info;
  std::set<std::string> given;
  for (const auto& [name, type] : graph.inputs) {
    inputs.push_back(Declare(name, type));
    given.insert(name);
  }
  for (const auto& [name, tensor] : graph.constants) {
    constants.push_back(TreeOf(tensor, name));
    given.insert(name);
  }
  for (const untwist::Node& node : graph.nodes) nodes.push_back(TreeOf(node, depth));
  for (const std::string& name : graph.outputs) {
    const auto type = graph.types.find(name);
    outputs.push_back(Declare(name, type != graph.types.end() ? type->second : Type()));
    given.insert(name);
  }
  for (const auto& [name, type] : graph.types) {
    if (!given.contains(name) && (type.element != ElementType::kUnknown || type.shape))
      value_info.push_back(Declare(name, type));
  }
  Json::Object members;
  members.push_back({"inputs", {std::move(inputs)}});
  members.push_back({"constants", {std::move(constants)}});
  members.push_back({"nodes", {std::move(nodes)}});
  members.push_back({"outputs", {std::move(outputs)}});
  members.push_back({"value_info", {std::move(value_info)}});
  return members;
}

}  // namespace

absl::StatusOr<Model> ModelFromGraph(const untwist::Graph& graph, std::vector<std::string>* warnings) {
  Json::List imports;
  for (const auto& [domain, version] : graph.domains) {
    imports.push_back({Json::Object{{"domain", {domain}}, {"version", TreeOf(version)}}});
  }
  Json::Object members = MembersOf(graph, 0);
  members.push_back({"opset", TreeOf(graph.opset)});
  members.push_back({"opsets", {std::move(imports)}});
  return ReadJsonTree({std::move(members)}, nullptr, warnings);
}

}  // namespace untwist::internal
