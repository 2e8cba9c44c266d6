#include "frontend/api/interface_layouts.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "ir/infer.h"
#include "ir/layout.h"
#include "ir/names.h"
#include "ir/status.h"
#include "rules/language/tensor_egraph.h"

namespace untwist::internal {
namespace {

struct Change {
  std::string name;
  Ints perm;  // From the old layout to the new.
};

absl::StatusOr<Change> Parse(const std::string& name, const std::string& layouts) {
  const std::vector<std::string> parts = absl::StrSplit(layouts, ':');
  if (parts.size() != 2) return Invalid(Quoted(layouts), " is not of the form NCHW:NHWC");
  const std::string& from = parts[0];
  const std::string& to = parts[1];
  if (from.empty() || !std::ranges::all_of(from, absl::ascii_isupper) ||
      std::set(from.begin(), from.end()).size() != from.size() || !std::ranges::is_permutation(from, to)) {
    return Invalid("the two layouts must have the same capitals, one for each axis");
  }
  Change change = {name};
  for (const char axis : to) change.perm.push_back(static_cast<int64_t>(from.find(axis)));
  return change;
}

bool Declares(const std::vector<Declaration>& declarations, const std::string& name) {
  return std::ranges::find(declarations, name, &Declaration::name) != declarations.end();
}

absl::Status CheckCanChange(const Model& model, const Change& change, bool is_input) {
  const Graph& graph = model.graph;
  if (!Declares(is_input ? graph.inputs : graph.outputs, change.name)) {
    return Invalid("the graph has no such ", is_input ? "input" : "output");
  }
  if (Declares(is_input ? graph.outputs : graph.inputs, change.name)) return Invalid("it is an input and an output");
  if (is_input && std::ranges::find(graph.constants, change.name, &Constant::name) != graph.constants.end()) {
    return Invalid("the input has a default value");
  }
  if (model.has_training || !CanRename(graph)) return Invalid("parts of the model that pass through may name it");
  if (model.opset() == 0) return Invalid("the model imports no standard operators");
  ASSIGN_OR_RETURN(const Inference inference, Infer(model));
  const Value& value = inference.values.at(change.name);
  if (!CanRearrange(value.type, model.opset())) return Invalid("it is not a tensor of a type that can be transposed");
  if (value.shape && value.shape->size() != change.perm.size()) {
    return Invalid("its rank is ", value.shape->size(), ", not ", change.perm.size());
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> WithLayout(Model model, const std::string& name, const std::string& layouts, bool is_input) {
  ASSIGN_OR_RETURN(const Change change, Parse(name, layouts));
  RETURN_IF_ERROR(CheckCanChange(model, change, is_input));
  const std::string old = NamePool(model.graph).NewName(change.name);
  Graph& graph = model.graph = Renamed(std::move(model.graph), {{change.name, old}});
  for (Declaration& declaration : is_input ? graph.inputs : graph.outputs) {
    if (declaration.name != old) continue;
    declaration.name = change.name;
    if (!declaration.shape) continue;
    if (declaration.shape->size() != change.perm.size()) return Invalid("its declared rank is not its true one");
    declaration.shape = Permute(*declaration.shape, change.perm);
  }
  if (is_input) {
    graph.nodes.insert(graph.nodes.begin(), {"Transpose", {change.name}, {old}, {{"perm", InversePerm(change.perm)}}});
  } else {
    graph.nodes.push_back({"Transpose", {old}, {change.name}, {{"perm", change.perm}}});
  }
  return model;
}

absl::StatusOr<Model> Placed(const std::string& place, absl::StatusOr<Model> model) {
  if (!model.ok()) return At(place, model.status());
  return model;
}

std::string Permuted(const std::string& letters, const Ints& perm) {
  const std::vector<char> permuted = Permute(letters, perm);
  return {permuted.begin(), permuted.end()};
}

}  // namespace

absl::StatusOr<Model> WithInputLayout(Model model, const std::string& name, const std::string& layouts) {
  return Placed("the layout of input " + Quoted(name), WithLayout(std::move(model), name, layouts, true));
}

absl::StatusOr<Model> WithOutputLayout(Model model, const std::string& name, const std::string& layouts) {
  return Placed("the layout of output " + Quoted(name), WithLayout(std::move(model), name, layouts, false));
}

std::string SpellLayouts(const Ints& perm) {
  for (auto [first, last] : {std::pair<std::string, std::string>{"NCHW", "NHWC"}, {"NCDHW", "NDHWC"}}) {
    if (first.size() != perm.size()) continue;
    if (Permuted(last, perm) == first) std::swap(first, last);
    if (Permuted(first, perm) == last) return absl::StrCat(first, ":", last);
  }
  std::string letters;
  for (size_t axis = 0; axis < perm.size(); ++axis) letters += static_cast<char>('A' + axis);
  return absl::StrCat(letters, ":", Permuted(letters, perm));
}

}  // namespace untwist::internal
