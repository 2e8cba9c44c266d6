#include "frontend/driver/fixed_sizes.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "ir/declared.h"
#include "ir/flow/body.h"
#include "ir/flow/flatten.h"
#include "ir/infer.h"
#include "ir/size_names.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

// Sizes by name. Nothing for a name that stands for two.
using Bindings = absl::flat_hash_map<std::string, std::optional<int64_t>>;

absl::Status CheckRange(int64_t size) {
  if (size >= 0 && size <= Dim::kLargestSymbol) return absl::OkStatus();
  return Invalid("size ", size, " is not between 0 and ", Dim::kLargestSymbol);
}

// A user may also fix the sizes that share a placeholder, such as "None".
const std::string* LabelOfSize(const DeclaredDim& dim) { return std::get_if<std::string>(&dim.size); }

absl::Status BindDim(const Graph& graph, const std::string& name, int64_t size, Bindings& bindings) {
  const auto is_named = [&](const DeclaredDim& dim) {
    const std::string* label = LabelOfSize(dim);
    return label != nullptr && (*label == name || std::ranges::count(PartsOfSizeName(*label), name) > 0);
  };
  const auto has_it = [&](const Declaration& input) {
    return input.shape && std::ranges::any_of(*input.shape, is_named);
  };
  if (std::ranges::none_of(graph.inputs, has_it)) return Invalid("no input has a dimension of that name");
  RETURN_IF_ERROR(CheckRange(size));
  const int64_t bound = *bindings.try_emplace(name, size).first->second;
  return bound == size ? absl::OkStatus() : Invalid(Quoted(name), " cannot be both ", bound, " and ", size);
}

absl::Status FixShape(Graph& graph, const std::string& name, const Ints& sizes) {
  const auto input = std::ranges::find(graph.inputs, name, &Declaration::name);
  if (input == graph.inputs.end()) return Invalid("the graph has no such input");
  if (input->type == DataType::kUndefined) return Invalid("it is not a tensor");
  if (!input->shape) input->shape.emplace(sizes.size());
  if (input->shape->size() != sizes.size())
    return Invalid("its rank is ", input->shape->size(), ", not ", sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == FixedSizes::kAsItIs) continue;
    DeclaredDim& dim = (*input->shape)[axis];
    RETURN_IF_ERROR(CheckRange(sizes[axis]));
    if (const std::optional<int64_t> fixed = FixedSizeOf(dim); fixed && fixed != sizes[axis]) {
      return Invalid("axis ", axis, " is fixed at ", *fixed, ", not ", sizes[axis]);
    }
    dim.size = sizes[axis];
  }
  return absl::OkStatus();
}

std::optional<int64_t> BoundTo(const Bindings& bindings, const std::string* name) {
  const auto found = name != nullptr ? bindings.find(*name) : bindings.end();
  return found != bindings.end() ? found->second : std::nullopt;
}

std::optional<int64_t> ValueOfExpression(const Bindings& bindings, const std::string* name) {
  if (name == nullptr) return std::nullopt;
  return EvaluateSizeName(*name, [&](const std::string& part) { return BoundTo(bindings, &part); });
}

// Gives each open size of an input the value that `size_of` has for it, unless the input's default has another.
void FixOpenSizes(Graph& graph,
                  absl::FunctionRef<std::optional<int64_t>(const Declaration& input, size_t axis)> size_of) {
  absl::flat_hash_map<absl::string_view, const Ints*> defaults;
  for (const Constant& constant : graph.constants) defaults[constant.name] = &constant.tensor.dims();
  for (Declaration& input : graph.inputs) {
    const Ints* given = defaults[input.name];
    for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      const std::optional<int64_t> size = FixedSizeOf((*input.shape)[axis]) ? std::nullopt : size_of(input, axis);
      if (size && (given == nullptr || axis >= given->size() || (*given)[axis] == size))
        (*input.shape)[axis].size = *size;
    }
  }
}

// Calls `visit` on each size that is fixed in `now`, with its input and axis in `before`, where it has a name.
void ForEachNewSize(const Graph& before, const Graph& now,
                    absl::FunctionRef<void(const Declaration& input, size_t axis, int64_t size)> visit) {
  for (size_t i = 0; i < before.inputs.size(); ++i) {
    const Declaration& input = before.inputs[i];
    for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
      const std::optional<int64_t> size = FixedSizeOf((*now.inputs[i].shape)[axis]);
      if (size && NameOfSize((*input.shape)[axis]) != nullptr) visit(input, axis, *size);
    }
  }
}

// Fixes the open sizes that `inference`, which is of `before`, ties to a fixed one.
void FixTiedSizes(const Graph& before, const Inference& inference, Graph& graph) {
  const auto symbol_of = [&](const Declaration& input, size_t axis) {
    const std::optional<Shape>& shape = inference.values.at(input.name).shape;
    return shape && axis < shape->size() ? (*shape)[axis] : Dim::Unknown();
  };
  absl::flat_hash_map<Dim, std::optional<int64_t>> sizes;
  ForEachNewSize(before, graph, [&](const Declaration& input, size_t axis, int64_t size) {
    std::optional<int64_t>& known = sizes.try_emplace(symbol_of(input, axis), size).first->second;
    if (known != size) known.reset();
  });
  sizes.erase(Dim::Unknown());
  FixOpenSizes(graph, [&](const Declaration& input, size_t axis) { return sizes[symbol_of(input, axis)]; });
}

// Adds the names whose sizes have been fixed since `before`.
void BindFixedNames(const Graph& before, const Graph& now, Bindings& bindings) {
  ForEachNewSize(before, now, [&](const Declaration& input, size_t axis, int64_t size) {
    std::optional<int64_t>& known = bindings.try_emplace(*NameOfSize((*input.shape)[axis]), size).first->second;
    if (known != size) known.reset();
  });
}

absl::Status CheckDefaults(const Graph& graph) {
  absl::flat_hash_map<absl::string_view, const Tensor*> defaults;
  for (const Constant& constant : graph.constants) defaults[constant.name] = &constant.tensor;
  const auto fits = [](const DeclaredDim& dim, int64_t size) { return FixedSizeOf(dim).value_or(size) == size; };
  for (const Declaration& input : graph.inputs) {
    const auto found = defaults.find(input.name);
    if (found == defaults.end() || !input.shape || std::ranges::equal(*input.shape, found->second->dims(), fits))
      continue;
    return Invalid("input ", Quoted(input.name), ": its default has shape ", ToString(ToShape(found->second->dims())));
  }
  return absl::OkStatus();
}

// Fixes the sizes of inputs whose names are expressions of bound ones, if the model runs at those sizes.
absl::StatusOr<Inference> InferWithExpressionsFixed(Model& model, const Bindings& bindings) {
  std::vector<Declaration> inputs = model.graph.inputs;
  FixOpenSizes(model.graph, [&](const Declaration& input, size_t axis) {
    return ValueOfExpression(bindings, NameOfSize((*input.shape)[axis]));
  });
  if (absl::StatusOr<Inference> inference = Infer(model); inference.ok()) return inference;
  model.graph.inputs = std::move(inputs);
  return Infer(model);
}

void OpenUnprovedSizesOf(const Inference& inference, std::vector<Declaration>& declarations) {
  for (Declaration& declared : declarations) {
    const auto value = inference.values.find(declared.name);
    if (value != inference.values.end()) OpenUnprovedSizes(declared, value->second);
  }
}

// In the bodies within `graph`, at any depth, opens the declared sizes that are not proved. `inference` is of `graph`
// as the main graph of `model`.
void OpenUnprovedSizesInBodies(const Model& model, const Inference& inference, Graph& graph) {
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      auto* inner = std::get_if<GraphPtr>(&attribute.value);
      if (inner == nullptr) continue;
      const absl::StatusOr<Body> body =
          Detach(model, inference, node, *inner, [](const std::string&, const Tensor&) { return true; });
      if (!body.ok()) continue;
      Graph opened = **inner;
      for (std::vector<Declaration>* declarations : {&opened.inputs, &opened.outputs, &opened.value_info}) {
        OpenUnprovedSizesOf(body->inference, *declarations);
      }
      OpenUnprovedSizesInBodies(body->model, body->inference, opened);
      *inner = std::make_shared<const Graph>(std::move(opened));
    }
  }
}

void TakeConstantSizes(const Inference& inference, std::vector<Declaration>& declarations) {
  for (Declaration& declaration : declarations) {
    const auto found = inference.values.find(declaration.name);
    if (found == inference.values.end() || !found->second.shape || declaration.type == DataType::kUndefined) continue;
    const Shape& shape = *found->second.shape;
    if (!declaration.shape || declaration.shape->size() != shape.size()) declaration.shape.emplace(shape.size());
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_constant()) (*declaration.shape)[axis].size = shape[axis].constant();
    }
  }
}

}  // namespace

absl::StatusOr<FixedSizes> ParseFixedSizes(const std::vector<std::string>& shapes,
                                           const std::vector<std::string>& dims) {
  FixedSizes sizes;
  for (const std::string& text : shapes) {
    const size_t colon = text.rfind(':');
    bool is_valid = colon != std::string::npos;
    Ints shape;
    if (is_valid && colon + 1 < text.size()) {
      const std::vector<std::string> parts = absl::StrSplit(text.substr(colon + 1), ',');
      for (const std::string& part : parts) is_valid &= absl::SimpleAtoi(part, &shape.emplace_back());
    }
    if (!is_valid) return Invalid("input shape ", Quoted(text), " is not of the form NAME:1,3,224,224");
    sizes.shapes.emplace_back(text.substr(0, colon), std::move(shape));
  }
  for (const std::string& text : dims) {
    const size_t sign = text.rfind('=');
    int64_t size = 0;
    if (sign == std::string::npos || !absl::SimpleAtoi(text.substr(sign + 1), &size)) {
      return Invalid("dimension ", Quoted(text), " is not of the form NAME=1");
    }
    sizes.dims.emplace_back(text.substr(0, sign), size);
  }
  return sizes;
}

absl::StatusOr<Model> WithFixedSizes(Model model, const FixedSizes& sizes) {
  ASSIGN_OR_RETURN(const Inference open, Infer(model));
  Graph& graph = model.graph;
  const Graph before = {.inputs = graph.inputs};
  Bindings bindings;
  for (const auto& [name, size] : sizes.dims) {
    RETURN_IF_ERROR(At("dimension " + Quoted(name), BindDim(graph, name, size, bindings)));
  }
  for (const auto& [name, shape] : sizes.shapes) {
    RETURN_IF_ERROR(At("input " + Quoted(name), FixShape(graph, name, shape)));
  }
  RETURN_IF_ERROR(CheckDefaults(graph));
  FixOpenSizes(graph, [&](const Declaration& input, size_t axis) {
    return BoundTo(bindings, LabelOfSize((*input.shape)[axis]));
  });
  FixTiedSizes(before, open, graph);
  BindFixedNames(before, graph, bindings);

  // A declared size that could be stale among symbols would look sound among constants.
  OpenUnprovedSizesOf(open, graph.value_info);
  OpenUnprovedSizesInBodies(model, open, graph);
  ASSIGN_OR_RETURN(const Inference inference, InferWithExpressionsFixed(model, bindings));

  // Exporters reuse an input's name for other sizes, so what is derived comes before what is named.
  const std::optional<Flattened> flat = Flatten(model, inference);
  TakeConstantSizes(flat ? flat->inference : inference, graph.outputs);
  TakeConstantSizes(flat ? flat->inference : inference, graph.value_info);
  for (const Declaration& input : graph.inputs) {
    for (const DeclaredDim& dim : input.shape.value_or(std::vector<DeclaredDim>())) {
      if (const std::string* name = LabelOfSize(dim)) bindings.erase(*name);
    }
  }
  for (Declaration& output : graph.outputs) {
    if (!output.shape) continue;
    for (DeclaredDim& dim : *output.shape) {
      if (const std::optional<int64_t> size = BoundTo(bindings, NameOfSize(dim))) dim.size = *size;
    }
  }
  return model;
}

}  // namespace untwist::internal
