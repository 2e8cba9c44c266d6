#include "ir/inference/hints.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "ir/declared.h"
#include "ir/ops/support.h"
#include "ir/size_names.h"

namespace untwist::internal {
namespace {

// Whether a result's sizes may follow from more than the shape of `operand`, as they do from a Reshape's target.
bool MayHideSizes(const Value* operand) {
  if (operand == nullptr || operand->tensor) return false;
  if (!operand->shape) return true;
  return operand->shape->size() <= 1 && (operand->type == DataType::kInt64 || operand->type == DataType::kInt32);
}

}  // namespace

Hints::Hints(const Graph& graph, bool uses_sizes) : graph_(graph), uses_sizes_(uses_sizes) {
  for (const Declaration& declaration : graph.value_info) declarations_[declaration.name] = &declaration;
  for (const Declaration& output : graph.outputs) {
    const Declaration*& declaration = declarations_[output.name];
    if (declaration != nullptr && (declaration->shape || !output.shape)) continue;
    declaration = &output;
    outputs_.insert(output.name);
  }
}

const Declaration* Hints::Find(const std::string& name) const {
  const auto found = declarations_.find(name);
  return found != declarations_.end() ? found->second : nullptr;
}

Value Hints::OutlineOf(const std::string& name) const {
  const Declaration* declaration = Find(name);
  Value value = declaration != nullptr ? Declared(*declaration) : Value();
  if (value.shape) value.shape = UnknownShape(value.shape->size());
  return value;
}

Values Hints::ResultsOf(const Call& call) {
  const bool uses_sizes =
      uses_sizes_ && SubgraphsOf(call.node).empty() && std::ranges::none_of(call.inputs, MayHideSizes);
  const bool are_fixed = std::ranges::all_of(call.inputs, [](const Value* operand) {
    return operand == nullptr || (operand->shape && std::ranges::all_of(*operand->shape, &Dim::is_constant));
  });
  Values results;
  for (const std::string& name : call.node.outputs) {
    Value& result = results.emplace_back(OutlineOf(name));
    if (!uses_sizes || !result.shape || !AllowsForOpenSizes(*Find(name), call) || IsOutputThatIsRead(name)) continue;
    result = Declared(*Find(name));
    has_used_sizes_ = true;
    // Tools that open the batch rename axis 0, and leave the traced 1 wherever else the batch has gone.
    if (!are_fixed) std::ranges::replace(*result.shape, Dim(1), Dim::Unknown());
  }
  return results;
}

// The interface stays as it is, so a stale size there would outlast whatever shows it to be stale.
bool Hints::IsOutputThatIsRead(const std::string& name) {
  if (!outputs_.contains(name)) return false;
  if (!read_) {
    read_.emplace();
    for (const Node& node : graph_.nodes) {
      read_->insert(node.inputs.begin(), node.inputs.end());
      for (std::string& captured : CapturesOf(node)) read_->insert(std::move(captured));
    }
  }
  return read_->contains(name);
}

// Whether `declaration` names every symbol that the operands have.
bool Hints::AllowsForOpenSizes(const Declaration& declaration, const Call& call) const {
  absl::flat_hash_set<std::string> named;
  for (const DeclaredDim& dim : *declaration.shape) {
    const std::string* name = NameOfSize(dim);
    if (name == nullptr) continue;
    named.insert(*name);
    for (std::string& part : PartsOfSizeName(*name)) named.insert(std::move(part));
  }
  bool allows = true;
  const auto check = [&](const Dim::Atom& symbol) {
    const auto found = names_.find(symbol.id);
    allows &= named.contains(found != names_.end() ? *found->second : symbol.name);
  };
  for (const Value* operand : call.inputs) {
    if (operand == nullptr) continue;
    for (const Dim& dim : *operand->shape) dim.ForEachSymbol(check);
  }
  return allows;
}

void Hints::NoteSymbol(int id, const std::string& name, size_t axis) {
  const Declaration* declaration = Find(name);
  if (declaration == nullptr || !declaration->shape || axis >= declaration->shape->size()) return;
  if (const std::string* declared = NameOfSize((*declaration->shape)[axis])) names_.try_emplace(id, declared);
}

}  // namespace untwist::internal
