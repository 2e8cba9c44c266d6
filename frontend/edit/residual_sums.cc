#include "frontend/edit/residual_sums.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "ir/declared.h"

namespace untwist::internal {
namespace {

// The last named size of `a`, if that has rank 3 and is declared as `b` is.
DeclaredDim* SharedName(Declaration& a, const Declaration& b) {
  if (!a.shape || !b.shape || a.shape->size() != 3) return nullptr;
  if (!std::ranges::equal(*a.shape, *b.shape, {}, &DeclaredDim::size, &DeclaredDim::size)) return nullptr;
  const auto named = std::find_if(a.shape->rbegin(), a.shape->rend(), NameOfSize);
  return named != a.shape->rend() ? &*named : nullptr;
}

}  // namespace

void HideResidualSums(Graph& graph) {
  absl::flat_hash_map<absl::string_view, Declaration*> declared;
  for (Declaration& declaration : graph.value_info) declared[declaration.name] = &declaration;
  // The Adds and MatMuls, by result. Those declarations tell inference nothing, should the model be read again.
  absl::flat_hash_map<absl::string_view, const Node*> derived;
  for (const Node& node : graph.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    if (node.Is("Add") || node.Is("MatMul")) derived[node.outputs[0]] = &node;
    // Spelled out, a normalization starts with a mean.
    if (!node.Is("LayerNormalization") && !node.Is("ReduceMean")) continue;
    const auto sum = derived.find(node.inputs[0]);
    if (sum == derived.end() || !sum->second->Is("Add") || sum->second->inputs.size() != 2) continue;
    const std::vector<std::string>& operands = sum->second->inputs;
    if (!declared.contains(operands[0]) || !declared.contains(operands[1]) || operands[0] == operands[1]) continue;
    const int branch = derived.contains(operands[0]) ? 0 : 1;
    if (!derived.contains(operands[branch])) continue;
    DeclaredDim* dim = SharedName(*declared[operands[branch]], *declared[operands[1 - branch]]);
    if (dim != nullptr) dim->size = absl::StrCat("(", *NameOfSize(*dim), ")");
  }
}

}  // namespace untwist::internal
