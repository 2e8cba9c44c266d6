#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "frontend/formats/json/warnings/warnings.h"
#include "ir/declared.h"
#include "ir/infer.h"

namespace untwist::internal {
namespace {

std::string Describe(const Declaration& declaration) {
  const auto add_size = [](std::string* out, const DeclaredDim& dim) {
    const std::string* name = NameOfSize(dim);
    absl::StrAppend(out, FixedSizeOf(dim) ? absl::StrCat(*FixedSizeOf(dim)) : name != nullptr ? *name : "?");
  };
  return absl::StrCat(
      declaration.type != DataType::kUndefined ? NameOf(declaration.type) : "",
      declaration.shape ? absl::StrCat("[", absl::StrJoin(*declaration.shape, ",", add_size), "]") : "");
}

class TypeChecker {
 public:
  TypeChecker(const Graph& graph, const Inference& inference) {
    for (const Declaration& input : graph.inputs) {
      const std::optional<Shape>& shape = inference.values.at(input.name).shape;
      for (size_t axis = 0; input.shape && shape && axis < shape->size(); ++axis) {
        const std::string* name = NameOfSize((*input.shape)[axis]);
        if (name == nullptr) continue;
        named_[*name].push_back((*shape)[axis]);
        symbols_.insert((*shape)[axis]);
      }
    }
  }

  // Empty if they agree.
  std::string FaultOf(const Declaration& declaration, const Value& value) const {
    if (value.type == DataType::kUndefined) return "";
    const auto may_be = [&](const DeclaredDim& claim, const Dim& dim) { return MayBe(claim, dim); };
    const bool has_type = declaration.type == DataType::kUndefined || declaration.type == value.type;
    const bool has_shape =
        !declaration.shape || !value.shape || std::ranges::equal(*declaration.shape, *value.shape, may_be);
    if (has_type && has_shape) return "";
    // Names of sizes are the user's text.
    return absl::StrCat("it is declared as ", Quoted(Describe(declaration)), ", but is ",
                        Quoted(NameOf(value.type) + (value.shape ? ToString(*value.shape) : "")));
  }

 private:
  // Only numbers and the names that inputs give their sizes can be told apart.
  bool MayBe(const DeclaredDim& claim, const Dim& dim) const {
    if (!dim.is_constant() && !symbols_.contains(dim)) return true;
    if (const std::optional<int64_t> size = FixedSizeOf(claim)) return dim == *size;
    const std::string* name = NameOfSize(claim);
    const auto found = name != nullptr ? named_.find(*name) : named_.end();
    return found == named_.end() || std::ranges::count(found->second, dim) > 0;
  }

  absl::flat_hash_map<std::string, std::vector<Dim>> named_;
  absl::flat_hash_set<Dim> symbols_;
};

}  // namespace

void WarnOfTypes(const Model& model, Warnings& warnings) {
  const absl::StatusOr<Inference> inference = Infer(model);
  if (!inference.ok()) return;
  const Graph& graph = model.graph;
  const TypeChecker checker(graph, *inference);
  const auto check = [&](const char* role, const std::vector<Declaration>& declarations) {
    for (size_t i = 0; i < declarations.size(); ++i) {
      const auto found = inference->values.find(declarations[i].name);
      const std::string cause = found != inference->values.end() ? checker.FaultOf(declarations[i], found->second) : "";
      if (!cause.empty()) warnings.Add(absl::StrCat(role, " ", i, " ", Quoted(declarations[i].name)), cause);
    }
  };
  check("output", graph.outputs);
  check("value_info", graph.value_info);

  absl::flat_hash_map<std::string, Value> defaults;
  for (const Constant& constant : graph.constants) defaults[constant.name] = Value::Of(constant.tensor);
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const auto found = defaults.find(graph.inputs[i].name);
    if (found != defaults.end() && Contradicts(graph.inputs[i], found->second)) {
      warnings.Add(absl::StrCat("input ", i, " ", Quoted(found->first)),
                   "the constant that is its default has another type or shape");
    }
  }
}

}  // namespace untwist::internal
