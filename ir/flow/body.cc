#include "ir/flow/body.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/flow/splicer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

// After this many guesses at the shapes of carried values, none is assumed.
constexpr int kMaxGuesses = 4;

// Declares values of the enclosing graph, with one name for each size that is not constant.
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
        declared.size = NameOf(dim);
      }
    }
    return declaration;
  }

 private:
  std::string NameOf(const Dim& dim) {
    const auto [entry, is_new] = names_.try_emplace(dim, dim.ToString());
    while (is_new && !taken_.insert(entry->second).second) entry->second += "'";
    return entry->second;
  }

  absl::flat_hash_map<Dim, std::string> names_;
  NameSet taken_;
};

// What a node passes to its body on the first run.
struct Arguments {
  std::vector<Value> values;
  size_t first_input = 0;  // `carried` inputs from this one on take the outputs from `first_output` on.
  size_t first_output = 0;
  size_t carried = 0;
};

std::optional<Arguments> ScanArguments(const Node& node, std::vector<Value> values) {
  const int64_t scanned = node.GetOr<int64_t>("num_scan_inputs", 0);
  if (scanned < 1 || scanned > std::ssize(values)) return std::nullopt;
  const Ints axes = node.GetOr("scan_input_axes", Ints(scanned));
  if (std::ssize(axes) != scanned) return std::nullopt;
  const size_t carried = values.size() - scanned;
  for (size_t i = 0; i < axes.size(); ++i) {
    std::optional<Shape>& shape = values[carried + i].shape;
    if (!shape) continue;
    if (axes[i] < -std::ssize(*shape) || axes[i] >= std::ssize(*shape)) return std::nullopt;
    shape->erase((axes[i] < 0 ? shape->end() : shape->begin()) + axes[i]);
  }
  return Arguments{std::move(values), 0, 0, carried};
}

std::optional<Arguments> ArgumentsOf(const Node& node, const Graph& body, const Inference& inference, int64_t opset) {
  if (IsPlain(node, "If", opset)) return Arguments();
  std::vector<Value> values;
  values.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) values.push_back(name.empty() ? Value() : inference.values.at(name));
  if (IsPlain(node, "Scan", opset) && opset >= 9) return ScanArguments(node, std::move(values));
  if (!IsPlain(node, "Loop", opset) || values.size() < 2 || body.inputs.empty()) return std::nullopt;
  // Runtimes give the iteration the rank that the body declares.
  const bool is_scalar = body.inputs[0].shape && body.inputs[0].shape->empty();
  values[0] = {DataType::kInt64, is_scalar ? std::optional(Shape()) : std::nullopt};
  values[1] = {DataType::kBool};
  const size_t carried = values.size() - 2;
  return Arguments{std::move(values), 2, 1, carried};
}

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
    auto& size = (*input.shape)[axis].size;
    if (std::holds_alternative<std::monostate>(size) || (*now.shape)[axis] == (*next.shape)[axis]) continue;
    size = std::monostate();
    weakened = true;
  }
  return weakened;
}

// Keeps of the first run's shapes what follows for every run by induction.
absl::StatusOr<Body> InferEveryRun(Model model, const Arguments& arguments) {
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
    for (size_t i = 0; guess == kMaxGuesses && i < arguments.carried; ++i) {
      model.graph.inputs[arguments.first_input + i].shape.reset();
    }
  }
}

// Turns into nodes the constants that a subgraph cannot store: outputs, and before IR version 4 all. False if it
// cannot.
bool SpellConstants(const Model& outer, Graph& graph) {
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
  const std::optional<Arguments> arguments = ArgumentsOf(node, *graph, inference, outer.opset());
  if (!arguments || arguments->values.size() != graph->inputs.size() ||
      graph->outputs.size() < arguments->first_output + arguments->carried || !CanRename(*graph)) {
    return Unsupported();
  }
  Model model = {*graph, outer.ir_version, outer.opsets};
  Declarer declarer;
  for (size_t i = 0; i < graph->inputs.size(); ++i) {
    Declaration& input = model.graph.inputs[i];
    if (std::ranges::count(graph->constants, input.name, &Constant::name) > 0) return Unsupported();
    input = declarer.Declare(input.name, arguments->values[i]);
    if (input.type == DataType::kUndefined) input.type = graph->inputs[i].type;
  }
  for (const std::string& name : CapturesOf(graph)) {
    const Value& value = inference.values.at(name);
    if (value.tensor && is_lent(name, *value.tensor)) {
      model.graph.constants.push_back({name, *value.tensor});
    } else {
      model.graph.inputs.push_back(declarer.Declare(name, value));
    }
  }
  for (std::vector<Declaration>* declarations : {&model.graph.outputs, &model.graph.value_info}) {
    for (Declaration& declaration : *declarations) {
      if (!node.Is("If")) declaration.shape.reset();
    }
  }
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
  if (!SpellConstants(outer, rewritten)) return nullptr;

  Renaming renaming;
  for (const std::string& name : DefinedNames(rewritten)) {
    if (!old.contains(name) && !renaming.contains(name)) renaming[name] = names.NewName(name);
  }
  return std::make_shared<const Graph>(Renamed(std::move(rewritten), renaming));
}

}  // namespace untwist::internal
