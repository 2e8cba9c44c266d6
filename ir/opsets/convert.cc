#include "ir/opsets/convert.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "ir/attributes.h"
#include "ir/flow/body.h"
#include "ir/ops/schema.h"
#include "ir/ops/schema_rows.h"
#include "ir/ops/table.h"
#include "ir/opsets/ir_version.h"
#include "ir/opsets/passage.h"

namespace untwist::internal {
namespace {

using NamesRead = absl::flat_hash_set<std::string>;

// Whether the standard opset has a say in what `node` means.
absl::StatusOr<bool> DependsOnOpset(const Node& node, int64_t from, int64_t to) {
  if (!node.IsStandard()) return false;
  const Schema* schema = SchemaOf(node);
  if (schema == nullptr || schema->ArityIn(from) == nullptr) {
    // ONNX Runtime has a few of its own in this domain, in every opset.
    if (FindOp(node, from) != nullptr && FindOp(node, to) != nullptr) return false;
    return Unsupported("opset ", from, " has no such operator, so what it means in another is not known");
  }
  const auto is_known = [&](const Attribute& attribute) {
    const AttributeSchema* known = schema->FindAttribute(attribute.name, from);
    const AttributeKind kind = KindOf(attribute.value);
    return known != nullptr && !attribute.reference && (kind == known->kind || kind == AttributeKind::kUndefined);
  };
  if (std::ranges::all_of(node.attributes, is_known) && node.extras.unknown.empty()) return true;
  if (IsSameIn(node.op, from, to)) return false;
  return Unsupported("it has attributes or fields that opset ", from, " does not define");
}

absl::Status ConvertNode(const Node& node, int64_t from, Arrivals& out) {
  ASSIGN_OR_RETURN(const bool depends, DependsOnOpset(node, from, out.opset));
  if (!depends) {
    out.nodes.push_back(node);
    return absl::OkStatus();
  }
  const size_t count = out.nodes.size();
  absl::Status status = Passage::Convert(node, from, out);
  const auto result =
      node.outputs.size() == 1 ? out.inference.values.find(node.outputs[0]) : out.inference.values.end();
  if (status.ok() || result == out.inference.values.end() || !result->second.tensor) return status;
  // A node that cannot be converted can still be replaced by its value, where that is known.
  out.nodes.resize(count);
  const Node constant = {"Constant", {}, node.outputs, {{"value", Constant{"", *result->second.tensor}}}};
  return Passage::Convert(constant, kNewestOpset, out).ok() ? absl::OkStatus() : status;
}

NamesRead NamesReadIn(const Graph& graph) {
  NamesRead read;
  for (const Declaration& output : graph.outputs) read.insert(output.name);
  for (const Annotation& annotation : graph.annotations) {
    read.insert(annotation.value);
    for (const auto& [role, name] : annotation.parameters) read.insert(name);
  }
  for (const Node& node : graph.nodes) {
    read.insert(node.inputs.begin(), node.inputs.end());
    for (std::string& name : CapturesOf(node)) read.insert(std::move(name));
  }
  return read;
}

// Drops the standard nodes and the constants that nothing reads. The nodes must be in an order in which they can run.
void DropUnread(Graph& graph) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  NamesRead read = NamesReadIn(graph);
  const auto is_read = [&](const std::string& name) { return !name.empty() && read.contains(name); };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (node->IsStandard() && std::ranges::none_of(node->outputs, is_read)) continue;
    read.insert(node->inputs.begin(), node->inputs.end());
    for (std::string& name : CapturesOf(*node)) read.insert(std::move(name));
    graph.nodes.push_back(std::move(*node));
  }
  std::ranges::reverse(graph.nodes);
  for (const Declaration& input : graph.inputs) read.insert(input.name);
  std::erase_if(graph.constants, [&](const Constant& constant) { return !read.contains(constant.name); });
  for (const Node& node : graph.nodes) read.insert(node.outputs.begin(), node.outputs.end());
  std::erase_if(graph.value_info, [&](const Declaration& declared) { return !read.contains(declared.name); });
}

// Where it is not known how `node` runs its body, only the types of the body's inputs are.
absl::StatusOr<Body> BodyOf(const Model& outer, const Inference& inference, const Node& node, const GraphPtr& graph) {
  absl::StatusOr<Body> body =
      Detach(outer, inference, node, graph, [](const std::string&, const Tensor&) { return true; });
  if (body.ok()) return body;
  Model model = {*graph, outer.ir_version, outer.opsets};
  for (Declaration& input : model.graph.inputs) input.shape.reset();
  for (const std::string& name : CapturesOf(graph)) {
    const Value& value = inference.values.at(name);
    if (value.tensor) {
      model.graph.constants.push_back({name, *value.tensor});
    } else {
      model.graph.inputs.push_back({name, value.type});
    }
  }
  ASSIGN_OR_RETURN(Inference inferred, Infer(model));
  return Body{std::move(model), std::move(inferred)};
}

class ModelConverter {
 public:
  ModelConverter(const Model& model, int64_t opset) : names_(model.graph), from_(model.opset()), to_(opset) {}

  // `model` has the nodes of `graph`, and what they capture. Messages start with `place`.
  Graph Convert(Graph graph, const Model& model, const Inference& inference, const std::string& place) {
    const NamesRead read = NamesReadIn(graph);
    Arrivals out = {inference, names_, to_};
    bool skips_dead = true;  // An operator of another domain may have effects.
    for (const int index : inference.order) skips_dead &= inference.live[index] || graph.nodes[index].IsStandard();
    for (const int index : inference.order) {
      if (!inference.live[index] && skips_dead) continue;
      Node& node = graph.nodes[index];
      const std::string here = place + DescribeNode(node, index);
      ConvertBodies(node, model, inference, here);
      if (node.Is("Dropout") && node.outputs.size() == 2 && !read.contains(node.outputs[1])) node.outputs.pop_back();
      Note(here, ConvertNode(node, from_, out));
    }
    graph.nodes = std::move(out.nodes);
    graph.constants.insert(graph.constants.end(), out.constants.begin(), out.constants.end());
    if (model.ir_version < 4) {
      std::erase_if(graph.inputs, [&](const Declaration& input) {
        return std::ranges::count(graph.constants, input.name, &Constant::name) > 0;
      });
    }
    DropUnread(graph);
    return graph;
  }

  void CheckFunction(const Function& function) {
    const int64_t from = StandardVersion(function.opsets);
    ForEachGraph(Graph{.nodes = function.nodes}, [&](const Graph& graph) {
      for (size_t index = 0; index < graph.nodes.size(); ++index) {
        const Node& node = graph.nodes[index];
        if (!node.IsStandard() || IsSameIn(node.op, from, to_)) continue;
        Note(absl::StrCat("function ", Quoted(function.name), ": ", DescribeNode(node, index)),
             Unsupported("it differs in opset ", to_, ", and the function cannot be inlined"));
      }
    });
  }

  const std::vector<std::string>& obstacles() const { return obstacles_; }

 private:
  void ConvertBodies(Node& node, const Model& model, const Inference& inference, const std::string& place) {
    const Node original = SubgraphsOf(node).empty() ? Node() : node;
    for (Attribute& attribute : node.attributes) {
      for (GraphPtr& graph : SubgraphsIn(attribute)) {
        const std::string here = absl::StrCat(place, ": ", attribute.name);
        const absl::StatusOr<Body> body = BodyOf(model, inference, original, graph);
        Note(here, body.status());
        if (body.ok())
          graph = std::make_shared<const Graph>(Convert(*graph, body->model, body->inference, here + ": "));
      }
    }
  }

  void Note(const std::string& place, const absl::Status& status) {
    if (!status.ok()) obstacles_.emplace_back(At(place, status).message());
  }

  NamePool names_;
  int64_t from_;
  int64_t to_;
  std::vector<std::string> obstacles_;
};

void SetStandardVersion(std::vector<OpsetImport>& opsets, int64_t version) {
  for (OpsetImport& entry : opsets) {
    if (IsStandardDomain(entry.domain)) entry.version = version;
  }
}

}  // namespace

absl::StatusOr<Model> ConvertOpset(const Model& model, const Inference& inference, int64_t opset) {
  if (model.opset() == opset) return model;
  ModelConverter converter(model, opset);
  Model result = model;
  result.graph = converter.Convert(model.graph, model, inference, "");
  for (Function& function : result.functions) {
    converter.CheckFunction(function);
    SetStandardVersion(function.opsets, opset);
  }
  if (!converter.obstacles().empty()) return Unsupported(absl::StrJoin(converter.obstacles(), "\n"));
  if (StandardVersion(result.opsets) == 0) result.opsets.emplace_back();
  SetStandardVersion(result.opsets, opset);
  // Fields that we do not read may be of the model's own IR version.
  result.ir_version = std::max(LowestIrVersion(result), model.extras.unknown.empty() ? 0 : model.ir_version);
  const absl::StatusOr<Inference> inferred = Infer(result);
  const absl::Status runs = inferred.ok() ? CheckBodies(result, *inferred) : inferred.status();
  if (!runs.ok() && CheckBodies(model, inference).ok()) return Unsupported(runs.message());
  return result;
}

std::set<std::string> OperatorsLackedBy(int64_t opset, const Model& model, const Inference& inference) {
  NamePool names(model.graph);
  Arrivals out = {inference, names, opset};
  absl::flat_hash_map<std::string, bool> converts;
  for (const int index : inference.order) {
    const Node& node = model.graph.nodes[index];
    if (inference.live[index])
      converts.try_emplace(node.op, true).first->second &= ConvertNode(node, model.opset(), out).ok();
  }
  std::set<std::string> lacked;
  for (const SchemaRow& row : StandardSchemaRows()) {
    for (const std::string& op : std::vector<std::string>(absl::StrSplit(row.ops, ' '))) {
      if (StandardSchema(op)->ArityIn(opset) == nullptr && !converts[op]) lacked.insert(op);
    }
  }
  return lacked;
}

}  // namespace untwist::internal
