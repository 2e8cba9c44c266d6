#include "ir/flow/body.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/control.h"
#include "ir/declared.h"
#include "ir/flow/splicer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

// Declares values of the enclosing graph, with one identity for each size that is not constant.
class Declarer {
 public:
  Declaration Declare(const std::string& name, const Value& value) {
    Declaration declaration = {name, value.type};
    if (!value.shape) return declaration;
    declaration.shape.emplace();
    for (const Dim& dim : *value.shape) {
      DeclaredDim& declared = declaration.shape->emplace_back();
      if (dim.is_constant()) {
        declared.size = dim.constant();
      } else {
        declared = Open(dim);
      }
    }
    return declaration;
  }

 private:
  // The sizes of inputs keep their names, so that the body may yet tie them. No other two share one.
  const DeclaredDim& Open(const Dim& dim) {
    const auto [entry, is_new] = open_.try_emplace(dim);
    if (!is_new) return entry->second;
    std::string name = dim.ToString();
    const Dim::Atom* symbol = AsAtom(dim, Dim::Atom::Kind::kSymbol);
    const bool is_of_input = symbol != nullptr && symbol->from_input;
    while (!taken_.insert(name).second && !is_of_input) name += "'";
    return entry->second = {.size = std::move(name), .identity = static_cast<int>(open_.size())};
  }

  absl::flat_hash_map<Dim, DeclaredDim> open_;
  NameSet taken_;
};

// Takes from `input` each claim that the value for the next run is not shown to meet, and returns whether there was
// one.
bool Weaken(Declaration& input, const Value& now, const Value& next) {
  if (!input.shape) return false;
  if (!now.shape || !next.shape || next.shape->size() != now.shape->size()) {
    input.shape.reset();
    return true;
  }
  bool weakened = false;
  for (size_t axis = 0; axis < now.shape->size(); ++axis) {
    DeclaredDim& dim = (*input.shape)[axis];
    if (std::holds_alternative<std::monostate>(dim.size) || (*now.shape)[axis] == (*next.shape)[axis]) continue;
    dim = {};
    weakened = true;
  }
  return weakened;
}

// Keeps of the first run's shapes what follows for every run by induction.
absl::StatusOr<Body> InferEveryRun(Model model, const BodyArguments& arguments) {
  for (int guess = 1;; ++guess) {
    absl::StatusOr<Inference> inference = Infer(model);
    RETURN_IF_ERROR(inference.status());
    bool weakened = false;
    for (size_t i = 0; i < arguments.carried; ++i) {
      Declaration& input = model.graph.inputs[arguments.first_input + i];
      const Declaration& output = model.graph.outputs[arguments.first_output + i];
      weakened |= Weaken(input, inference->values.at(input.name), inference->values.at(output.name));
    }
    if (!weakened) return Body{std::move(model), *std::move(inference)};
    for (size_t i = 0; guess == kMostCarriedGuesses && i < arguments.carried; ++i) {
      model.graph.inputs[arguments.first_input + i].shape.reset();
    }
  }
}

// What a Loop or Scan declares inside may hold of one run only. A branch's sizes for the results of unknown operators
// may be stale for reasons that only the graph around it shows.
void DoubtDeclarations(const Node& node, Model& body) {
  NameSet unknown;
  for (const Node& inner : body.graph.nodes) {
    if (!SubgraphsOf(inner).empty() || FindOp(inner, body.opset()) != nullptr) continue;
    unknown.insert(inner.outputs.begin(), inner.outputs.end());
  }
  for (std::vector<Declaration>* declarations : {&body.graph.outputs, &body.graph.value_info}) {
    for (Declaration& declaration : *declarations) {
      if (!node.Is("If")) declaration.shape.reset();
      if (unknown.contains(declaration.name)) OpenUnprovedSizes(declaration);
    }
  }
}

// Turns into nodes the constants that a subgraph cannot store: outputs, and before IR version 4 all. False if it
// cannot.
bool ConstantsAsNodes(const Model& outer, Graph& graph) {
  NameSet outputs;
  for (const Declaration& output : graph.outputs) outputs.insert(output.name);
  std::vector<Node> nodes;
  for (Constant& constant : std::exchange(graph.constants, {})) {
    if (outer.ir_version >= 4 && !outputs.contains(constant.name)) {
      graph.constants.push_back(std::move(constant));
      continue;
    }
    if (outer.opset() < 9 && !IsFloat(constant.tensor.type())) return false;
    nodes.push_back({"Constant", {}, {constant.name}, {{"value", Constant{"", constant.tensor}}}});
  }
  graph.nodes.insert(graph.nodes.begin(), nodes.begin(), nodes.end());
  return true;
}

bool OutputsDiffer(const Body& a, const Body& b) {
  const auto may_equal = [](const Dim& x, const Dim& y) { return !x.is_constant() || !y.is_constant() || x == y; };
  return !std::ranges::equal(a.model.graph.outputs, b.model.graph.outputs, [&](const auto& first, const auto& second) {
    const std::optional<Shape>& x = a.inference.values.at(first.name).shape;
    const std::optional<Shape>& y = b.inference.values.at(second.name).shape;
    return !x || !y || std::ranges::equal(*x, *y, may_equal);
  });
}

NameSet SetOf(const Names& names) { return {names.begin(), names.end()}; }

}  // namespace

absl::StatusOr<Body> Detach(const Model& outer, const Inference& inference, const Node& node, const GraphPtr& graph,
                            absl::FunctionRef<bool(const std::string& name, const Tensor& tensor)> is_lent) {
  std::vector<const Value*> operands;
  operands.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) operands.push_back(name.empty() ? nullptr : &inference.values.at(name));
  const std::optional<BodyArguments> arguments = ArgumentsOf({node, outer.opset(), operands}, *graph);
  if (!arguments || !CanRename(*graph)) return Unsupported();
  Model model = {*graph, outer.ir_version, outer.opsets};
  Declarer declarer;
  for (size_t i = 0; i < graph->inputs.size(); ++i) {
    model.graph.inputs[i] = declarer.Declare(graph->inputs[i].name, arguments->values[i]);
  }
  for (const std::string& name : CapturesOf(graph)) {
    const Value& value = inference.values.at(name);
    if (value.tensor && is_lent(name, *value.tensor)) {
      model.graph.constants.push_back({name, *value.tensor});
    } else {
      model.graph.inputs.push_back(declarer.Declare(name, value));
    }
  }
  DoubtDeclarations(node, model);
  return InferEveryRun(std::move(model), *arguments);
}

absl::Status CheckBodies(const Model& model, const Inference& inference) {
  for (const Node& node : model.graph.nodes) {
    std::optional<Body> other;
    for (const Attribute& attribute : node.attributes) {
      const auto* graph = std::get_if<GraphPtr>(&attribute.value);
      if (graph == nullptr) continue;
      const absl::StatusOr<Body> body =
          Detach(model, inference, node, *graph, [](const std::string&, const Tensor&) { return true; });
      const absl::Status status = body.ok() ? CheckBodies(body->model, body->inference) : body.status();
      if (absl::IsInvalidArgument(status)) return At(attribute.name, status);
      if (!body.ok() || !node.Is("If") || model.opset() >= 11) continue;
      if (other && OutputsDiffer(*other, *body)) return Invalid("before opset 11, branches must give the same shapes");
      other = *body;
    }
  }
  return absl::OkStatus();
}

GraphPtr Attach(const Model& outer, const GraphPtr& original, Graph rewritten, NamePool& names) {
  const NameSet captured = SetOf(CapturesOf(original));
  std::erase_if(rewritten.constants, [&](const Constant& constant) { return captured.contains(constant.name); });
  rewritten.inputs = original->inputs;
  rewritten.outputs = original->outputs;
  NameSet declared;
  for (const Declaration& declaration : rewritten.value_info) declared.insert(declaration.name);
  const NameSet old = SetOf(DefinedNames(*original));
  rewritten.value_info.clear();
  for (const Declaration& declaration : original->value_info) {
    if (declared.contains(declaration.name) && old.contains(declaration.name))
      rewritten.value_info.push_back(declaration);
  }
  if (!ConstantsAsNodes(outer, rewritten)) return nullptr;

  Renaming renaming;
  for (const std::string& name : DefinedNames(rewritten)) {
    if (!old.contains(name) && !renaming.contains(name)) renaming[name] = names.NewName(name);
  }
  return std::make_shared<const Graph>(Renamed(std::move(rewritten), renaming));
}

}  // namespace untwist::internal
