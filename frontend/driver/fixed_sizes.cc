#include "frontend/driver/fixed_sizes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "ir/declared.h"
#include "ir/flow/flatten.h"
#include "ir/infer.h"
#include "ir/status.h"

namespace untwist::internal {
namespace {

using Bindings = absl::flat_hash_map<std::string, int64_t>;

absl::Status CheckRange(int64_t size) {
  if (size >= 0 && size <= Dim::kLargestSymbol) return absl::OkStatus();
  return Invalid("size ", size, " is not between 0 and ", Dim::kLargestSymbol);
}

absl::Status Bind(const std::string& name, int64_t size, Bindings& bindings) {
  const int64_t bound = bindings.try_emplace(name, size).first->second;
  return bound == size ? absl::OkStatus() : Invalid(Quoted(name), " cannot be both ", bound, " and ", size);
}

absl::Status FixDim(const Graph& graph, const std::string& name, int64_t size, Bindings& bindings) {
  const auto is_named = [&](const DeclaredDim& dim) { return NameOfSize(dim) != nullptr && *NameOfSize(dim) == name; };
  const auto has_it = [&](const Declaration& input) {
    return input.shape && std::ranges::any_of(*input.shape, is_named);
  };
  if (std::ranges::none_of(graph.inputs, has_it)) return Invalid("no input has a dimension of that name");
  RETURN_IF_ERROR(CheckRange(size));
  return Bind(name, size, bindings);
}

absl::Status FixShape(Graph& graph, const std::string& name, const Ints& sizes, Bindings& bindings) {
  const auto input = std::ranges::find(graph.inputs, name, &Declaration::name);
  if (input == graph.inputs.end()) return Invalid("the graph has no such input");
  if (input->type == DataType::kUndefined) return Invalid("it is not a tensor");
  if (!input->shape) input->shape.emplace(sizes.size());
  if (input->shape->size() != sizes.size())
    return Invalid("its rank is ", input->shape->size(), ", not ", sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    DeclaredDim& dim = (*input->shape)[axis];
    RETURN_IF_ERROR(CheckRange(sizes[axis]));
    if (const std::optional<int64_t> fixed = FixedSizeOf(dim); fixed && fixed != sizes[axis]) {
      return Invalid("axis ", axis, " is fixed at ", *fixed, ", not ", sizes[axis]);
    }
    if (const std::string* symbol = NameOfSize(dim)) RETURN_IF_ERROR(Bind(*symbol, sizes[axis], bindings));
    dim.size = sizes[axis];
  }
  return absl::OkStatus();
}

void Substitute(const Bindings& bindings, std::vector<Declaration>& declarations) {
  for (Declaration& declaration : declarations) {
    if (!declaration.shape) continue;
    for (DeclaredDim& dim : *declaration.shape) {
      const auto found = NameOfSize(dim) != nullptr ? bindings.find(*NameOfSize(dim)) : bindings.end();
      if (found != bindings.end()) dim.size = found->second;
    }
  }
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
  Graph& graph = model.graph;
  Bindings bindings;
  for (const auto& [name, size] : sizes.dims) {
    RETURN_IF_ERROR(At("dimension " + Quoted(name), FixDim(graph, name, size, bindings)));
  }
  for (const auto& [name, shape] : sizes.shapes) {
    RETURN_IF_ERROR(At("input " + Quoted(name), FixShape(graph, name, shape, bindings)));
  }
  Substitute(bindings, graph.inputs);
  RETURN_IF_ERROR(CheckDefaults(graph));

  // Exporters reuse an input's name for other sizes, so what is derived comes before what is named.
  ASSIGN_OR_RETURN(const Inference inference, Infer(model));
  const std::optional<Flattened> flat = Flatten(model, inference);
  TakeConstantSizes(flat ? flat->inference : inference, graph.outputs);
  TakeConstantSizes(flat ? flat->inference : inference, graph.value_info);
  Substitute(bindings, graph.outputs);
  return model;
}

}  // namespace untwist::internal
